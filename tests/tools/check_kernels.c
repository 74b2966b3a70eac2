/* Checks every kernel that this CPU runs against the reference, bit for bit, and times it.
 *
 * usage: check_kernels [--no-timing] [ISA]      With an ISA, the CPU has to run that one. */
#include <math.h>
#include <stdio.h>

#include "../random.h"
#include "base/os.h"
#include "kernels/kernels.h"
#include "kernels/scalar_math.h"

enum {
    MOST_COLUMNS = 1024,
    MOST_BLOCKS = MOST_COLUMNS / TAKT_BLOCK_COLUMNS,
    MOST_TILES = 7,
    MOST_INPUTS = 70, /* More than a kernel takes in one batch. */
    TIMED_INPUTS = 64,
    /* Not a power of two, which would put every input in one set of the cache. */
    VALUES_STRIDE = MOST_COLUMNS + 16,
    TILE_STRIDE = MOST_COLUMNS * TAKT_TILE_ROWS * 2 + 1088,
    OUTPUT_TILE_STRIDE = 2 * TAKT_TILE_ROWS,
    OUTPUT_STRIDE = MOST_TILES * OUTPUT_TILE_STRIDE + TAKT_TILE_ROWS,
};

/* Random codes rarely add up to the most that they can, which is where narrow sums overflow. */
typedef enum pattern { RANDOM, ALL_ONES, LOWEST_SIGNED, HIGHEST_SIGNED, PATTERNS } pattern;

static random_state chance = {2026};
static _Alignas(64) uint8_t tiles[MOST_TILES * TILE_STRIDE];
static float values[MOST_INPUTS * VALUES_STRIDE];
static takt_input_block blocks[MOST_INPUTS * MOST_BLOCKS];

/* All that a kernel may write. Comparing the whole of it also finds stray writes. */
typedef struct outputs {
    float floats[MOST_INPUTS * OUTPUT_STRIDE];
    takt_input_block blocks[2 * MOST_BLOCKS];
    uint16_t halves[MOST_COLUMNS];
    float scalars[2];
} outputs;

/* One call of one kernel, on the inputs above. */
typedef struct trial {
    takt_form_id form;
    size_t columns;
    size_t span;
    size_t tile_count;
    size_t input_count;
    bool accumulate;
} trial;

typedef void (*kernel_call)(const takt_kernels *kernels, const trial *sizes, outputs *out);

static void fill_values(float *into, size_t count, float magnitude) {
    for (size_t i = 0; i < count; i++)
        into[i] = random_between(&chance, -magnitude, magnitude);
}

static void fill_halves(uint8_t *into, size_t count, takt_form_id form) {
    for (size_t i = 0; i < count; i++) {
        /* Some are small enough to be subnormal halves. */
        const float value = random_between(&chance, -2, 2) * (i % 7 == 0 ? 1e-5F : 1);
        const uint16_t half =
            form == TAKT_FORM_BF16 ? takt_bf16_from_float(value) : takt_f16_from_float(value);
        memcpy(into + 2 * i, &half, sizeof half);
    }
}

static void fill_tile(uint8_t *tile, takt_form_id id, size_t columns, pattern codes) {
    static const uint8_t bytes[] = {
        [ALL_ONES] = 0xFF, [LOWEST_SIGNED] = 0x80, [HIGHEST_SIGNED] = 0x7F};
    const takt_form *form = &takt_forms[id];
    const size_t size = takt_tile_bytes(form, columns);
    for (size_t i = 0; i < size; i++)
        tile[i] = codes == RANDOM ? (uint8_t)random_bits(&chance) : bytes[codes];
    if (form->bits == 16)
        fill_halves(tile, size / 2, id);
    if (form->scales_rows)
        fill_values((float *)tile, TAKT_TILE_ROWS, 2);
    for (size_t group = 0; group < columns / form->group_columns && takt_codes_offset(form);
         group++)
        fill_halves(tile + takt_group_offset(form, group), takt_subscales_offset(form) / 2, id);
}

