#include "kernels/trials.h"

#include <math.h>
#include <xxhash.h>

#include "kernels/scalar_math.h"

enum { SEED = 2026, OUTPUT_TILE_STRIDE = 2 * TAKT_TILE_ROWS };

/* All that a kernel may write. Comparing the whole of it also finds stray writes. */
typedef struct takt_trial_outputs {
    takt_input_block blocks[2 * TAKT_TRIAL_VECTOR / TAKT_BLOCK_COLUMNS];
    uint16_t halves[TAKT_TRIAL_VECTOR];
    float scalars[2];
    float floats[];
} outputs;

/* ---- Buffers ---- */

/* Not a power of two, which would put every input in one set of the cache. */
static size_t values_stride(const takt_trials *trials) {
    return trials->most_columns + 16;
}

static size_t tile_stride(const takt_trials *trials) {
    return takt_tile_bytes(&takt_forms[TAKT_FORM_F16], trials->most_columns) + 1088;
}

static size_t output_stride(const takt_trials *trials) {
    return trials->most_tiles * OUTPUT_TILE_STRIDE + TAKT_TILE_ROWS;
}

static size_t output_floats(const takt_trials *trials) {
    return takt_max(trials->most_inputs * output_stride(trials), TAKT_TRIAL_VECTOR);
}

static size_t output_bytes(const takt_trials *trials) {
    return sizeof(outputs) + output_floats(trials) * sizeof(float);
}

static size_t lay_out(takt_trials *trials, takt_layout layout) {
    const size_t inputs = trials->most_inputs;
    const size_t value_count = takt_max(inputs * values_stride(trials), 2 * TAKT_TRIAL_VECTOR);
    const size_t block_count = inputs * trials->most_columns / TAKT_BLOCK_COLUMNS;
    trials->tiles = takt_layout_take(&layout, trials->most_tiles, tile_stride(trials));
    trials->values = takt_layout_take(&layout, value_count, sizeof(float));
    trials->blocks = takt_layout_take(&layout, block_count, sizeof(takt_input_block));
    trials->expected = takt_layout_take(&layout, 1, output_bytes(trials));
    trials->actual = takt_layout_take(&layout, 1, output_bytes(trials));
    return layout.bytes;
}

takt_status takt_trials_open(takt_trials *trials, takt_arena *arena, takt_error *error) {
    const size_t line = TAKT_CACHE_LINE_BYTES;
    uint8_t *room = takt_arena_alloc(arena, line + lay_out(trials, (takt_layout){0}), 1);
    if (!room)
        return takt_fail_memory(error, "checking the kernels");
    lay_out(trials, (takt_layout){room + line - (uintptr_t)room % line});
    trials->chance = SEED;
    return TAKT_OK;
}

/* ---- Inputs ---- */

static uint32_t random_bits(takt_trials *trials) {
    trials->chance = trials->chance * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(trials->chance >> 32);
}

size_t takt_trials_random_below(takt_trials *trials, size_t end) {
    return random_bits(trials) * end >> 32;
}

static float random_within(takt_trials *trials, float magnitude) {
    return 2 * magnitude * (float)(random_bits(trials) >> 8) * 0x1p-24F - magnitude;
}

static void fill_values(takt_trials *trials, float *into, size_t count, float magnitude) {
    for (size_t i = 0; i < count; i++)
        into[i] = random_within(trials, magnitude);
}

static void fill_halves(takt_trials *trials, uint8_t *into, size_t count, size_t form) {
    for (size_t i = 0; i < count; i++) {
        /* Some are small enough to be subnormal halves. */
        const float value = random_within(trials, 2) * (i % 7 == 0 ? 1e-5F : 1);
        const uint16_t half =
            form == TAKT_FORM_BF16 ? takt_bf16_from_float(value) : takt_f16_from_float(value);
        memcpy(into + 2 * i, &half, sizeof half);
    }
}

