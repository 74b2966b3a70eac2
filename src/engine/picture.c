#include "engine/picture.h"

#include <stdio.h>
#include <xxhash.h>

#include "engine/options.h"
#include "media/resize.h"

/* Each has 30 bits of the hash. */
enum { TELLING_TOKENS = 4 };

size_t takt_surely_same_tokens(const takt_token *tokens, size_t count) {
    size_t start = count;
    while (start > 0 && count - start < TELLING_TOKENS && takt_is_picture_token(tokens[start - 1]))
        start--;
    return count - start < TELLING_TOKENS ? start : count;
}

takt_tower_input takt_picture_tile(const takt_picture *picture, size_t tile) {
    const size_t side = picture->overview.width;
    if (tile + 1 == picture->info.tiles)
        return (takt_tower_input){picture->overview.rgb, side * TAKT_COLOURS};
    const size_t across = picture->grid.width / side;
    const size_t corner = tile / across * side * picture->grid.width + tile % across * side;
    return (takt_tower_input){picture->grid.rgb + corner * TAKT_COLOURS,
                              (size_t)picture->grid.width * TAKT_COLOURS};
}

takt_token takt_picture_mark(const takt_model *model) {
    return takt_bpe_find_added(model->tokenizer.bpe, takt_text_of("<image>"));
}

/* ---- Scaling, by the steps and the roundings that the model was trained on ---- */

typedef struct extent {
    uint32_t width;
    uint32_t height;
} extent;

/* The longer side gets this length, and the other is rounded down, and then up to a multiple. */
static extent with_longer_side(extent from, size_t length, size_t multiple) {
    const double ratio = (double)from.width / from.height;
    const bool is_wide = from.width >= from.height;
    const size_t other = (size_t)(is_wide ? (double)length / ratio : (double)length * ratio);
    const uint32_t shorter = (uint32_t)takt_max(takt_round_up(other, multiple), 1);
    return is_wide ? (extent){(uint32_t)length, shorter} : (extent){shorter, (uint32_t)length};
}

typedef struct scaling {
    extent scaled;
    extent grid; /* Zeroed if it is not split. */
    extent tile;
    size_t most_bytes;
} scaling;

static size_t peak_bytes(extent from, extent to) {
    return takt_pixels_bytes(from.width, from.height) +
           takt_pixels_resize_bytes(from.width, from.height, to.width, to.height);
}

static scaling plan_scaling(const takt_tower_config *tower, takt_picture_size size,
                            takt_detail detail) {
    const extent whole = {size.width, size.height};
    const uint32_t side = (uint32_t)tower->tile_side;
    scaling plan = {with_longer_side(whole, tower->longest_side, 2), .tile = {side, side}};
    if (tower->splits && detail == TAKT_DETAIL_HIGH && tower->longest_side > side) {
        plan.grid = with_longer_side(plan.scaled, takt_round_up(tower->longest_side, side), side);
        plan.grid.width = (uint32_t)takt_max(plan.grid.width, side);
        plan.grid.height = (uint32_t)takt_max(plan.grid.height, side);
    }
    const size_t rest = plan.grid.width ? takt_max(peak_bytes(plan.scaled, plan.grid),
                                                   peak_bytes(plan.grid, plan.tile))
                                        : peak_bytes(plan.scaled, plan.tile);
    plan.most_bytes = takt_max(takt_max(size.decode_bytes, peak_bytes(whole, plan.scaled)), rest);
    return plan;
}

static takt_status rescale(takt_pixels *pixels, extent to, takt_budget *budget, takt_error *error) {
    takt_pixels from = *pixels;
    const takt_status status =
        takt_pixels_resize(&from, to.width, to.height, budget, pixels, error);
    takt_pixels_free(&from);
    return status;
}

static takt_status make_tiles(takt_picture *picture, takt_text file, const scaling *plan,
                              takt_error *error) {
    takt_budget *budget = picture->arena.budget;
    takt_pixels *pixels = plan->grid.width ? &picture->grid : &picture->overview;
    TAKT_TRY(takt_picture_decode(file, budget, pixels, error));
    TAKT_TRY(rescale(pixels, plan->scaled, budget, error));
    if (!plan->grid.width)
        return rescale(pixels, plan->tile, budget, error);
    TAKT_TRY(rescale(pixels, plan->grid, budget, error));
    return takt_pixels_resize(pixels, plan->tile.width, plan->tile.height, budget,
                              &picture->overview, error);
}

/* ---- Its tokens ---- */

enum {
    MOST_TILES = TAKT_MOST_TILES_ACROSS * TAKT_MOST_TILES_ACROSS + 1,
    LAYOUT_BYTES = 64 * MOST_TILES,
    LAYOUT_TOKENS = 16 * MOST_TILES,
};

/* The words around the tiles, with one mark for each. */
static takt_text write_layout(const takt_picture *picture, char *text) {
    static const char *const border = "<fake_token_around_image>";
    const uint32_t side = picture->overview.width;
    int size = 0;
    for (uint32_t row = 1; row <= picture->grid.height / side; row++) {
        for (uint32_t column = 1; column <= picture->grid.width / side; column++)
            size += snprintf(text + size, (size_t)(LAYOUT_BYTES - size), "%s<row_%u_col_%u><image>",
                             border, row, column);
        text[size++] = '\n';
    }
    snprintf(text + size, (size_t)(LAYOUT_BYTES - size), "%s%s<global-img><image>%s",
             size > 0 ? "\n" : "", border, border);
    return takt_text_of(text);
}

