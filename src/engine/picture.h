/* A picture as the model's tower wants it, and the tokens that stand for it in a prompt.
 *
 * Where the model has one control token for every place that the tower fills, ours are negative,
 * and each is a piece of a hash of the pixels. So every cache that goes by tokens tells pictures
 * apart, and needs to know nothing of them. */
#ifndef TAKT_ENGINE_PICTURE_H
#define TAKT_ENGINE_PICTURE_H

#include "engine/model.h"
#include "media/picture.h"

struct takt_picture {
    takt_model *model;
    /* The caller's, which alone keeps the model, and each request's. */
    atomic_size_t references;
    takt_picture_info info;
    takt_pixels grid;     /* Whole tiles. Zeroed if the picture is not split. */
    takt_pixels overview; /* All of it in one tile, which comes last. */
    takt_token *tokens;
    takt_arena arena;
};

#define TAKT_NO_PICTURES "the model (%s) takes no pictures"

static inline bool takt_is_picture_token(takt_token token) {
    return token < TAKT_NO_TOKEN;
}

/* Two sequences agree in their first `count` tokens. This leaves out the start of a tile, if too
 * little of its hash was compared. */
size_t takt_surely_same_tokens(const takt_token *tokens, size_t count);

takt_tower_input takt_picture_tile(const takt_picture *picture, size_t tile);

void takt_picture_let_go(takt_picture *picture);

/* The control token that a template writes for a whole picture. */
takt_token takt_picture_mark(const takt_model *model);

#endif
