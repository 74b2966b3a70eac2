/* The parts that tensors play, and what an architecture calls them. */
#ifndef TAKT_MODEL_ROLES_H
#define TAKT_MODEL_ROLES_H

#include "base/common.h"

/* In the order in which a step reads them, which is also their order in the packed cache. */
typedef enum takt_tensor_role {
    TAKT_ROLE_DRAFT_TOKEN_NORM,
    TAKT_ROLE_DRAFT_HIDDEN_NORM,
    TAKT_ROLE_DRAFT_JOIN,
    TAKT_ROLE_ATTENTION_NORM,
    TAKT_ROLE_Q,
    TAKT_ROLE_K,
    TAKT_ROLE_V,
    TAKT_ROLE_Q_NORM,
    TAKT_ROLE_K_NORM,
    TAKT_ROLE_ATTENTION_SUB_NORM,
    TAKT_ROLE_ATTENTION_OUT,
    TAKT_ROLE_AFTER_ATTENTION_NORM,
    TAKT_ROLE_CONVOLUTION_IN,
    TAKT_ROLE_CONVOLUTION_TAPS,
    TAKT_ROLE_CONVOLUTION_OUT,
    TAKT_ROLE_DELTA_INPUTS,
    TAKT_ROLE_DELTA_GATES,
    TAKT_ROLE_DELTA_RATES,
    TAKT_ROLE_DELTA_TIMES,
    TAKT_ROLE_DELTA_TAPS,
    TAKT_ROLE_DELTA_FADES,
    TAKT_ROLE_DELTA_TIME_BIAS,
    TAKT_ROLE_DELTA_NORM,
    TAKT_ROLE_DELTA_OUT,
    TAKT_ROLE_CROSS_NORM,
    TAKT_ROLE_CROSS_Q,
    TAKT_ROLE_CROSS_K,
    TAKT_ROLE_CROSS_V,
    TAKT_ROLE_CROSS_OUT,
    TAKT_ROLE_FFN_NORM,
    TAKT_ROLE_GATE,
    TAKT_ROLE_UP,
    TAKT_ROLE_FFN_SUB_NORM,
    TAKT_ROLE_DOWN,
    TAKT_ROLE_AFTER_FFN_NORM,
    TAKT_ROLE_DRAFT_FINAL_NORM,
    /* A stack has one of each of these, not one a layer. */
    TAKT_ROLE_FINAL_NORM,
    TAKT_ROLE_HEAD,
    TAKT_ROLE_EMBEDDING,
    TAKT_ROLE_POSITIONS,
    TAKT_ROLE_STEM,
    TAKT_ROLE_SECOND_STEM,
    TAKT_ROLE_CONNECTOR,
    TAKT_TENSOR_ROLES
} takt_tensor_role;

/* The names that differ from those in roles.c. The others are NULL. */
typedef struct takt_naming {
    const char *gguf[TAKT_TENSOR_ROLES];
    const char *safetensors[TAKT_TENSOR_ROLES];
} takt_naming;

#endif