static XXH128_hash_t hash_of(const takt_picture *picture) {
    const takt_pixels *pixels = picture->grid.rgb ? &picture->grid : &picture->overview;
    const size_t bytes = (size_t)pixels->width * pixels->height * TAKT_COLOURS;
    return XXH3_128bits_withSeed(pixels->rgb, bytes, pixels->width);
}

static takt_status make_tokens(takt_picture *picture, takt_error *error) {
    takt_model *model = picture->model;
    char text[LAYOUT_BYTES];
    takt_token layout[LAYOUT_TOKENS];
    size_t count = 0;
    TAKT_TRY(takt_tokenize(&model->tokenizer, write_layout(picture, text),
                           TAKT_TOKENIZE_CONTROL_TOKENS, layout, LAYOUT_TOKENS, &count, error));
    const takt_token mark = takt_picture_mark(model);
    if (mark == TAKT_NO_TOKEN || count > LAYOUT_TOKENS)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "the model's tokenizer has no tokens for pictures");

    const size_t tile_tokens = takt_tower_outputs(&model->config.tower);
    picture->tokens =
        takt_arena_alloc(&picture->arena, count + picture->info.tiles * tile_tokens, sizeof mark);
    if (!picture->tokens)
        return takt_fail_memory(error, "a picture's tokens");
    const XXH128_hash_t hash = hash_of(picture);
    uint32_t *end = &picture->info.tokens;
    for (size_t i = 0; i < count; i++) {
        if (layout[i] != mark)
            picture->tokens[(*end)++] = layout[i];
        for (size_t j = 0; j < tile_tokens && layout[i] == mark; j++, (*end)++) {
            const uint64_t piece = XXH3_64bits_withSeed(&hash, sizeof hash, *end) >> 34;
            picture->tokens[*end] = TAKT_NO_TOKEN - 1 - (takt_token)piece;
        }
    }
    return TAKT_OK;
}

/* ---- Loading ---- */

void takt_picture_let_go(takt_picture *picture) {
    if (atomic_fetch_sub(&picture->references, 1) > 1)
        return;
    takt_pixels_free(&picture->grid);
    takt_pixels_free(&picture->overview);
    takt_arena_release(&picture->arena);
}

static takt_status check_room(const takt_budget *budget, takt_picture_size size, size_t bytes,
                              takt_error *error) {
    if (bytes > budget->limit_bytes)
        return takt_fail(
            error, TAKT_ERR_BUDGET,
            "a picture of %u x %u pixels needs %zu MiB, but the plan has %zu for media", size.width,
            size.height, takt_mib(bytes), budget->limit_bytes / TAKT_MIB);
    if (bytes > takt_budget_free(budget))
        return takt_fail(
            error, TAKT_ERR_BUSY,
            "the picture needs %zu MiB, but other pictures leave %zu of the plan's %zu",
            takt_mib(bytes), takt_budget_free(budget) / TAKT_MIB, budget->limit_bytes / TAKT_MIB);
    return TAKT_OK;
}

static takt_status load(takt_model *model, takt_text file, takt_detail detail, takt_picture **out,
                        takt_error *error) {
    takt_picture_size size;
    TAKT_TRY(takt_picture_measure(file, &size, error));
    const scaling plan = plan_scaling(&model->config.tower, size, detail);
    TAKT_TRY(check_room(&model->media_budget, size, plan.most_bytes + 4 * TAKT_ARENA_CHUNK_BYTES,
                        error));

    takt_arena arena = {.budget = &model->media_budget};
    takt_picture *picture = takt_arena_alloc(&arena, 1, sizeof *picture);
    if (!picture)
        return takt_fail_memory(error, "a picture");
    const uint32_t tiles =
        plan.grid.width / plan.tile.width * (plan.grid.height / plan.tile.height);
    picture->model = model;
    picture->references = 1;
    picture->info = (takt_picture_info){size.width, size.height, tiles + 1};
    picture->arena = arena;

    takt_status status = make_tiles(picture, file, &plan, error);
    if (status == TAKT_OK)
        status = make_tokens(picture, error);
    if (status == TAKT_OK)
        *out = picture;
    else
        takt_picture_let_go(picture);
    return status;
}

takt_status takt_picture_load(takt_model *model, takt_text file, takt_detail detail,
                              takt_picture **out, takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    TAKT_REQUIRE(model, error);
    if (!model->info.takes_pictures)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, TAKT_NO_PICTURES, model->info.architecture);
    TAKT_REQUIRE(file.bytes, error);
    TAKT_TRY(takt_check_range("the detail", detail, TAKT_DETAIL_HIGH, TAKT_DETAIL_LOW, error));

    const takt_float_modes host_modes = takt_float_modes_reset();
    takt_mutex_lock(&model->media_mutex);
    const takt_status status = load(model, file, detail, out, error);
    takt_mutex_unlock(&model->media_mutex);
    takt_float_modes_restore(host_modes);
    if (status == TAKT_OK)
        atomic_fetch_add(&model->references, 1);
    return status;
}

void takt_picture_free(takt_picture *picture) {
    if (!picture)
        return;
    takt_model *model = picture->model;
    takt_picture_let_go(picture);
    takt_model_free(model);
}

const takt_picture_info *takt_picture_get_info(const takt_picture *picture) {
    return picture ? &picture->info : NULL;
}
