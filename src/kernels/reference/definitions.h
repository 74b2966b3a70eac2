/* The definition of every kernel, in plain C. Written to be read, not to be fast.
 * The file that includes this defines multiply_add(), and so chooses the arithmetic class. */
#ifndef TAKT_KERNELS_REFERENCE_DEFINITIONS_H
#define TAKT_KERNELS_REFERENCE_DEFINITIONS_H

#include <float.h>
#include <math.h>

#include "kernels/kernels.h"
#include "kernels/scalar_math.h"

/* One multiply-add a column, in order. */
static void multiply_dense_row(const takt_product *product, const uint8_t *tile, size_t row,
                               float *outputs) {
    for (size_t column = 0; column < product->columns; column++) {
        const float weight = takt_dense_value(product->form, tile, row, column);
        for (size_t input = 0; input < product->input_count; input++) {
            const float value = product->values[input * product->input_stride + column];
            float *sum = &outputs[input * product->output_stride];
            *sum = multiply_add(weight, value, *sum);
        }
    }
}

/* One row's part of a group, as the integers that its scale and its minimum multiply. */
typedef struct row_group {
    size_t first_block;
    float scale;
    float minimum;
    int16_t levels[TAKT_MAX_GROUP_COLUMNS];
    int16_t shares[TAKT_MAX_GROUP_COLUMNS];
} row_group;

static row_group read_group(const takt_form *form, const uint8_t *tile, size_t row, size_t index) {
    takt_group group;
    takt_group_get(form, tile + takt_group_offset(form, index), row, &group);
    row_group result = {
        .first_block = index * form->group_columns / TAKT_BLOCK_COLUMNS,
        .scale = takt_f16_to_float(group.scale),
        .minimum = takt_f16_to_float(group.minimum),
    };
    for (size_t column = 0; column < form->group_columns; column++) {
        result.levels[column] = (int16_t)takt_group_level(form, &group, column);
        result.shares[column] = (int16_t)takt_group_minimum_share(form, &group, column);
    }
    return result;
}

static int32_t integer_dot(const takt_product *product, const int16_t *weights,
                           const takt_input_block *blocks) {
    int32_t sum = 0;
    for (size_t block = 0; block < takt_group_blocks(&takt_forms[product->form]); block++) {
        const int8_t *codes = blocks[block * product->input_stride].codes;
        for (size_t i = 0; i < TAKT_BLOCK_COLUMNS; i++)
            sum += weights[block * TAKT_BLOCK_COLUMNS + i] * codes[i];
    }
    return sum;
}

/* A group is summed in integers, which is exact in any order. Then comes one multiply-add a group,
 * in order, and one more if the form has a minimum. */
static void multiply_coded_row(const takt_product *product, const uint8_t *tile, size_t row,
                               float *outputs) {
    const takt_form *form = &takt_forms[product->form];
    for (size_t index = 0; index < product->columns / form->group_columns; index++) {
        const row_group group = read_group(form, tile, row, index);
        for (size_t input = 0; input < product->input_count; input++) {
            const takt_input_block *blocks =
                &product->blocks[group.first_block * product->input_stride + input];
            float *sum = &outputs[input * product->output_stride];
            *sum = multiply_add((float)integer_dot(product, group.levels, blocks),
                                group.scale * blocks->scale, *sum);
            if (form->has_minimum)
                *sum = multiply_add((float)integer_dot(product, group.shares, blocks),
                                    group.minimum * blocks->scale, *sum);
        }
    }
}

/* The whole row is summed in integers, and then comes one multiply-add. */
static void multiply_whole_row(const takt_product *product, const uint8_t *tile, size_t row,
                               float *outputs) {
    const takt_form *form = &takt_forms[product->form];
    for (size_t input = 0; input < product->input_count; input++) {
        const takt_input_block *blocks = &product->blocks[input];
        int32_t total = 0;
        for (size_t index = 0; index < product->columns / form->group_columns; index++) {
            const row_group group = read_group(form, tile, row, index);
            total += integer_dot(product, group.levels,
                                 &blocks[group.first_block * product->input_stride]);
        }
        float *sum = &outputs[input * product->output_stride];
        *sum = multiply_add((float)total, takt_row_scale(tile, row) * blocks->scale, *sum);
    }
}

