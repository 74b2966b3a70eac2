#include "text/grammar/builder.h"

#include "text/grammar/node.h"

enum { BYTES_PER_STEP = 16 };

takt_status takt_builder_spend(takt_builder *builder, size_t steps) {
    builder->steps += steps;
    if (builder->steps > TAKT_MAX_GRAMMAR_STEPS)
        return takt_fail_limit(builder, TAKT_MAX_GRAMMAR_STEPS, "steps of compiling");
    return TAKT_OK;
}

static takt_status allow_bytes(takt_builder *builder, const takt_arena *arena, size_t bytes) {
    if (arena == builder->arena) {
        if (arena->held_bytes - builder->arena_bytes_before + bytes > TAKT_MAX_GRAMMAR_BYTES)
            return takt_fail_limit(builder, TAKT_MAX_GRAMMAR_BYTES, "bytes in a grammar");
    } else {
        const size_t held_bytes = builder->scratch.held_bytes + builder->workspace.held_bytes;
        if (held_bytes + bytes > TAKT_MAX_GRAMMAR_SCRATCH_BYTES)
            return takt_fail_limit(builder, TAKT_MAX_GRAMMAR_SCRATCH_BYTES, "bytes for compiling");
    }
    return takt_builder_spend(builder, 1 + bytes / BYTES_PER_STEP);
}

void *takt_builder_alloc(takt_builder *builder, takt_arena *arena, size_t count, size_t item_size) {
    /* Every count is bounded by a limit far below 2^32, so the product cannot overflow. */
    if (allow_bytes(builder, arena, count * item_size) != TAKT_OK)
        return NULL;
    void *room = takt_arena_alloc(arena, count, item_size);
    if (!room)
        (void)takt_fail_memory(builder->error, "compiling the grammar");
    return room;
}

takt_status takt_builder_keep_text(takt_builder *builder, takt_text *text) {
    char *bytes;
    TAKT_NEW_KEPT(builder, bytes, text->size);
    if (text->size > 0)
        memcpy(bytes, text->bytes, text->size);
    text->bytes = bytes;
    return TAKT_OK;
}

takt_status takt_builder_add(takt_builder *builder, const takt_node *node, takt_node **out) {
    if (builder->node_count == TAKT_MAX_GRAMMAR_NODES)
        return takt_fail_limit(builder, TAKT_MAX_GRAMMAR_NODES, "nodes in a grammar");
    takt_node *added;
    TAKT_NEW_KEPT(builder, added, 1);
    *added = *node;
    added->id = (uint16_t)builder->node_count;
    builder->nodes[builder->node_count++] = added;
    *out = added;
    return TAKT_OK;
}
