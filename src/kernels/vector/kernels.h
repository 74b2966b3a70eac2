/* Every kernel but the products, which this includes. */
#ifndef TAKT_KERNELS_VECTOR_KERNELS_H
#define TAKT_KERNELS_VECTOR_KERNELS_H

#include <float.h>
#include <math.h>

#include "kernels/scalar_math.h"
#include "kernels/vector/product.h"

enum { SUM_VECTORS = TAKT_SUM_LANES / LANES };

TAKT_INLINE float fold(floats sums[SUM_VECTORS]) {
    for (size_t half = SUM_VECTORS / 2; half >= 1; half /= 2)
        for (size_t i = 0; i < half; i++)
            sums[i] = floats_add(sums[i], sums[i + half]);
    return floats_fold(sums[0]);
}

TAKT_INLINE floats floats_exp(floats x) {
    x = floats_min(floats_splat(TAKT_EXP_MOST), floats_max(floats_splat(TAKT_EXP_LEAST), x));
    const floats rounder = floats_splat(TAKT_EXP_ROUNDER);
    const floats rounded = floats_fma(x, floats_splat(TAKT_EXP_LOG2_E), rounder);
    const floats n = floats_subtract(rounded, rounder);
    floats r = floats_fma(n, floats_splat(-TAKT_EXP_LN2_HIGH), x);
    r = floats_fma(n, floats_splat(-TAKT_EXP_LN2_LOW), r);

    floats series = floats_splat(takt_exp_series[0]);
    TAKT_UNROLL
    for (size_t i = 1; i < TAKT_COUNT(takt_exp_series); i++)
        series = floats_fma(series, r, floats_splat(takt_exp_series[i]));
    return floats_multiply(series, floats_of_bits(ints_shift_left(bits_of_floats(rounded), 23)));
}

TAKT_INLINE float largest_magnitude(const float *values, size_t count) {
    ints largest = ints_splat(0);
    for (size_t block = 0; block < count; block += TAKT_BLOCK_COLUMNS) {
        TAKT_UNROLL
        for (size_t i = 0; i < TAKT_BLOCK_COLUMNS; i += LANES) {
            const ints bits = bits_of_floats(floats_load(values + block + i));
            largest = ints_max(largest, ints_and(bits, ints_splat(INT32_MAX)));
        }
    }
    return takt_float_of_bits((uint32_t)ints_largest(largest));
}

TAKT_INLINE void round_block(const float *values, floats factor, takt_input_block *block) {
    const sixteen_bytes first = round_to_bytes(values, factor);
    const sixteen_bytes last = round_to_bytes(values + 16, factor);
    memcpy(block->codes, &first, sizeof first);
    memcpy(block->codes + 16, &last, sizeof last);
    store_negated_sums(first, last, block);
}

static void quantize(const float *values, size_t count, size_t span, takt_input_block *blocks,
                     size_t stride) {
    for (size_t start = 0; start < count; start += span) {
        const float largest = largest_magnitude(values + start, span);
        const bool usable = largest >= TAKT_LEAST_QUANTIZED && largest <= FLT_MAX;
        const float scale = largest / 127;
        const floats factor = floats_splat(127 / largest);
        for (size_t first = start; first < start + span; first += TAKT_BLOCK_COLUMNS) {
            takt_input_block *block = &blocks[first / TAKT_BLOCK_COLUMNS * stride];
            if (usable)
                round_block(values + first, factor, block);
            else
                *block = (takt_input_block){0};
            block->scale = scale;
        }
    }
}

static void round_to_f16(const float *values, size_t count, uint16_t *halves) {
    for (size_t i = 0; i < count; i += LANES)
        floats_store_f16(halves + i, floats_load(values + i));
}

static void rmsnorm(float *out, const float *values, const float *weights, size_t width,
                    float epsilon) {
    const size_t count = takt_round_up(width, TAKT_SUM_LANES);
    floats squares[SUM_VECTORS] = {0};
    for (size_t i = 0; i < count; i += TAKT_SUM_LANES) {
        TAKT_UNROLL
        for (size_t part = 0; part < SUM_VECTORS; part++) {
            const floats value = floats_load(values + i + part * LANES);
            squares[part] = floats_fma(value, value, squares[part]);
        }
    }
    const floats factor = floats_splat(1 / sqrtf(fold(squares) / (float)width + epsilon));
    for (size_t i = 0; i < count; i += LANES) {
        const floats normed = floats_multiply(floats_load(values + i), factor);
        floats_store(out + i, floats_multiply(normed, floats_load(weights + i)));
    }
}

static void swiglu(float *out, const float *gate, const float *up, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        const floats x = floats_load(gate + i);
        const floats decay = floats_exp(floats_subtract(floats_splat(0), x));
        const floats silu = floats_divide(x, floats_add(floats_splat(1), decay));
        floats_store(out + i, floats_multiply(silu, floats_load(up + i)));
    }
}

