/* The packed forms that weights, keys and values take in memory.
 *
 * A matrix is a run of tiles, and a tile is 16 of its rows, interleaved so that each 32-bit lane of
 * a vector belongs to one row. A lane thus sums its own output from the first column to the last,
 * and the width of the vectors cannot change a result.
 *
 * A dense tile holds, for each column, the 16 rows' values.
 *
 * A coded tile holds small integers. For each group of columns it has, in this order:
 *   scales      16 halves
 *   minimums    16 halves, if the form has them
 *   subscales   16 small integers for each row, if the form has them, stored as codes are
 *   codes       for each block of 32 columns, 8 quads
 * A quad is 4 consecutive codes of each row: a plane of 64 bytes, once unpacked. takt_field_of()
 * says how quads of fewer than 8 bits share planes. A form that scales whole rows starts its tile
 * with 16 floats, and its groups hold only codes. reference/definitions.h has the formulas. */
#ifndef TAKT_KERNELS_FORMS_H
#define TAKT_KERNELS_FORMS_H

#include "base/common.h"

enum {
    TAKT_TILE_ROWS = 16,
    TAKT_BLOCK_COLUMNS = 32,
    TAKT_QUAD_COLUMNS = 4,
    TAKT_BLOCK_QUADS = TAKT_BLOCK_COLUMNS / TAKT_QUAD_COLUMNS,
    TAKT_PLANE_BYTES = TAKT_TILE_ROWS * TAKT_QUAD_COLUMNS,
    TAKT_SCALES_BYTES = TAKT_TILE_ROWS * 2,
    TAKT_MAX_GROUP_COLUMNS = 256,
    TAKT_SUBSCALES = 16,
};

typedef enum takt_form_id {
    TAKT_FORM_F16,
    TAKT_FORM_BF16,
    TAKT_FORM_I8,
    TAKT_FORM_Q8,
    TAKT_FORM_Q6_K,
    TAKT_FORM_Q5,
    TAKT_FORM_Q5_MIN,
    TAKT_FORM_Q5_K,
    TAKT_FORM_Q4,
    TAKT_FORM_Q4_MIN,
    TAKT_FORM_Q4_TABLE,
    TAKT_FORM_Q4_K,
    TAKT_FORM_Q2_64,
    TAKT_FORM_Q2_256,
    TAKT_FORM_Q1,
    TAKT_FORM_TERNARY,
    TAKT_FORM_COUNT
} takt_form_id;

/* What a code stands for. */
typedef enum takt_levels {
    TAKT_LEVELS_DENSE,  /* No codes: the form holds values, and takes float inputs. */
    TAKT_LEVELS_OFFSET, /* code - offset */
    TAKT_LEVELS_SIGNED, /* The code as an int8_t. */
    TAKT_LEVELS_TABLE,  /* takt_level_table[code] */
    TAKT_LEVELS_SIGN,   /* -1 or +1 */
} takt_levels;

typedef struct takt_form {
    const char *name;
    takt_levels levels;
    size_t bits;          /* Of a code or a value. */
    size_t group_columns; /* They share a scale, and so do the inputs that they meet. */
    int offset;
    bool has_minimum;
    bool scales_rows; /* A row has one scale, and so does an input. */
    /* 8: a signed subscale for every 16 columns.
     * 6: a subscale for each of 8 blocks, then a subminimum for each. */
    size_t subscale_bits;
} takt_form;

/* In the header, so that the compiler can specialise one kernel for each row. */
static const takt_form takt_forms[TAKT_FORM_COUNT] = {
    [TAKT_FORM_F16] = {"f16", TAKT_LEVELS_DENSE, 16, 32},
    [TAKT_FORM_BF16] = {"bf16", TAKT_LEVELS_DENSE, 16, 32},
    [TAKT_FORM_I8] = {"i8", TAKT_LEVELS_DENSE, 8, 32},
    [TAKT_FORM_Q8] = {"q8", TAKT_LEVELS_SIGNED, 8, 32},
    [TAKT_FORM_Q6_K] = {"q6_k", TAKT_LEVELS_OFFSET, 6, 256, .offset = 32, .subscale_bits = 8},
    [TAKT_FORM_Q5] = {"q5", TAKT_LEVELS_OFFSET, 5, 32, .offset = 16},
    [TAKT_FORM_Q5_MIN] = {"q5_min", TAKT_LEVELS_OFFSET, 5, 32, .has_minimum = true},
    [TAKT_FORM_Q5_K] = {"q5_k", TAKT_LEVELS_OFFSET, 5, 256, .has_minimum = true,
                        .subscale_bits = 6},
    [TAKT_FORM_Q4] = {"q4", TAKT_LEVELS_OFFSET, 4, 32, .offset = 8},
    [TAKT_FORM_Q4_MIN] = {"q4_min", TAKT_LEVELS_OFFSET, 4, 32, .has_minimum = true},
    [TAKT_FORM_Q4_TABLE] = {"q4_table", TAKT_LEVELS_TABLE, 4, 32},
    [TAKT_FORM_Q4_K] = {"q4_k", TAKT_LEVELS_OFFSET, 4, 256, .has_minimum = true,
                        .subscale_bits = 6},
    [TAKT_FORM_Q2_64] = {"q2_64", TAKT_LEVELS_OFFSET, 2, 64, .offset = 1},
    [TAKT_FORM_Q2_256] = {"q2_256", TAKT_LEVELS_OFFSET, 2, 256, .offset = 1},
    [TAKT_FORM_Q1] = {"q1", TAKT_LEVELS_SIGN, 1, 128, .offset = 1},
    [TAKT_FORM_TERNARY] = {"ternary", TAKT_LEVELS_OFFSET, 2, 128, .offset = 1, .scales_rows = true},
};

