/* The definition of every kernel, in plain C. Written to be read, not to be fast. */
#include <float.h>
#include <math.h>

#include "kernels/kernels.h"
#include "kernels/scalar_math.h"

static const void *input_of(const takt_product *product, size_t input) {
    return (const uint8_t *)product->inputs + input * product->input_stride;
}

/* One fused multiply-add a column, in order. */
static void multiply_dense_row(const takt_product *product, const uint8_t *tile, size_t row,
                               float *outputs) {
    for (size_t column = 0; column < product->columns; column++) {
        const float weight = takt_dense_value(product->form, tile, row, column);
        for (size_t input = 0; input < product->input_count; input++) {
            const float *values = input_of(product, input);
            float *sum = &outputs[input * product->output_stride];
            *sum = fmaf(weight, values[column], *sum);
        }
    }
}

static int32_t integer_dot(const int16_t *weights, const takt_input_block *blocks, size_t columns) {
    int32_t sum = 0;
    for (size_t block = 0; block < columns / TAKT_BLOCK_COLUMNS; block++)
        for (size_t i = 0; i < TAKT_BLOCK_COLUMNS; i++)
            sum += weights[block * TAKT_BLOCK_COLUMNS + i] * blocks[block].codes[i];
    return sum;
}

/* A group is summed in integers, which is exact in any order. Then comes one fused multiply-add
 * a group, in order, and one more if the form has a minimum. */
static void multiply_coded_row(const takt_product *product, const uint8_t *tile, size_t row,
                               float *outputs) {
    const takt_form *form = &takt_forms[product->form];
    const size_t columns = form->group_columns;
    for (size_t index = 0; index < product->columns / columns; index++) {
        takt_group group;
        takt_group_get(form, tile + index * takt_group_bytes(form), row, &group);
        int16_t levels[TAKT_MAX_GROUP_COLUMNS] = {0};
        int16_t shares[TAKT_MAX_GROUP_COLUMNS] = {0};
        for (size_t column = 0; column < columns; column++) {
            levels[column] = (int16_t)takt_group_level(form, &group, column);
            shares[column] = (int16_t)takt_group_minimum_share(form, &group, column);
        }

        for (size_t input = 0; input < product->input_count; input++) {
            const takt_input_block *blocks = input_of(product, input);
            blocks += index * columns / TAKT_BLOCK_COLUMNS;
            float *sum = &outputs[input * product->output_stride];
            *sum = fmaf((float)integer_dot(levels, blocks, columns),
                        takt_f16_to_float(group.scale) * blocks->scale, *sum);
            if (form->has_minimum)
                *sum = fmaf((float)integer_dot(shares, blocks, columns),
                            takt_f16_to_float(group.minimum) * blocks->scale, *sum);
        }
    }
}

static void multiply(const takt_product *product) {
    for (size_t row = 0; row < product->tile_count * TAKT_TILE_ROWS; row++) {
        const uint8_t *tile = product->tiles + row / TAKT_TILE_ROWS * product->tile_stride;
        float *outputs = product->outputs + row;
        for (size_t input = 0; input < product->input_count && !product->accumulate; input++)
            outputs[input * product->output_stride] = 0;

        if (takt_form_is_dense(&takt_forms[product->form]))
            multiply_dense_row(product, tile, row % TAKT_TILE_ROWS, outputs);
        else
            multiply_coded_row(product, tile, row % TAKT_TILE_ROWS, outputs);
    }
}

/* Compared as bits, so that a NaN is the largest of all. */
static float largest_magnitude(const float *values, size_t count) {
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t bits = takt_float_bits(fabsf(values[i]));
        largest = bits > largest ? bits : largest;
    }
    return takt_float_of_bits(largest);
}

static void quantize(const float *values, size_t count, size_t span, takt_input_block *blocks) {
    for (size_t start = 0; start < count; start += span) {
        const float largest = largest_magnitude(values + start, span);
        const bool usable = largest >= TAKT_LEAST_QUANTIZED && largest <= FLT_MAX;
        for (size_t first = start; first < start + span; first += TAKT_BLOCK_COLUMNS) {
            takt_input_block block = {.scale = largest / 127};
            for (size_t i = 0; i < TAKT_BLOCK_COLUMNS && usable; i++) {
                block.codes[i] = (int8_t)rintf(values[first + i] * (127 / largest));
                block.half_sums[i / 16] = (int16_t)(block.half_sums[i / 16] + block.codes[i]);
            }
            blocks[first / TAKT_BLOCK_COLUMNS] = block;
        }
    }
}

static void round_to_f16(const float *values, size_t count, uint16_t *halves) {
    for (size_t i = 0; i < count; i++)
        halves[i] = takt_f16_from_float(values[i]);
}

static float fold(float lanes[TAKT_SUM_LANES]) {
    for (size_t half = TAKT_SUM_LANES / 2; half >= 1; half /= 2)
        for (size_t lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    return lanes[0];
}

static void rmsnorm(float *out, const float *values, const float *weights, size_t width,
                    float epsilon) {
    const size_t count = takt_round_up(width, TAKT_SUM_LANES);
    float squares[TAKT_SUM_LANES] = {0};
    for (size_t i = 0; i < count; i++)
        squares[i % TAKT_SUM_LANES] = fmaf(values[i], values[i], squares[i % TAKT_SUM_LANES]);

    const float factor = 1 / sqrtf(fold(squares) / (float)width + epsilon);
    for (size_t i = 0; i < count; i++)
        out[i] = values[i] * factor * weights[i];
}

static void swiglu(float *out, const float *gate, const float *up, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = gate[i] / (1 + takt_expf(0 - gate[i])) * up[i];
}

static float exponentiate(float *scores, size_t count, float *largest) {
    float most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        most = scores[i] > most ? scores[i] : most;
    /* Which of -0 and +0 came out depends on the order of the search. */
    *largest = most + 0;

    float sums[TAKT_SUM_LANES] = {0};
    for (size_t i = 0; i < count; i++) {
        scores[i] = takt_expf(scores[i] - most);
        sums[i % TAKT_SUM_LANES] += scores[i];
    }
    return fold(sums);
}

const takt_kernels takt_kernels_reference = {
    .name = "reference",
    .multiply = multiply,
    .quantize = quantize,
    .round_to_f16 = round_to_f16,
    .rmsnorm = rmsnorm,
    .swiglu = swiglu,
    .exponentiate = exponentiate,
};