static void gate_by_curve(float *out, const float *gate, const float *up, size_t count,
                          const takt_curve *curve) {
    const floats most_square = floats_splat(curve->most_square);
    for (size_t i = 0; i < count; i += LANES) {
        const floats x = floats_load(gate + i);
        const floats square = floats_min(floats_multiply(x, x), most_square);
        floats series = floats_splat(curve->terms[0]);
        for (size_t term = 1; term < curve->term_count; term++)
            series = floats_fma(series, square, floats_splat(curve->terms[term]));
        const floats decay =
            floats_exp(floats_subtract(floats_splat(0), floats_multiply(x, series)));
        floats_store(out + i,
                     floats_divide(floats_load(up + i), floats_add(floats_splat(1), decay)));
    }
}

enum { STRIP_VECTORS = TAKT_STRIP_COLUMNS / LANES };

static void delta_rule(const takt_delta *token, const float *strip, float *next, float *values) {
    const takt_delta own = *token;
    floats recalled[STRIP_VECTORS] = {0};
    floats read[STRIP_VECTORS] = {0};
    for (size_t i = 0; i < own.key_size; i++) {
        const floats key = floats_splat(own.key[i]);
        const floats query = floats_splat(own.query[i]);
        TAKT_UNROLL
        for (size_t part = 0; part < STRIP_VECTORS; part++) {
            const floats entries =
                in_register(floats_load(strip + i * TAKT_STRIP_COLUMNS + part * LANES));
            recalled[part] = floats_fma(entries, key, recalled[part]);
            read[part] = floats_fma(entries, query, read[part]);
        }
    }

    const floats decay = floats_splat(own.decay);
    floats changes[STRIP_VECTORS];
    TAKT_UNROLL
    for (size_t part = 0; part < STRIP_VECTORS; part++) {
        float *at = values + part * LANES;
        const floats miss =
            floats_subtract(floats_load(at), floats_multiply(recalled[part], decay));
        changes[part] = floats_multiply(miss, floats_splat(own.rate));
        floats_store(at, floats_fma(changes[part], floats_splat(own.overlap),
                                    floats_multiply(read[part], decay)));
    }

    for (size_t i = 0; i < own.key_size; i++) {
        const floats key = floats_splat(own.key[i]);
        TAKT_UNROLL
        for (size_t part = 0; part < STRIP_VECTORS; part++) {
            const size_t at = i * TAKT_STRIP_COLUMNS + part * LANES;
            const floats faded = floats_multiply(floats_load(strip + at), decay);
            floats_store(next + at, floats_fma(changes[part], key, faded));
        }
    }
}

static float exponentiate(float *scores, size_t count, float *largest) {
    floats most = floats_splat(-INFINITY);
    for (size_t i = 0; i < count; i += LANES)
        most = floats_max(floats_load(scores + i), most);
    *largest = floats_largest(most) + 0;
    most = floats_splat(*largest);

    floats sums[SUM_VECTORS] = {0};
    for (size_t i = 0; i < count; i += TAKT_SUM_LANES) {
        TAKT_UNROLL
        for (size_t part = 0; part < SUM_VECTORS; part++) {
            float *at = scores + i + part * LANES;
            const floats weights = floats_exp(floats_subtract(floats_load(at), most));
            floats_store(at, weights);
            sums[part] = floats_add(sums[part], weights);
        }
    }
    return fold(sums);
}

static uint32_t read_through(const uint8_t *bytes, size_t size) {
    ints seen = ints_splat(0);
    const size_t stream_bytes = size / TAKT_READ_STREAMS;
    for (size_t offset = 0; offset < stream_bytes; offset += TAKT_PLANE_BYTES) {
        TAKT_UNROLL
        for (size_t stream = 0; stream < TAKT_READ_STREAMS; stream++) {
            const uint8_t *line = bytes + stream * stream_bytes + offset;
            TAKT_UNROLL
            for (size_t i = 0; i < TAKT_PLANE_BYTES; i += sizeof(ints))
                seen = ints_or(seen, ints_load(line + i));
        }
    }
    return (uint32_t)ints_largest(seen);
}

static uint32_t multiply_flat_out(const uint8_t *bytes, size_t multiply_adds) {
    enum { CHAINS = 10 };
    const ints codes[2] = {ints_load(bytes), ints_load(bytes + sizeof(ints))};
    ints inputs = codes[0];
    dot_sums dots[CHAINS];
    TAKT_UNROLL
    for (size_t i = 0; i < CHAINS; i++)
        dots[i] = dots_zero();
    for (size_t done = 0; done < multiply_adds; done += CHAINS * sizeof(ints)) {
        TAKT_UNROLL
        for (size_t i = 0; i < CHAINS; i += 2) {
            inputs = in_register(inputs);
            dots_add(&dots[i], codes, 2, inputs);
        }
    }
    TAKT_UNROLL
    for (size_t i = 0; i < CHAINS; i++)
        inputs = ints_or(inputs, dots_total(dots[i]));
    return (uint32_t)ints_largest(inputs);
}

#endif
