/* Finds each tensor that an architecture needs in a source, and checks its shape. */
#ifndef TAKT_MODEL_TENSORS_H
#define TAKT_MODEL_TENSORS_H

#include "kernels/weight_types.h"
#include "model/weights.h"

typedef struct takt_tensor {
    const takt_source_tensor *source; /* It may be a part of `stored`, or that in another shape. */
    const takt_source_tensor *stored;
    takt_tensor_role role;
    size_t layer; /* A draft head's is one past the last. */
    bool in_tower;
    bool is_bias;
    bool is_matrix;                  /* Otherwise a vector, which is always kept as floats. */
    bool is_ternary;                 /* A projection of a ternary model. */
    const takt_source_tensor *scale; /* Its weight_scale, if it has one. */
} takt_tensor;

static inline bool takt_role_is_in_layer(takt_tensor_role role) {
    return role < TAKT_ROLE_FINAL_NORM;
}

/* A file has each channel's taps in a row. We take them as one vector, and pack it tap by tap. */
static inline bool takt_role_is_taps(takt_tensor_role role) {
    return role == TAKT_ROLE_CONVOLUTION_TAPS || role == TAKT_ROLE_DELTA_TAPS;
}

static inline bool takt_role_is_stem(takt_tensor_role role) {
    return role == TAKT_ROLE_STEM || role == TAKT_ROLE_SECOND_STEM;
}

/* One of a layer's matrices. */
static inline bool takt_tensor_is_projection(const takt_tensor *tensor) {
    return tensor->is_matrix && takt_role_is_in_layer(tensor->role);
}

/* A source, understood. */
typedef struct takt_description {
    takt_source source;
    takt_config config;
    takt_tensor *tensors;
    size_t tensor_count;
    size_t widest_row; /* Of any tensor. */
} takt_description;

/* Close it whether this succeeds or not. */
takt_status takt_description_open(takt_description *model, const char *path, takt_budget *budget,
                                  takt_error *error);
void takt_description_close(takt_description *model);

/* ---- From the table in roles.c ---- */

bool takt_role_is_matrix(takt_tensor_role role);
bool takt_role_is_norm(takt_tensor_role role);

const takt_shape *takt_tensor_stack(const takt_config *config, const takt_tensor *tensor);
bool takt_tensor_is_draft_head(const takt_config *config, const takt_tensor *tensor);
/* See `is_plain` in takt_architecture. */
bool takt_tensor_is_plain(const takt_config *config, const takt_tensor *tensor);
bool takt_tensor_is_needed(const takt_config *config, const takt_tensor *tensor);

typedef struct takt_tensor_size {
    size_t rows;
    size_t columns;
} takt_tensor_size;

takt_tensor_size takt_tensor_size_of(const takt_config *config, const takt_tensor *tensor);

typedef struct takt_tensor_name {
    char text[TAKT_MAX_NAME_BYTES];
} takt_tensor_name;

/* `stem` and `ending` are NULL for the tensor's own. */
takt_tensor_name takt_gguf_name(const takt_config *config, const takt_tensor *tensor,
                                const char *stem);
takt_tensor_name takt_safetensors_name(const takt_config *config, const takt_tensor *tensor,
                                       const char *ending);

/* The member of `weights` that a tensor fills: a takt_matrix for a matrix, and otherwise a pointer
 * to floats, or the takt_norm that starts with one. A bias has that of its owner. */
void *takt_tensor_place(const takt_tensor *tensor, takt_weights *weights);

#endif
