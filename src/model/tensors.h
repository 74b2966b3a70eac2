/* Finds each tensor that an architecture needs in a source, and checks its shape. */
#ifndef TAKT_MODEL_TENSORS_H
#define TAKT_MODEL_TENSORS_H

#include "kernels/weight_types.h"
#include "model/weights.h"

/* In the order in which a step reads them, which is also their order in the packed cache. */
typedef enum takt_tensor_role {
    TAKT_ROLE_ATTENTION_NORM,
    TAKT_ROLE_Q,
    TAKT_ROLE_K,
    TAKT_ROLE_V,
    TAKT_ROLE_Q_NORM,
    TAKT_ROLE_K_NORM,
    TAKT_ROLE_ATTENTION_SUB_NORM,
    TAKT_ROLE_ATTENTION_OUT,
    TAKT_ROLE_FFN_NORM,
    TAKT_ROLE_GATE,
    TAKT_ROLE_UP,
    TAKT_ROLE_FFN_SUB_NORM,
    TAKT_ROLE_DOWN,
    /* The model has one of each of these, not one a layer. */
    TAKT_ROLE_FINAL_NORM,
    TAKT_ROLE_HEAD,
    TAKT_ROLE_EMBEDDING,
    TAKT_TENSOR_ROLES
} takt_tensor_role;

typedef struct takt_tensor {
    const takt_source_tensor *source;
    takt_tensor_role role;
    size_t layer;
    bool is_bias;
    bool is_matrix;                  /* Otherwise a vector, which is always kept as floats. */
    bool is_ternary;                 /* A projection of a ternary model. */
    const takt_source_tensor *scale; /* Its weight_scale, if it has one. */
} takt_tensor;

/* One of a layer's matrices. */
bool takt_tensor_is_projection(const takt_tensor *tensor);

/* A source, understood. */
typedef struct takt_description {
    takt_source source;
    takt_config config;
    takt_tensor *tensors;
    size_t tensor_count;
} takt_description;

/* Close it whether this succeeds or not. */
takt_status takt_description_open(takt_description *model, const char *path, takt_budget *budget,
                                  takt_error *error);
void takt_description_close(takt_description *model);

typedef struct takt_tensor_name {
    char text[TAKT_MAX_NAME_BYTES];
} takt_tensor_name;

takt_tensor_name takt_tensor_gguf_name(const takt_tensor *tensor);

/* The member of `weights` that a tensor fills: a takt_matrix for a matrix or its bias, and
 * otherwise a pointer to floats. */
void *takt_tensor_place(const takt_tensor *tensor, takt_weights *weights);

#endif
