/* A model's options and headers, checked, before anything is planned or loaded. */
#ifndef TAKT_ENGINE_BLUEPRINT_H
#define TAKT_ENGINE_BLUEPRINT_H

#include "engine/runtime.h"
#include "model/recipe.h"
#include "text/bpe.h"

/* All that a plan depends on. */
typedef struct takt_blueprint {
    const takt_runtime *runtime;
    takt_gpu *gpu; /* NULL if it is to run on the CPU. */
    takt_budget header_budget;
    takt_description description;
    takt_bpe_cost tokenizer_cost;
    takt_model_options options;
    const takt_recipe *recipe;
    struct takt_blueprint *draft; /* The draft model's, or NULL. */
} takt_blueprint;

/* Checks the options and reads the headers. Close it whether this succeeds or not. */
takt_status takt_blueprint_open(takt_blueprint *blueprint, const takt_runtime *runtime,
                                const char *path, const takt_model_options *options,
                                takt_error *error);
void takt_blueprint_close(takt_blueprint *blueprint);

/* In one step: a chunk of a prompt, or every stream's token with its deepest draft. */
size_t takt_most_rows(const takt_model_options *options, size_t context_tokens);

#endif