static void fill_tile(takt_trials *trials, uint8_t *tile, const takt_trial *trial) {
    static const uint8_t bytes[] = {[TAKT_PATTERN_ALL_ONES] = 0xFF,
                                    [TAKT_PATTERN_LOWEST_SIGNED] = 0x80,
                                    [TAKT_PATTERN_HIGHEST_SIGNED] = 0x7F};
    const takt_form *form = &takt_forms[trial->kernel];
    const size_t size = takt_tile_bytes(form, trial->columns);
    if (form->bits == 16) {
        fill_halves(trials, tile, size / 2, trial->kernel);
        return;
    }
    const bool is_random = trial->codes == TAKT_PATTERN_RANDOM;
    for (size_t i = 0; i < size; i++)
        tile[i] = is_random ? (uint8_t)random_bits(trials) : bytes[trial->codes];
    if (form->scales_rows)
        fill_values(trials, (float *)tile, TAKT_TILE_ROWS, 2);
    const size_t scaled_groups = takt_codes_offset(form) ? trial->columns / form->group_columns : 0;
    for (size_t group = 0; group < scaled_groups; group++)
        fill_halves(trials, tile + takt_group_offset(form, group), takt_subscales_offset(form) / 2,
                    trial->kernel);
}

static void prepare_product(takt_trials *trials, const takt_trial *trial) {
    for (size_t tile = 0; tile < trial->tile_count; tile++)
        fill_tile(trials, trials->tiles + tile * tile_stride(trials), trial);
    const takt_form *form = &takt_forms[trial->kernel];
    const size_t span = form->scales_rows ? trial->columns : form->group_columns;
    const size_t count = takt_round_up(trial->columns, span);
    for (size_t input = 0; input < trial->input_count; input++) {
        float *row = trials->values + input * values_stride(trials);
        fill_values(trials, row, count, 3);
        for (size_t i = 0; i < count && trial->codes != TAKT_PATTERN_RANDOM; i++)
            row[i] = (input + trial->accumulate) % 2 ? 3.0F : -3.0F;
        takt_kernels_reference.quantize(row, count, span, trials->blocks + input,
                                        trial->input_count);
    }
}

void takt_trial_prepare(takt_trials *trials, const takt_trial *trial) {
    if (trial->kernel < TAKT_FORM_COUNT)
        prepare_product(trials, trial);
    else
        fill_values(trials, trials->values, 2 * trial->columns, 3);
}

/* ---- Calls ---- */

static void call_multiply(const takt_trials *trials, const takt_kernels *kernels,
                          const takt_trial *trial, outputs *out) {
    const bool is_dense = takt_form_is_dense(&takt_forms[trial->kernel]);
    const takt_product product = {
        .form = (takt_form_id)trial->kernel,
        .tiles = trials->tiles,
        .tile_stride = tile_stride(trials),
        .tile_count = trial->tile_count,
        .columns = trial->columns,
        .values = trials->values,
        .blocks = trials->blocks,
        .input_stride = is_dense ? values_stride(trials) : trial->input_count,
        .input_count = trial->input_count,
        .outputs = out->floats,
        .output_stride = output_stride(trials),
        .output_tile_stride = OUTPUT_TILE_STRIDE,
        .accumulate = trial->accumulate,
    };
    kernels->multiply(&product);
}

static void call_quantize(const takt_kernels *kernels, const takt_trial *trial, const float *values,
                          outputs *out) {
    kernels->quantize(values, trial->columns, trial->span, out->blocks, 2);
}

static void call_round_to_f16(const takt_kernels *kernels, const takt_trial *trial,
                              const float *values, outputs *out) {
    kernels->round_to_f16(values, trial->columns, out->halves);
}

static void call_rmsnorm(const takt_kernels *kernels, const takt_trial *trial, const float *values,
                         outputs *out) {
    kernels->rmsnorm(out->floats, values, values + trial->columns, trial->columns, 1e-5F);
}

static void call_swiglu(const takt_kernels *kernels, const takt_trial *trial, const float *values,
                        outputs *out) {
    kernels->swiglu(out->floats, values, values + trial->columns, trial->columns);
}

static void call_gate(const takt_kernels *kernels, const takt_trial *trial, const float *values,
                      outputs *out) {
    const takt_curve *curves[] = {&takt_gelu_curve, &takt_tanh_gelu_curve, &takt_sigmoid_curve};
    const takt_curve *curve = curves[trial->columns / TAKT_BLOCK_COLUMNS % TAKT_COUNT(curves)];
    kernels->gate(out->floats, values, values + trial->columns, trial->columns, curve);
}

/* The first half of the values is the strip, and the second has the token. */
static void call_delta_rule(const takt_kernels *kernels, const takt_trial *trial,
                            const float *values, outputs *out) {
    const size_t key_size = takt_max(trial->columns / TAKT_STRIP_COLUMNS - 1, 1);
    const float *rest = values + trial->columns;
    const takt_delta token = {rest, rest + key_size, key_size, 0.3F, 0.9F, 0.7F};
    float *read = out->floats + key_size * TAKT_STRIP_COLUMNS;
    memcpy(read, rest, TAKT_STRIP_COLUMNS * sizeof(float));
    kernels->delta_rule(&token, values, out->floats, read);
}