static void prepare_product(const trial *sizes, pattern codes) {
    for (size_t tile = 0; tile < sizes->tile_count; tile++)
        fill_tile(tiles + tile * TILE_STRIDE, sizes->form, sizes->columns, codes);
    const takt_form *form = &takt_forms[sizes->form];
    const size_t span = form->scales_rows ? sizes->columns : form->group_columns;
    const size_t count = takt_round_up(sizes->columns, span);
    for (size_t input = 0; input < sizes->input_count; input++) {
        float *row = values + input * VALUES_STRIDE;
        fill_values(row, count, 3);
        for (size_t i = 0; i < count && codes != RANDOM; i++)
            row[i] = (input + sizes->accumulate) % 2 ? 3.0F : -3.0F;
        takt_kernels_reference.quantize(row, count, span, blocks + input, sizes->input_count);
    }
}

static void call_multiply(const takt_kernels *kernels, const trial *sizes, outputs *out) {
    const bool dense = takt_form_is_dense(&takt_forms[sizes->form]);
    const takt_product product = {
        .form = sizes->form,
        .tiles = tiles,
        .tile_stride = TILE_STRIDE,
        .tile_count = sizes->tile_count,
        .columns = sizes->columns,
        .values = values,
        .blocks = blocks,
        .input_stride = dense ? VALUES_STRIDE : sizes->input_count,
        .input_count = sizes->input_count,
        .outputs = out->floats,
        .output_stride = OUTPUT_STRIDE,
        .output_tile_stride = OUTPUT_TILE_STRIDE,
        .accumulate = sizes->accumulate,
    };
    kernels->multiply(&product);
}

static void call_quantize(const takt_kernels *kernels, const trial *sizes, outputs *out) {
    kernels->quantize(values, sizes->columns, sizes->span, out->blocks, 2);
}

static void call_round_to_f16(const takt_kernels *kernels, const trial *sizes, outputs *out) {
    kernels->round_to_f16(values, sizes->columns, out->halves);
}

static void call_rmsnorm(const takt_kernels *kernels, const trial *sizes, outputs *out) {
    kernels->rmsnorm(out->floats, values, values + MOST_COLUMNS, sizes->columns, 1e-5F);
}

static void call_swiglu(const takt_kernels *kernels, const trial *sizes, outputs *out) {
    kernels->swiglu(out->floats, values, values + MOST_COLUMNS, sizes->columns);
}

static void call_exponentiate(const takt_kernels *kernels, const trial *sizes, outputs *out) {
    memcpy(out->floats, values, sizes->columns * sizeof(float));
    out->scalars[0] = kernels->exponentiate(out->floats, sizes->columns, &out->scalars[1]);
}

static bool agrees(const takt_isa *isa, kernel_call call, const trial *sizes) {
    static outputs expected;
    static outputs actual;
    fill_values(expected.floats, TAKT_COUNT(expected.floats), 10);
    actual = expected;
    call(isa->reference, sizes, &expected);
    call(isa->kernels, sizes, &actual);
    return memcmp((const uint8_t *)&expected, (const uint8_t *)&actual, sizeof actual) == 0;
}

/* Every input count from 1 to 33, so that each patch shape and each remainder runs; then the most.
 */
static bool product_agrees(const takt_isa *isa, takt_form_id id) {
    const takt_form *form = &takt_forms[id];
    for (size_t inputs = 1; inputs <= 34; inputs++) {
        const size_t groups = 1 + random_below(&chance, 3);
        const trial sizes = {
            .form = id,
            .columns = takt_form_is_dense(form) ? 1 + random_below(&chance, 70)
                                                : groups * form->group_columns,
            .tile_count = inputs <= 8 ? MOST_TILES : 1 + random_below(&chance, 3),
            .input_count = inputs <= 33 ? inputs : MOST_INPUTS,
            .accumulate = random_below(&chance, 2),
        };
        for (pattern codes = RANDOM; codes < (inputs % 8 == 1 ? PATTERNS : ALL_ONES); codes++) {
            prepare_product(&sizes, codes);
            if (!agrees(isa, call_multiply, &sizes))
                return false;
        }
    }
    return true;
}

typedef struct vector_kernel {
    const char *name;
    kernel_call call;
    float odd_values[3]; /* Each is planted among the inputs of some trials. */
} vector_kernel;

static const vector_kernel vector_kernels[] = {
    {"quantize", call_quantize, {NAN, -INFINITY, 3e38F}},
    {"round_to_f16", call_round_to_f16, {65519.9F, -65520, 0x1p-25F}},
    {"rmsnorm", call_rmsnorm, {1e15F, -0.0F, 1e-40F}},
    {"swiglu", call_swiglu, {-200, 200, -87.5F}},
    {"exponentiate", call_exponentiate, {-INFINITY, -0.0F, 1e30F}},
};

