#include "model/recipe.h"

#include "model/ternary.h"

static const takt_recipe default_recipe = {
    "default", 7, true, TAKT_TYPE_Q8_0, TAKT_TYPE_Q8_0, TAKT_TYPE_Q8_0,
};

static const takt_recipe recipes[] = {
    {"f16", 1, false, TAKT_TYPE_F16, TAKT_TYPE_F16, TAKT_TYPE_F16},
    {"bf16", 32, false, TAKT_TYPE_BF16, TAKT_TYPE_BF16, TAKT_TYPE_BF16},
    {"q8_0", 7, false, TAKT_TYPE_Q8_0, TAKT_TYPE_Q8_0, TAKT_TYPE_Q8_0},
    {"q4_k_m", 15, false, TAKT_TYPE_Q4_K, TAKT_TYPE_Q6_K, TAKT_TYPE_Q6_K},
    {"q4_0", 2, false, TAKT_TYPE_Q4_0, TAKT_TYPE_Q6_K, TAKT_TYPE_Q4_0},
    {"tq2_0", 37, false, TAKT_TYPE_TQ2_0, TAKT_TYPE_Q6_K, TAKT_TYPE_TQ2_0},
};

takt_status takt_recipe_find(const char *name, const takt_recipe **recipe, takt_error *error) {
    *recipe = &default_recipe;
    if (!name)
        return TAKT_OK;
    char names[128] = "";
    for (size_t i = 0; i < TAKT_COUNT(recipes); i++) {
        *recipe = &recipes[i];
        if (takt_equal_in_any_case(name, recipes[i].name))
            return TAKT_OK;
        takt_append_name(names, sizeof names, recipes[i].name);
    }
    return takt_fail(error, TAKT_ERR_ARGUMENT, "unknown weight type \"%.40s\": use one of %s", name,
                     names);
}

/* The first and last eighth of the layers, and every third between. */
static bool is_sensitive(const takt_tensor *tensor, size_t layers) {
    if (tensor->role != TAKT_ROLE_V && tensor->role != TAKT_ROLE_DOWN)
        return false;
    const size_t layer = tensor->layer;
    return layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
}

/* Rounding these harms much, and would save little. */
static bool needs_8_bits(const takt_tensor *tensor) {
    return tensor->in_tower || tensor->role == TAKT_ROLE_DELTA_RATES ||
           tensor->role == TAKT_ROLE_DELTA_TIMES;
}

/* For rows that a type's blocks of 256 do not divide: a type no coarser, with blocks of 32. */
static takt_type_id with_small_blocks(takt_type_id type) {
    switch (type) {
    case TAKT_TYPE_Q6_K:
    case TAKT_TYPE_TQ2_0:
        return TAKT_TYPE_Q8_0;
    case TAKT_TYPE_Q4_K:
        return TAKT_TYPE_Q5_0;
    default:
        return type;
    }
}

const takt_weight_type *takt_recipe_type(const takt_recipe *recipe, const takt_config *config,
                                         const takt_tensor *tensor) {
    const takt_source_tensor *source = tensor->source;
    if (!tensor->is_matrix)
        return takt_weight_type_of(TAKT_TYPE_F32);
    /* Ternary weights are kept whole and small, unless another ternary type is asked for. */
    const bool wants_ternary = recipe->body == TAKT_TYPE_TQ2_0;
    if (tensor->is_ternary && !wants_ternary)
        return takt_has_magnitude(tensor) ? takt_weight_type_of(TAKT_TYPE_I2_S) : source->type;
    if (recipe->keeps_quantized && !takt_type_is_float(source->type))
        return source->type;

    if (tensor->role == TAKT_ROLE_POSITIONS || takt_role_is_stem(tensor->role))
        return takt_weight_type_of(TAKT_TYPE_F16);

    takt_type_id type = recipe->body;
    const bool is_embedding = tensor->role == TAKT_ROLE_EMBEDDING;
    if (tensor->role == TAKT_ROLE_HEAD || (is_embedding && (config->tied_head || wants_ternary)))
        type = recipe->head;
    else if (is_sensitive(tensor, config->shape.layers))
        type = recipe->sensitive;
    if (needs_8_bits(tensor) && !takt_type_is_float(takt_weight_type_of(type)))
        type = TAKT_TYPE_Q8_0;

    if (source->columns % takt_weight_type_of(type)->block_columns != 0)
        type = with_small_blocks(type);
    /* No GGUF type has part of a block. */
    if (source->columns % takt_weight_type_of(type)->block_columns != 0)
        type = TAKT_TYPE_F16;
    return takt_weight_type_of(type);
}
