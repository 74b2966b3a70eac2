#include "kernels/weight_types.h"

#include "kernels/encoders.h"
#include "kernels/scalar_math.h"

static uint16_t half_at(const uint8_t *bytes) {
    uint16_t half;
    memcpy(&half, bytes, sizeof half);
    return half;
}

/* Most types interleave in one way: byte i of `size` holds code i in its lowest bits, then code
 * i + size, and so on. This adds those bits to the codes, starting at bit `to`. */
static void spread(const uint8_t *bytes, size_t size, size_t bits, size_t to, uint8_t *codes) {
    for (size_t part = 0; part < 8 / bits; part++)
        for (size_t i = 0; i < size; i++)
            codes[part * size + i] |=
                (uint8_t)((bytes[i] >> part * bits & ((1 << bits) - 1)) << to);
}

/* The same for codes that lie in order, lowest bits first. */
static void spread_in_order(const uint8_t *bytes, size_t size, size_t bits, size_t to,
                            uint8_t *codes) {
    for (size_t i = 0; i < size; i++)
        spread(bytes + i, 1, bits, to, codes + i * 8 / bits);
}

static void decode_q8_0(const uint8_t *block, takt_group *group) {
    group->scale = half_at(block);
    memcpy(group->codes, block + 2, 32);
}

static void decode_q4_0(const uint8_t *block, takt_group *group) {
    group->scale = half_at(block);
    spread(block + 2, 16, 4, 0, group->codes);
}

static void decode_q4_1(const uint8_t *block, takt_group *group) {
    group->scale = half_at(block);
    group->minimum = half_at(block + 2);
    spread(block + 4, 16, 4, 0, group->codes);
}

static void decode_q5_0(const uint8_t *block, takt_group *group) {
    group->scale = half_at(block);
    spread_in_order(block + 2, 4, 1, 4, group->codes);
    spread(block + 6, 16, 4, 0, group->codes);
}

static void decode_q5_1(const uint8_t *block, takt_group *group) {
    group->scale = half_at(block);
    group->minimum = half_at(block + 2);
    spread_in_order(block + 4, 4, 1, 4, group->codes);
    spread(block + 8, 16, 4, 0, group->codes);
}

/* What Q4_K and Q5_K share: 16 bytes of scales at the start, and the low 4 bits of the codes. */
static void decode_k_with_minimum(const uint8_t *block, const uint8_t *nibbles, takt_group *group) {
    group->scale = half_at(block);
    /* The file's minimum is subtracted, and ours is added. */
    group->minimum = half_at(block + 2) ^ 0x8000;

    const uint8_t *packed = block + 4;
    uint8_t *subscales = group->subscales;
    uint8_t *subminimums = group->subscales + 8;
    for (size_t i = 0; i < 4; i++) {
        subscales[i] = packed[i] & 63;
        subminimums[i] = packed[4 + i] & 63;
        subscales[4 + i] = (uint8_t)((packed[8 + i] & 15) | packed[i] >> 6 << 4);
        subminimums[4 + i] = (uint8_t)(packed[8 + i] >> 4 | packed[4 + i] >> 6 << 4);
    }
    for (size_t run = 0; run < 4; run++)
        spread(nibbles + 32 * run, 32, 4, 0, group->codes + 64 * run);
}

static void decode_q4_k(const uint8_t *block, takt_group *group) {
    decode_k_with_minimum(block, block + 16, group);
}

static void decode_q5_k(const uint8_t *block, takt_group *group) {
    decode_k_with_minimum(block, block + 48, group);
    spread(block + 16, 32, 1, 4, group->codes);
}

static void decode_q6_k(const uint8_t *block, takt_group *group) {
    for (size_t run = 0; run < 2; run++) {
        spread(block + 64 * run, 64, 4, 0, group->codes + 128 * run);
        spread(block + 128 + 32 * run, 32, 2, 4, group->codes + 128 * run);
    }
    memcpy(group->subscales, block + 192, 16);
    group->scale = half_at(block + 208);
}

/* A byte is a fraction of 256, whose leading base-3 digits are the codes. */
static void spread_trits(const uint8_t *bytes, size_t size, size_t trits, uint8_t *codes) {
    for (size_t i = 0; i < size; i++) {
        unsigned fraction = bytes[i];
        for (size_t trit = 0; trit < trits; trit++) {
            fraction *= 3;
            codes[trit * size + i] = (uint8_t)(fraction / 256);
            fraction %= 256;
        }
    }
}

static void decode_tq1_0(const uint8_t *block, takt_group *group) {
    spread_trits(block, 32, 5, group->codes);
    spread_trits(block + 32, 16, 5, group->codes + 160);
    spread_trits(block + 48, 4, 4, group->codes + 240);
    group->scale = half_at(block + 52);
}

static void decode_tq2_0(const uint8_t *block, takt_group *group) {
    for (size_t run = 0; run < 2; run++)
        spread(block + 32 * run, 32, 2, 0, group->codes + 128 * run);
    group->scale = half_at(block + 64);
}

/* The one type whose first codes are in the highest bits. */
static void decode_i2_s(const uint8_t *block, takt_group *group) {
    for (size_t part = 0; part < 4; part++)
        for (size_t i = 0; i < 32; i++)
            group->codes[32 * part + i] = block[i] >> (6 - 2 * part) & 3;
}

static void decode_q1_0(const uint8_t *block, takt_group *group) {
    group->scale = half_at(block);
    spread_in_order(block + 2, 16, 1, 0, group->codes);
}