static bool vector_kernel_agrees(const takt_isa *isa, const vector_kernel *kernel) {
    static const float magnitudes[] = {0, 1e-38F, 1e-6F, 1, 30, 127, 1e4F};
    for (size_t round = 0; round < 4 * 4 * TAKT_COUNT(magnitudes); round++) {
        trial sizes = {.span = (size_t)TAKT_BLOCK_COLUMNS << round % 4};
        sizes.columns = sizes.span * (1 + random_below(&chance, 4));
        fill_values(values, 2 * MOST_COLUMNS, magnitudes[round % TAKT_COUNT(magnitudes)]);
        /* Halves, under a largest value of 127, are ties for the rounding. */
        for (size_t i = 0; i < sizes.columns && round % TAKT_COUNT(magnitudes) == 5; i++)
            values[i] = i % 32 == 0 ? 127 : truncf(values[i] * 2) / 2;
        if (round / 4 % 4 < TAKT_COUNT(kernel->odd_values))
            values[random_below(&chance, sizes.columns)] = kernel->odd_values[round / 4 % 4];
        if (!agrees(isa, kernel->call, &sizes))
            return false;
    }
    return true;
}

/* Billions of `work` a second, at best over a few short runs, with the data in cache. */
static double rate(const takt_kernels *kernels, kernel_call call, const trial *sizes, size_t work) {
    static outputs out;
    double best = 0;
    for (int run = 0; run < 15; run++) {
        const uint64_t start_ns = takt_os_now_ns();
        size_t calls = 0;
        for (; takt_os_now_ns() - start_ns < 2000000; calls += 8)
            for (int i = 0; i < 8; i++)
                call(kernels, sizes, &out);
        best = fmax(best, (double)(calls * work) / (double)(takt_os_now_ns() - start_ns));
    }
    return best;
}

static void time_product(const takt_kernels *kernels, takt_form_id form) {
    static const size_t input_counts[] = {1, 4, 8, TIMED_INPUTS};
    for (size_t i = 0; i < TAKT_COUNT(input_counts); i++) {
        const trial sizes = {form, MOST_COLUMNS, .tile_count = 4, .input_count = input_counts[i]};
        const size_t work = sizes.columns * sizes.tile_count * TAKT_TILE_ROWS * sizes.input_count;
        prepare_product(&sizes, RANDOM);
        printf(" %7.1f", rate(kernels, call_multiply, &sizes, work));
    }
    printf("  G multiply-adds/s with 1, 4, 8 and %d inputs", TIMED_INPUTS);
}

static void time_vector_kernel(const takt_kernels *kernels, const vector_kernel *kernel) {
    const trial sizes = {.columns = MOST_COLUMNS, .span = TAKT_BLOCK_COLUMNS};
    fill_values(values, 2 * MOST_COLUMNS, 3);
    printf(" %7.1f  G values/s", rate(kernels, kernel->call, &sizes, sizes.columns));
}

static size_t passed;
static size_t failed;

static void report(const takt_kernels *kernels, const char *name, bool same) {
    printf("%-8s %-13s %-7s", kernels->name, name, same ? "same" : "DIFFERS");
    passed += same;
    failed += !same;
}

static void check_isa(const takt_isa *isa, bool timing) {
    const takt_kernels *kernels = isa->kernels;
    for (takt_form_id form = 0; form < TAKT_FORM_COUNT; form++) {
        report(kernels, takt_forms[form].name, product_agrees(isa, form));
        if (timing)
            time_product(kernels, form);
        putchar('\n');
    }
    for (size_t i = 0; i < TAKT_COUNT(vector_kernels); i++) {
        const vector_kernel *kernel = &vector_kernels[i];
        report(kernels, kernel->name, vector_kernel_agrees(isa, kernel));
        if (timing)
            time_vector_kernel(kernels, kernel);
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
    if (named && takt_kernels_choose(named, &only, &error) != TAKT_OK) {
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
            skipped += TAKT_FORM_COUNT + TAKT_COUNT(vector_kernels);
        }
    }
    if (!only)
        check_emulated_vnni();
    printf("kernels: %zu passed, %zu failed, %zu skipped\n", passed, failed, skipped);
    return failed > 0;
}
