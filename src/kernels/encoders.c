#include "kernels/encoders.h"

#include <math.h>

#include "kernels/scalar_math.h"

/* Stores a scale as a half, and returns what a reader will find. */
static float put_half(float value, uint8_t *bytes) {
    const uint16_t half = takt_f16_from_float(value);
    memcpy(bytes, &half, sizeof half);
    return takt_f16_to_float(half);
}

/* Packs bits `from` and up of the codes, in the order that weight_types.c's spread() undoes. */
static void gather(const uint8_t *codes, size_t size, size_t bits, size_t from, uint8_t *bytes) {
    memset(bytes, 0, size);
    for (size_t part = 0; part < 8 / bits; part++)
        for (size_t i = 0; i < size; i++)
            bytes[i] |=
                (uint8_t)((codes[part * size + i] >> from & ((1 << bits) - 1)) << part * bits);
}

/* The first of the values farthest from zero, with its sign. */
static float extreme(const float *values, size_t count) {
    float found = 0;
    for (size_t i = 0; i < count; i++)
        found = fabsf(values[i]) > fabsf(found) ? values[i] : found;
    return found;
}

/* Zero for a scale so small that no half can hold it. */
static float inverse(float scale) {
    return fabsf(scale) > 0x1p-40F ? 1 / scale : 0;
}

/* Halves go away from zero. Unlike roundf(), this vectorises on any CPU. */
static int round_away(float value) {
    return (int)(value + copysignf(0x1.fffffep-2F, value));
}

static int round_within(float value, float least, float most) {
    value = value > least ? value : least;
    return round_away(value < most ? value : most);
}

void takt_encode_q8_0(const float *values, uint8_t *block) {
    const float scale = fabsf(extreme(values, 32)) / 127;
    const float factor = inverse(scale);
    put_half(scale, block);
    for (size_t i = 0; i < 32; i++)
        block[2 + i] = (uint8_t)round_away(values[i] * factor);
}

/* The extreme value takes the lowest level, which has no positive twin. */
static void encode_with_offset(const float *values, int offset, uint8_t *block, uint8_t *codes) {
    const float scale = extreme(values, 32) / (float)-offset;
    const float factor = inverse(scale);
    put_half(scale, block);
    for (size_t i = 0; i < 32; i++) {
        const int code = (int)(values[i] * factor + ((float)offset + 0.5F));
        codes[i] = (uint8_t)(code < 2 * offset ? code : 2 * offset - 1);
    }
}

void takt_encode_q5_0(const float *values, uint8_t *block) {
    uint8_t codes[32];
    encode_with_offset(values, 16, block, codes);
    for (size_t i = 0; i < 4; i++)
        gather(codes + 8 * i, 1, 1, 4, block + 2 + i);
    gather(codes, 16, 4, 0, block + 6);
}

void takt_encode_q4_0(const float *values, uint8_t *block) {
    uint8_t codes[32];
    encode_with_offset(values, 8, block, codes);
    gather(codes, 16, 4, 0, block + 2);
}

void takt_encode_tq2_0(const float *values, uint8_t *block) {
    const float scale = fabsf(extreme(values, 256));
    const float factor = inverse(scale);
    uint8_t codes[256];
    for (size_t i = 0; i < 256; i++)
        codes[i] = (uint8_t)(round_away(values[i] * factor) + 1);
    for (size_t run = 0; run < 2; run++)
        gather(codes + 128 * run, 32, 2, 0, block + 32 * run);
    put_half(scale, block + 64);
}

void takt_encode_i2_s(const float *levels, uint8_t *block) {
    memset(block, 0, 32);
    for (size_t part = 0; part < 4; part++)
        for (size_t i = 0; i < 32; i++)
            block[i] |= (uint8_t)(((int)levels[32 * part + i] + 1) << (6 - 2 * part));
}

/* value = scale * level + base, for a run of values. */
typedef struct line {
    float scale;
    float base;
} line;

typedef struct run {
    const float *values;
    size_t count; /* At most 32. */
    float least_level;
    float most_level;
    float importance[32];
} run;

/* Errors in large weights cost a model more, so they count for more. */
static run run_of(const float *values, size_t count, float least_level, float most_level) {
    run result = {values, count, least_level, most_level};
    float squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += values[i] * values[i];
    const float typical = sqrtf(squares / (float)count);
    for (size_t i = 0; i < count; i++)
        result.importance[i] = typical + fabsf(values[i]);
    return result;
}

static void assign_levels(const run *part, line fit, float *levels) {
    const float factor = inverse(fit.scale);
    for (size_t i = 0; i < part->count; i++) {
        const float exact = (part->values[i] - fit.base) * factor;
        levels[i] = (float)round_within(exact, part->least_level, part->most_level);
    }
}