/* The levels of GGUF's IQ4_NL. */
static const int8_t takt_level_table[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                            1,    13,   25,  38,  53,  69,  89,  113};

static inline bool takt_form_is_dense(const takt_form *form) {
    return form->levels == TAKT_LEVELS_DENSE;
}

/* Some bits of a quad's codes: `width` of them, from bit `to`, kept at bit `from` of a plane. */
typedef struct takt_field {
    size_t plane;
    size_t from;
    size_t to;
    size_t width; /* 0 if the quad has no such field. */
} takt_field;

enum { TAKT_MAX_FIELDS = 3 };

/* Codes of 1, 2 or 4 bits fill a plane from its lowest bits. Those of 5 or 6 take a plane each,
 * which leaves only a mask to apply, until the planes run out. The other quads are then spread, in
 * order, over the bits that are left at the top. */
static inline takt_field takt_field_of(size_t bits, size_t quad_count, size_t quad, size_t index) {
    const size_t planes = quad_count * bits / 8;
    const size_t whole_width = index == 0 ? bits : 0;
    if ((bits & (bits - 1)) == 0)
        return (takt_field){quad * bits / 8, quad * bits % 8, 0, whole_width};
    if (quad < planes)
        return (takt_field){quad, 0, 0, whole_width};

    const size_t spare = 8 - bits;
    const size_t start = (quad - planes) * bits;
    const size_t plane = start / spare + index;
    const size_t first = takt_max(start, plane * spare);
    const size_t end = takt_max(first, takt_min(start + bits, (plane + 1) * spare));
    return (takt_field){plane, bits + first % spare, first - start, end - first};
}

static inline size_t takt_subscales_offset(const takt_form *form) {
    return form->has_minimum ? 2 * TAKT_SCALES_BYTES : TAKT_SCALES_BYTES;
}

static inline size_t takt_codes_offset(const takt_form *form) {
    if (takt_form_is_dense(form) || form->scales_rows)
        return 0;
    return takt_subscales_offset(form) + TAKT_TILE_ROWS * TAKT_SUBSCALES * form->subscale_bits / 8;
}

static inline size_t takt_block_bytes(const takt_form *form) {
    return TAKT_TILE_ROWS * TAKT_BLOCK_COLUMNS * form->bits / 8;
}

static inline size_t takt_group_blocks(const takt_form *form) {
    return form->group_columns / TAKT_BLOCK_COLUMNS;
}

/* Where a group starts in its tile. */
static inline size_t takt_group_offset(const takt_form *form, size_t index) {
    const size_t row_scales_bytes = form->scales_rows ? TAKT_TILE_ROWS * sizeof(float) : 0;
    const size_t codes_bytes = takt_group_blocks(form) * takt_block_bytes(form);
    return row_scales_bytes + index * (takt_codes_offset(form) + codes_bytes);
}

/* A last group that is not full is padded with zeros. */
static inline size_t takt_tile_bytes(const takt_form *form, size_t columns) {
    return takt_group_offset(form, takt_divide_up(columns, form->group_columns));
}

static inline float takt_row_scale(const uint8_t *tile, size_t row) {
    float scale;
    memcpy(&scale, tile + row * sizeof scale, sizeof scale);
    return scale;
}

/* One row's part of a group, unpacked: what every file type is decoded to on its way in. */
typedef struct takt_group {
    uint16_t scale; /* Halves. */
    uint16_t minimum;
    uint8_t subscales[TAKT_SUBSCALES];
    uint8_t codes[TAKT_MAX_GROUP_COLUMNS];
} takt_group;

/* `packed` is the start of a group in a tile. */
void takt_group_put(const takt_form *form, const takt_group *group, size_t row, uint8_t *packed);
void takt_group_get(const takt_form *form, const uint8_t *packed, size_t row, takt_group *group);

/* A column's weight is scale * level + minimum * share, where both of these are integers. */
int takt_group_level(const takt_form *form, const takt_group *group, size_t column);
int takt_group_minimum_share(const takt_form *form, const takt_group *group, size_t column);

/* Writes the group's `group_columns` weights, before any scale of the whole row. */
void takt_group_to_floats(const takt_form *form, const takt_group *group, float *values);

float takt_dense_value(takt_form_id form, const uint8_t *tile, size_t row, size_t column);

/* Writes one row of a tile, up to the end of its last group. */
void takt_tile_row_to_floats(takt_form_id form_id, const uint8_t *tile, size_t row, size_t columns,
                             float *values);

#endif
