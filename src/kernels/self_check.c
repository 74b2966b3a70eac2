#include "kernels/self_check.h"

#include <inttypes.h>

#include "kernels/trials.h"

enum {
    MOST_TILES = TAKT_READ_STREAMS + 1,
    MOST_INPUTS = 15,
    DENSE_COLUMNS = 37,
    /* Prime to the numbers of spans and of magnitudes, so that these rounds meet them all. */
    ROUND_STEP = 9,
};

/* A token's row, a batch that leaves every remainder, and the largest sums. */
static const takt_trial products[] = {
    {.tile_count = MOST_TILES, .input_count = 1},
    {.tile_count = 1, .input_count = MOST_INPUTS, .accumulate = true},
    {.tile_count = 1, .input_count = 2, .codes = TAKT_PATTERN_ALL_ONES},
};

/* They change with a kernel's definition, or with the trials. */
uint64_t takt_arithmetic_hash(const takt_isa *isa) {
    const bool is_fused = strcmp(isa->reference->name, takt_kernels_reference.name) == 0;
    return is_fused ? 0x168470A144610BB3 : 0xB74AE232A7747EFF;
}

static bool product_agrees(takt_trials *trials, const takt_isa *isa, size_t kernel) {
    const takt_form *form = &takt_forms[kernel];
    const size_t coded_columns = takt_min(2 * form->group_columns, trials->most_columns);
    for (size_t i = 0; i < TAKT_COUNT(products); i++) {
        takt_trial trial = products[i];
        trial.kernel = kernel;
        trial.columns = takt_form_is_dense(form) ? DENSE_COLUMNS : coded_columns;
        if (!takt_product_agrees(trials, isa, &trial))
            return false;
    }
    return true;
}

static bool vector_kernel_agrees(takt_trials *trials, const takt_isa *isa, size_t kernel) {
    for (size_t round = 0; round < TAKT_VECTOR_ROUNDS; round += ROUND_STEP)
        if (!takt_vector_kernel_agrees(trials, isa, kernel, round))
            return false;
    return true;
}

takt_status takt_kernels_check(const takt_isa *isa, takt_arena *scratch, takt_error *error) {
    takt_trials trials = {TAKT_MAX_GROUP_COLUMNS, MOST_TILES, MOST_INPUTS};
    TAKT_TRY(takt_trials_open(&trials, scratch, error));
    for (size_t kernel = 0; kernel < TAKT_TRIED_KERNELS; kernel++) {
        const bool agrees = kernel < TAKT_FORM_COUNT ? product_agrees(&trials, isa, kernel)
                                                     : vector_kernel_agrees(&trials, isa, kernel);
        if (!agrees)
            return takt_fail_check(error, "kernels", "%s's %s differs from its reference",
                                   isa->kernels->name, takt_tried_kernel_name(kernel));
    }
    if (trials.reference_hash != takt_arithmetic_hash(isa))
        return takt_fail_check(error, "kernels",
                               "the %s kernels give the hash %016" PRIx64
                               ", where every other build and CPU gives %016" PRIx64,
                               isa->reference->name, trials.reference_hash,
                               takt_arithmetic_hash(isa));
    return TAKT_OK;
}
