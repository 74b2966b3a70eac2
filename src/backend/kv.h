/* Where keys and values are kept. A page holds 64 positions of one sequence, for every layer:
 *
 *   page:  layer 0 [head 0: keys, values] [head 1: keys, values] ...  layer 1 ...
 *
 * Both are weight tiles, so attention runs on the product kernels. A key tile's rows are 16
 * positions. A value tile's rows are 16 of the head's dimensions, and its columns are positions. */
#ifndef TAKT_BACKEND_KV_H
#define TAKT_BACKEND_KV_H

#include "kernels/forms.h"

typedef struct takt_kv {
    uint8_t *pages;
    size_t state_pages; /* If not 0, each sequence has so many in its state instead, as a ring. */
    /* A row sees the positions up to its own, unless one of these is set. */
    size_t window; /* Only the last so many of those. */
    size_t length; /* Exactly so many, whatever its own. */
    size_t first;  /* None before this. */
    size_t layers;
    size_t heads;
    takt_form_id key_form;   /* In q8, a scale for each 32 dimensions of a key. */
    takt_form_id value_form; /* In q8, one scale for a value, kept after the tiles. */
    size_t key_tile_bytes;
    size_t value_tile_bytes;
    size_t values_offset; /* These two count from the start of a head. */
    size_t scales_offset;
    size_t head_bytes;
    size_t page_bytes;
} takt_kv;

/* The layout, with no pages yet. */
static inline takt_kv takt_kv_layout(takt_kv_type type, size_t layers, size_t heads,
                                     size_t head_size) {
    const bool q8 = type == TAKT_KV_Q8;
    takt_kv kv = {
        .layers = layers,
        .heads = heads,
        .key_form = q8 ? TAKT_FORM_Q8 : TAKT_FORM_F16,
        .value_form = q8 ? TAKT_FORM_I8 : TAKT_FORM_F16,
    };
    kv.key_tile_bytes = takt_tile_bytes(&takt_forms[kv.key_form], head_size);
    kv.value_tile_bytes = takt_tile_bytes(&takt_forms[kv.value_form], TAKT_PAGE_TOKENS);
    kv.values_offset = TAKT_PAGE_TOKENS / TAKT_TILE_ROWS * kv.key_tile_bytes;
    kv.scales_offset = kv.values_offset + head_size / TAKT_TILE_ROWS * kv.value_tile_bytes;
    kv.head_bytes = kv.scales_offset + (q8 ? TAKT_PAGE_TOKENS * sizeof(float) : 0);
    kv.page_bytes = layers * heads * kv.head_bytes;
    return kv;
}

static inline size_t takt_kv_offset(const takt_kv *kv, size_t page, size_t layer, size_t head) {
    return page * kv->page_bytes + (layer * kv->heads + head) * kv->head_bytes;
}

static inline uint8_t *takt_kv_head(const takt_kv *kv, uint32_t page, size_t layer, size_t head) {
    return kv->pages + takt_kv_offset(kv, page, layer, head);
}

#endif
