/* Checks every kernel that this CPU runs against the reference, bit for bit, and times it.
 *
 * usage: check_kernels [--no-timing] [ISA]      With an ISA, the CPU has to run that one. */
#include <math.h>
#include <stdio.h>

#include "base/os.h"
#include "kernels/trials.h"

enum {
    MOST_COLUMNS = 1024,
    MOST_TILES = 7,
    MOST_INPUTS = 70, /* More than a kernel takes in one batch. */
    TIMED_INPUTS = 64,
};

static takt_trials trials = {MOST_COLUMNS, MOST_TILES, MOST_INPUTS};

static size_t from_one_to(size_t most) {
    return 1 + takt_trials_random_below(&trials, most);
}

/* Every input count from 1 to 33, so that each patch shape and each remainder runs; then the most.
 */
static bool product_agrees(const takt_isa *isa, size_t kernel) {
    const takt_form *form = &takt_forms[kernel];
    for (size_t inputs = 1; inputs <= 34; inputs++) {
        takt_trial trial = {kernel, .input_count = inputs <= 33 ? inputs : MOST_INPUTS};
        trial.columns =
            takt_form_is_dense(form) ? from_one_to(70) : from_one_to(3) * form->group_columns;
        trial.tile_count = inputs <= 8 ? MOST_TILES : from_one_to(3);
        trial.accumulate = from_one_to(2) == 1;
        const takt_pattern end = inputs % 8 == 1 ? TAKT_PATTERNS : TAKT_PATTERN_ALL_ONES;
        for (trial.codes = TAKT_PATTERN_RANDOM; trial.codes < end; trial.codes++)
            if (!takt_product_agrees(&trials, isa, &trial))
                return false;
    }
    return true;
}

static bool vector_kernel_agrees(const takt_isa *isa, size_t kernel) {
    for (size_t round = 0; round < TAKT_VECTOR_ROUNDS; round++)
        if (!takt_vector_kernel_agrees(&trials, isa, kernel, round))
            return false;
    return true;
}

/* Billions of `work` a second, at best over a few short runs, with the data in cache. */
static double rate(const takt_kernels *kernels, const takt_trial *trial, size_t work) {
    takt_trial_prepare(&trials, trial);
    double best = 0;
    for (int run = 0; run < 15; run++) {
        const uint64_t start_ns = takt_os_now_ns();
        size_t calls = 0;
        for (; takt_os_now_ns() - start_ns < 2000000; calls += 8)
            for (int i = 0; i < 8; i++)
                takt_trial_call(&trials, kernels, trial);
        best = fmax(best, (double)(calls * work) / (double)(takt_os_now_ns() - start_ns));
    }
    return best;
}

static void time_product(const takt_kernels *kernels, size_t kernel) {
    static const size_t input_counts[] = {1, 4, 8, TIMED_INPUTS};
    for (size_t i = 0; i < TAKT_COUNT(input_counts); i++) {
        const takt_trial trial = {kernel, MOST_COLUMNS, .tile_count = 4,
                                  .input_count = input_counts[i]};
        const size_t work = trial.columns * trial.tile_count * TAKT_TILE_ROWS * trial.input_count;
        printf(" %7.1f", rate(kernels, &trial, work));
    }
    printf("  G multiply-adds/s with 1, 4, 8 and %d inputs", TIMED_INPUTS);
}

static void time_vector_kernel(const takt_kernels *kernels, size_t kernel) {
    const takt_trial trial = {kernel, TAKT_TRIAL_VECTOR, .span = TAKT_BLOCK_COLUMNS};
    printf(" %7.1f  G values/s", rate(kernels, &trial, trial.columns));
}

static size_t passed;
static size_t failed;

static void check_isa(const takt_isa *isa, bool timing) {
    for (size_t kernel = 0; kernel < TAKT_TRIED_KERNELS; kernel++) {
        const bool is_product = kernel < TAKT_FORM_COUNT;
        const bool same =
            is_product ? product_agrees(isa, kernel) : vector_kernel_agrees(isa, kernel);
        passed += same;
        failed += !same;
        printf("%-8s %-13s %-7s", isa->kernels->name, takt_tried_kernel_name(kernel),
               same ? "same" : "DIFFERS");
        if (timing && is_product)
            time_product(isa->kernels, kernel);
        else if (timing)
            time_vector_kernel(isa->kernels, kernel);
        putchar('\n');
    }
}

/* Where AVX-VNNI cannot run, all but its one new instruction can: see emulated_vnni.h. */
static void check_emulated_vnni(void) {
#if defined(__x86_64__)
    extern const takt_kernels takt_kernels_emulated_vnni;
    const takt_kernels *unused = NULL;
    if (takt_kernels_choose("avxvnni", &unused, NULL) == TAKT_OK ||
        takt_kernels_choose("avx2", &unused, NULL) != TAKT_OK)
        return;
    takt_kernels kernels = takt_kernels_emulated_vnni;
    kernels.name = "avxvnni (emulated)";
    check_isa(&(takt_isa){&kernels, &takt_kernels_reference}, false);
#endif
}

int main(int argc, char **argv) {
    const bool timing = argc < 2 || strcmp(argv[1], "--no-timing") != 0;
    const char *named = argv[timing ? 1 : 2];
    const takt_kernels *only = NULL;
    takt_error error;
    takt_arena arena = {.budget = &(takt_budget){.limit_bytes = SIZE_MAX}};
    if ((named && takt_kernels_choose(named, &only, &error) != TAKT_OK) ||
        takt_trials_open(&trials, &arena, &error) != TAKT_OK) {
        fprintf(stderr, "check_kernels: %s\n", error.message);
        return 1;
    }

    size_t skipped = 0;
    for (size_t i = 0; i < takt_isa_count; i++) {
        const takt_isa *isa = &takt_isas[i];
        if (isa->kernels == isa->reference || (only && isa->kernels != only))
            continue;
        if (isa->runs_here()) {
            check_isa(isa, timing);
        } else {
            printf("%-8s skipped: this CPU lacks %s\n", isa->kernels->name, isa->needs);
            skipped += TAKT_TRIED_KERNELS;
        }
    }
    if (!only)
        check_emulated_vnni();
    printf("kernels: %zu passed, %zu failed, %zu skipped\n", passed, failed, skipped);
    return failed > 0;
}