/* The sum of importance * a * b, in four lanes so that it vectorises. */
static float weighted_dot(const run *part, const float *a, const float *b) {
    float lanes[4] = {0};
    for (size_t i = 0; i < part->count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            lanes[lane] += part->importance[i + lane] * a[i + lane] * b[i + lane];
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

static float error_of(const run *part, line fit) {
    float errors[32] = {0};
    assign_levels(part, fit, errors);
    for (size_t i = 0; i < part->count; i++)
        errors[i] = fit.scale * errors[i] + fit.base - part->values[i];
    return weighted_dot(part, errors, errors);
}

/* The least-squares line through the levels that `guess` assigns. Its base cannot be positive,
 * and is zero when levels can be negative. */
static line refit(const run *part, line guess) {
    float levels[32] = {0};
    float ones[32];
    for (size_t i = 0; i < TAKT_COUNT(ones); i++)
        ones[i] = 1;
    assign_levels(part, guess, levels);
    const float level_squares = weighted_dot(part, levels, levels);
    const float level_values = weighted_dot(part, levels, part->values);
    if (part->least_level == 0) {
        const float total = weighted_dot(part, ones, ones);
        const float level_sum = weighted_dot(part, levels, ones);
        const float value_sum = weighted_dot(part, part->values, ones);
        const float determinant = total * level_squares - level_sum * level_sum;
        const float base = level_squares * value_sum - level_sum * level_values;
        const float scale = total * level_values - level_sum * value_sum;
        if (determinant > 0 && base < 0 && scale > 0)
            return (line){scale / determinant, base / determinant};
    }
    return level_squares > 0 ? (line){level_values / level_squares, 0} : guess;
}

/* Starts from lines that put `range` on about `steps` levels, and keeps the best refit. */
static line best_line(const run *part, float base, float range, float steps) {
    line best = {range / steps, base};
    float best_error = error_of(part, best);
    for (int nudge = -4; nudge <= 4; nudge++) {
        const line fit = refit(part, (line){range / (steps + 0.25F * (float)nudge), base});
        const float error = error_of(part, fit);
        if (error < best_error) {
            best = fit;
            best_error = error;
        }
    }
    return best;
}

static void assign_codes(const run *part, line fit, uint8_t *codes) {
    float levels[32];
    assign_levels(part, fit, levels);
    for (size_t i = 0; i < part->count; i++)
        codes[i] = (uint8_t)(levels[i] - part->least_level);
}

void takt_encode_q6_k(const float *values, uint8_t *block) {
    run parts[16];
    float scales[16];
    for (size_t i = 0; i < 16; i++) {
        parts[i] = run_of(values + 16 * i, 16, -32, 31);
        scales[i] = best_line(&parts[i], 0, -extreme(parts[i].values, 16), 32).scale;
    }

    const float scale = put_half(extreme(scales, 16) / -128, block + 208);
    uint8_t codes[256];
    for (size_t i = 0; i < 16; i++) {
        const int subscale = round_within(scales[i] * inverse(scale), -128, 127);
        block[192 + i] = (uint8_t)subscale;
        assign_codes(&parts[i], (line){scale * (float)subscale, 0}, codes + 16 * i);
    }
    for (size_t half = 0; half < 2; half++) {
        gather(codes + 128 * half, 64, 4, 0, block + 64 * half);
        gather(codes + 128 * half, 32, 2, 4, block + 128 + 32 * half);
    }
}

static line fit_with_base(const run *part) {
    float least = 0;
    float most = 0;
    for (size_t i = 0; i < part->count; i++) {
        least = part->values[i] < least ? part->values[i] : least;
        most = part->values[i] > most ? part->values[i] : most;
    }
    return best_line(part, least, most - least, part->most_level);
}

/* Rounds a line to 6-bit multiples of `unit`, trying the neighbours on both sides. */
static line round_line(const run *part, line fit, line unit, uint8_t *subscale,
                       uint8_t *subminimum) {
    line best = {0, 0};
    float best_error = INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        const float scale_nudge = corner & 1 ? 0.5F : -0.5F;
        const float base_nudge = corner & 2 ? 0.5F : -0.5F;
        const int scale = round_within(fit.scale * inverse(unit.scale) + scale_nudge, 0, 63);
        const int base = round_within(fit.base * inverse(unit.base) + base_nudge, 0, 63);
        const line rounded = {unit.scale * (float)scale, unit.base * (float)base};
        const float error = error_of(part, rounded);
        if (corner == 0 || error < best_error) {
            best = rounded;
            best_error = error;
            *subscale = (uint8_t)scale;
            *subminimum = (uint8_t)base;
        }
    }
    return best;
}

void takt_encode_q4_k(const float *values, uint8_t *block) {
    run parts[8];
    float scales[8];
    float bases[8];
    for (size_t i = 0; i < 8; i++) {
        parts[i] = run_of(values + 32 * i, 32, 0, 15);
        const line fit = fit_with_base(&parts[i]);
        scales[i] = fit.scale;
        bases[i] = fit.base;
    }

    const line unit = {put_half(extreme(scales, 8) / 63, block),
                       -put_half(extreme(bases, 8) / -63, block + 2)};
    uint8_t subscales[8];
    uint8_t subminimums[8];
    uint8_t codes[256];
    for (size_t i = 0; i < 8; i++) {
        const line fit = {scales[i], bases[i]};
        const line rounded = round_line(&parts[i], fit, unit, &subscales[i], &subminimums[i]);
        assign_codes(&parts[i], rounded, codes + 32 * i);
    }

    uint8_t *packed = block + 4;
    for (size_t i = 0; i < 4; i++) {
        packed[i] = (uint8_t)(subscales[i] | subscales[4 + i] >> 4 << 6);
        packed[4 + i] = (uint8_t)(subminimums[i] | subminimums[4 + i] >> 4 << 6);
        packed[8 + i] = (uint8_t)((subscales[4 + i] & 15) | subminimums[4 + i] << 4);
        gather(codes + 64 * i, 32, 4, 0, block + 16 + 32 * i);
    }
}