static void decode_q2_0(const uint8_t *block, takt_group *group) {
    group->scale = half_at(block);
    spread_in_order(block + 2, 16, 2, 0, group->codes);
}

static const takt_weight_type types[] = {
    {"f32", TAKT_TYPE_F32, 1, 4, TAKT_FORM_COUNT},
    {"f16", TAKT_TYPE_F16, 1, 2, TAKT_FORM_F16},
    {"bf16", TAKT_TYPE_BF16, 1, 2, TAKT_FORM_BF16},
    {"q8_0", TAKT_TYPE_Q8_0, 32, 34, TAKT_FORM_Q8, decode_q8_0, takt_encode_q8_0},
    {"q6_k", TAKT_TYPE_Q6_K, 256, 210, TAKT_FORM_Q6_K, decode_q6_k, takt_encode_q6_k},
    {"q5_0", TAKT_TYPE_Q5_0, 32, 22, TAKT_FORM_Q5, decode_q5_0, takt_encode_q5_0},
    {"q5_1", TAKT_TYPE_Q5_1, 32, 24, TAKT_FORM_Q5_MIN, decode_q5_1},
    {"q5_k", TAKT_TYPE_Q5_K, 256, 176, TAKT_FORM_Q5_K, decode_q5_k},
    {"q4_0", TAKT_TYPE_Q4_0, 32, 18, TAKT_FORM_Q4, decode_q4_0, takt_encode_q4_0},
    {"q4_1", TAKT_TYPE_Q4_1, 32, 20, TAKT_FORM_Q4_MIN, decode_q4_1},
    {"iq4_nl", TAKT_TYPE_IQ4_NL, 32, 18, TAKT_FORM_Q4_TABLE, decode_q4_0},
    {"q4_k", TAKT_TYPE_Q4_K, 256, 144, TAKT_FORM_Q4_K, decode_q4_k, takt_encode_q4_k},
    {"q2_0", TAKT_TYPE_Q2_0, 64, 18, TAKT_FORM_Q2_64, decode_q2_0},
    {"tq2_0", TAKT_TYPE_TQ2_0, 256, 66, TAKT_FORM_Q2_256, decode_tq2_0, takt_encode_tq2_0},
    {"tq1_0", TAKT_TYPE_TQ1_0, 256, 54, TAKT_FORM_Q2_256, decode_tq1_0},
    {"q1_0", TAKT_TYPE_Q1_0, 128, 18, TAKT_FORM_Q1, decode_q1_0},
    {"i2_s", TAKT_TYPE_I2_S, 128, 32, TAKT_FORM_TERNARY, decode_i2_s, takt_encode_i2_s, 32},
};

const takt_weight_type takt_packed_ternary_type = {"u8", TAKT_TYPE_ID_END, 4, 1, TAKT_FORM_TERNARY};

const takt_weight_type *takt_weight_type_of(uint32_t id) {
    for (size_t i = 0; i < TAKT_COUNT(types); i++)
        if (types[i].id == id)
            return &types[i];
    return NULL;
}

static takt_group decode_block(const takt_weight_type *type, const uint8_t *row, size_t index) {
    takt_group group = {0};
    type->decode(row + index * type->block_bytes, &group);
    return group;
}

void takt_row_to_floats(const takt_weight_type *type, const uint8_t *row, size_t columns,
                        float *values) {
    if (type->id == TAKT_TYPE_F32) {
        memcpy(values, row, columns * sizeof(float));
    } else if (type->id == TAKT_TYPE_F16) {
        for (size_t i = 0; i < columns; i++)
            values[i] = takt_f16_to_float(half_at(row + 2 * i));
    } else if (type->id == TAKT_TYPE_BF16) {
        for (size_t i = 0; i < columns; i++)
            values[i] = takt_bf16_to_float(half_at(row + 2 * i));
    } else {
        for (size_t i = 0; i * type->block_columns < columns; i++) {
            const takt_group group = decode_block(type, row, i);
            takt_group_to_floats(&takt_forms[type->form], &group, values + i * type->block_columns);
        }
    }
}

void takt_row_from_floats(const takt_weight_type *type, const float *values, size_t columns,
                          uint8_t *row) {
    if (type->id == TAKT_TYPE_F32) {
        memcpy(row, values, columns * sizeof(float));
    } else if (takt_type_is_float(type)) {
        for (size_t i = 0; i < columns; i++) {
            const uint16_t half = type->id == TAKT_TYPE_F16 ? takt_f16_from_float(values[i])
                                                            : takt_bf16_from_float(values[i]);
            memcpy(row + 2 * i, &half, sizeof half);
        }
    } else {
        for (size_t i = 0; i * type->block_columns < columns; i++)
            type->encode(values + i * type->block_columns, row + i * type->block_bytes);
    }
}

void takt_row_pack(const takt_weight_type *type, const uint8_t *row, size_t columns,
                   size_t tile_row, uint8_t *tile) {
    if (takt_type_is_float(type)) {
        for (size_t i = 0; i < columns; i++)
            memcpy(tile + 2 * (i * TAKT_TILE_ROWS + tile_row), row + 2 * i, 2);
        return;
    }
    const takt_form *form = &takt_forms[type->form];
    for (size_t i = 0; i * type->block_columns < columns; i++) {
        const takt_group group = decode_block(type, row, i);
        takt_group_put(form, &group, tile_row, tile + takt_group_offset(form, i));
    }
}