static void call_exponentiate(const takt_kernels *kernels, const takt_trial *trial,
                              const float *values, outputs *out) {
    memcpy(out->floats, values, trial->columns * sizeof(float));
    out->scalars[0] = kernels->exponentiate(out->floats, trial->columns, &out->scalars[1]);
}

enum { ODD_VALUES = 3 };

static const struct vector_kernel {
    const char *name;
    void (*call)(const takt_kernels *kernels, const takt_trial *trial, const float *values,
                 outputs *out);
    float odd_values[ODD_VALUES]; /* Each is planted among the inputs of some rounds. */
} vector_kernels[TAKT_VECTOR_KERNELS] = {
    {"quantize", call_quantize, {NAN, -INFINITY, 3e38F}},
    {"round_to_f16", call_round_to_f16, {65519.9F, -65520, 0x1p-25F}},
    {"rmsnorm", call_rmsnorm, {1e15F, -0.0F, 1e-40F}},
    {"swiglu", call_swiglu, {-200, 200, -87.5F}},
    {"gate", call_gate, {-6.5F, 3e19F, -87.5F}},
    {"delta_rule", call_delta_rule, {1e15F, -0.0F, 1e-40F}},
    {"exponentiate", call_exponentiate, {-INFINITY, -0.0F, 1e30F}},
};

const char *takt_tried_kernel_name(size_t kernel) {
    if (kernel < TAKT_FORM_COUNT)
        return takt_forms[kernel].name;
    return vector_kernels[kernel - TAKT_FORM_COUNT].name;
}

static void call(const takt_trials *trials, const takt_kernels *kernels, const takt_trial *trial,
                 outputs *out) {
    if (trial->kernel < TAKT_FORM_COUNT)
        call_multiply(trials, kernels, trial, out);
    else
        vector_kernels[trial->kernel - TAKT_FORM_COUNT].call(kernels, trial, trials->values, out);
}

void takt_trial_call(const takt_trials *trials, const takt_kernels *kernels,
                     const takt_trial *trial) {
    call(trials, kernels, trial, trials->actual);
}

/* ---- Comparing ---- */

static bool agrees(takt_trials *trials, const takt_isa *isa, const takt_trial *trial) {
    const size_t bytes = output_bytes(trials);
    fill_values(trials, trials->expected->floats, output_floats(trials), 10);
    memcpy(trials->actual, trials->expected, bytes);
    call(trials, isa->reference, trial, trials->expected);
    call(trials, isa->kernels, trial, trials->actual);
    trials->reference_hash = XXH3_64bits_withSeed(trials->expected, bytes, trials->reference_hash);
    return memcmp(trials->expected, trials->actual, bytes) == 0;
}

bool takt_product_agrees(takt_trials *trials, const takt_isa *isa, const takt_trial *trial) {
    prepare_product(trials, trial);
    return agrees(trials, isa, trial);
}

bool takt_vector_kernel_agrees(takt_trials *trials, const takt_isa *isa, size_t kernel,
                               size_t round) {
    static const float magnitudes[] = {0, 1e-38F, 1e-6F, 1, 30, 127, 1e4F};
    enum { SPANS = 4 };
    _Static_assert(TAKT_VECTOR_ROUNDS == TAKT_COUNT(magnitudes) * SPANS * (ODD_VALUES + 1),
                   "the rounds meet every combination");
    takt_trial trial = {kernel, .span = (size_t)TAKT_BLOCK_COLUMNS << round % SPANS};
    trial.columns = trial.span * (1 + takt_trials_random_below(trials, 4));

    float *values = trials->values;
    const float magnitude = magnitudes[round % TAKT_COUNT(magnitudes)];
    fill_values(trials, values, 2 * trial.columns, magnitude);
    /* Halves, under a largest value of 127, are ties for the rounding. */
    for (size_t i = 0; i < trial.columns && magnitude == 127; i++)
        values[i] = i % TAKT_BLOCK_COLUMNS == 0 ? 127 : truncf(values[i] * 2) / 2;
    const size_t odd = round / SPANS % (ODD_VALUES + 1);
    if (odd < ODD_VALUES)
        values[takt_trials_random_below(trials, trial.columns)] =
            vector_kernels[kernel - TAKT_FORM_COUNT].odd_values[odd];
    return agrees(trials, isa, &trial);
}
