/* The types that tensors have in files, and how each maps, without loss, onto a packed form. */
#ifndef TAKT_KERNELS_WEIGHT_TYPES_H
#define TAKT_KERNELS_WEIGHT_TYPES_H

#include "kernels/forms.h"

/* GGUF's numbering. */
typedef enum takt_type_id {
    TAKT_TYPE_F32 = 0,
    TAKT_TYPE_F16 = 1,
    TAKT_TYPE_Q4_0 = 2,
    TAKT_TYPE_Q4_1 = 3,
    TAKT_TYPE_Q5_0 = 6,
    TAKT_TYPE_Q5_1 = 7,
    TAKT_TYPE_Q8_0 = 8,
    TAKT_TYPE_Q4_K = 12,
    TAKT_TYPE_Q5_K = 13,
    TAKT_TYPE_Q6_K = 14,
    TAKT_TYPE_IQ4_NL = 20,
    TAKT_TYPE_BF16 = 30,
    TAKT_TYPE_TQ1_0 = 34,
    TAKT_TYPE_TQ2_0 = 35,
    TAKT_TYPE_I2_S = 36,
    TAKT_TYPE_Q1_0 = 41,
    TAKT_TYPE_Q2_0 = 42,
    TAKT_TYPE_ID_END
} takt_type_id;

typedef struct takt_weight_type {
    const char *name;
    takt_type_id id;
    size_t block_columns; /* 1 for a float type; otherwise its form's group. */
    size_t block_bytes;
    takt_form_id form;
    /* NULL for a float type. */
    void (*decode)(const uint8_t *block, takt_group *group);
    /* NULL for a float type, and for one that takt only reads. */
    void (*encode)(const float *values, uint8_t *block);
    /* After the last row. I2_S keeps its one scale there, so its rows are only levels. */
    size_t tail_bytes;
} takt_weight_type;

/* The bytes in which Hugging Face packs ternary levels. model/ternary.c reads them. */
extern const takt_weight_type takt_packed_ternary_type;

/* NULL if takt does not read the type. */
const takt_weight_type *takt_weight_type_of(uint32_t id);

static inline bool takt_type_is_float(const takt_weight_type *type) {
    return type->block_columns == 1;
}

/* Here and below, a last block that is not full counts as whole, in bytes and in floats. */
static inline size_t takt_row_bytes(const takt_weight_type *type, size_t columns) {
    return takt_divide_up(columns, type->block_columns) * type->block_bytes;
}

static inline size_t takt_tensor_bytes(const takt_weight_type *type, size_t rows, size_t columns) {
    return rows * takt_row_bytes(type, columns) + type->tail_bytes;
}

void takt_row_to_floats(const takt_weight_type *type, const uint8_t *row, size_t columns,
                        float *values);
void takt_row_from_floats(const takt_weight_type *type, const float *values, size_t columns,
                          uint8_t *row);

/* Puts a row of any type but F32 in its place in a tile of the type's form. */
void takt_row_pack(const takt_weight_type *type, const uint8_t *row, size_t columns,
                   size_t tile_row, uint8_t *tile);

#endif