static void multiply(const takt_product *product) {
    for (size_t row = 0; row < product->tile_count * TAKT_TILE_ROWS; row++) {
        const uint8_t *tile = product->tiles + row / TAKT_TILE_ROWS * product->tile_stride;
        float *outputs = product->outputs + row / TAKT_TILE_ROWS * product->output_tile_stride +
                         row % TAKT_TILE_ROWS;
        for (size_t input = 0; input < product->input_count && !product->accumulate; input++)
            outputs[input * product->output_stride] = 0;

        if (takt_form_is_dense(&takt_forms[product->form]))
            multiply_dense_row(product, tile, row % TAKT_TILE_ROWS, outputs);
        else if (takt_forms[product->form].scales_rows)
            multiply_whole_row(product, tile, row % TAKT_TILE_ROWS, outputs);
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

static void add_up_codes(takt_input_block *block) {
    for (size_t i = 0; i < TAKT_BLOCK_COLUMNS; i++) {
        int16_t *of_half = &block->negated_sums[i / 16][i / 2 % 2];
        int16_t *of_whole = &block->negated_sums[TAKT_WHOLE_BLOCK][i / 2 % 2];
        *of_half = (int16_t)(*of_half - block->codes[i]);
        *of_whole = (int16_t)(*of_whole - block->codes[i]);
    }
}

static void quantize(const float *values, size_t count, size_t span, takt_input_block *blocks,
                     size_t stride) {
    for (size_t start = 0; start < count; start += span) {
        const float largest = largest_magnitude(values + start, span);
        const bool usable = largest >= TAKT_LEAST_QUANTIZED && largest <= FLT_MAX;
        for (size_t first = start; first < start + span; first += TAKT_BLOCK_COLUMNS) {
            takt_input_block block = {.scale = largest / 127};
            for (size_t i = 0; i < TAKT_BLOCK_COLUMNS && usable; i++)
                block.codes[i] = (int8_t)rintf(values[first + i] * (127 / largest));
            add_up_codes(&block);
            blocks[first / TAKT_BLOCK_COLUMNS * stride] = block;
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
    for (size_t i = 0; i < count; i++) {
        float *sum = &squares[i % TAKT_SUM_LANES];
        *sum = multiply_add(values[i], values[i], *sum);
    }

    const float factor = 1 / sqrtf(fold(squares) / (float)width + epsilon);
    for (size_t i = 0; i < count; i++)
        out[i] = values[i] * factor * weights[i];
}

static void swiglu(float *out, const float *gate, const float *up, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = gate[i] / (1 + takt_expf_using(multiply_add, 0 - gate[i])) * up[i];
}

static void gate_by_curve(float *out, const float *gate, const float *up, size_t count,
                          const takt_curve *curve) {
    for (size_t i = 0; i < count; i++) {
        float square = gate[i] * gate[i];
        square = square < curve->most_square ? square : curve->most_square;
        float series = curve->terms[0];
        for (size_t term = 1; term < curve->term_count; term++)
            series = multiply_add(series, square, curve->terms[term]);
        out[i] = up[i] / (1 + takt_expf_using(multiply_add, 0 - gate[i] * series));
    }
}

/* The query reads the old strip, beside the key, and the change is added to what it found. */
static void delta_rule(const takt_delta *token, const float *strip, float *next, float *values) {
    for (size_t column = 0; column < TAKT_STRIP_COLUMNS; column++) {
        float recalled = 0;
        float read = 0;
        for (size_t i = 0; i < token->key_size; i++) {
            const float entry = strip[i * TAKT_STRIP_COLUMNS + column];
            recalled = multiply_add(entry, token->key[i], recalled);
            read = multiply_add(entry, token->query[i], read);
        }
        const float change = (values[column] - recalled * token->decay) * token->rate;
        values[column] = multiply_add(change, token->overlap, read * token->decay);
        for (size_t i = 0; i < token->key_size; i++) {
            const size_t at = i * TAKT_STRIP_COLUMNS + column;
            next[at] = multiply_add(change, token->key[i], strip[at] * token->decay);
        }
    }
}

static float exponentiate(float *scores, size_t count, float *largest) {
    float most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        most = scores[i] > most ? scores[i] : most;
    /* Which of -0 and +0 came out depends on the order of the search. */
    *largest = most + 0;

    float sums[TAKT_SUM_LANES] = {0};
    for (size_t i = 0; i < count; i++) {
        scores[i] = takt_expf_using(multiply_add, scores[i] - most);
        sums[i % TAKT_SUM_LANES] += scores[i];
    }
    return fold(sums);
}

static uint32_t read_through(const uint8_t *bytes, size_t size) {
    uint32_t seen = 0;
    for (size_t i = 0; i < size; i++)
        seen |= bytes[i];
    return seen;
}

static uint32_t multiply_flat_out(const uint8_t *bytes, size_t multiply_adds) {
    uint32_t sum = 0;
    for (size_t done = 0; done < multiply_adds; done += TAKT_PLANE_BYTES)
        for (size_t i = 0; i < TAKT_PLANE_BYTES; i++)
            sum += bytes[i] * (uint32_t)(uint8_t)(sum >> 24);
    return sum;
}

#endif
