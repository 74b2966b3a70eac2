#include "engine/format.h"

/* Formats that no request holds are kept up to this number, for as long as there is room. */
enum { MOST_IDLE_FORMATS = 16 };

static takt_token token_spelled(const takt_format_tokens *tokens, const char *spelling) {
    const takt_token token = takt_token_index_longest(tokens->index, takt_text_of(spelling));
    return takt_text_is(takt_bpe_token_text(tokens->bpe, token), spelling) ? token : TAKT_NO_TOKEN;
}

/* Left until the first format, so that a load without any stays quick. */
static takt_status index_tokens(takt_format_cache *cache, takt_error *error) {
    takt_format_tokens *tokens = &cache->tokens;
    cache->arena.budget = cache->budget;
    const takt_status status =
        takt_token_index_build(tokens->bpe, &cache->arena, &tokens->index, error);
    if (status != TAKT_OK) {
        tokens->index = NULL;
        takt_arena_release(&cache->arena);
        return status;
    }
    tokens->end_count = takt_bpe_end_tokens(tokens->bpe, tokens->ends);
    tokens->think = token_spelled(tokens, TAKT_THINK);
    tokens->think_end = token_spelled(tokens, TAKT_THINK_END);
    tokens->blank_line = token_spelled(tokens, TAKT_BLANK_LINE);
    return TAKT_OK;
}

static void drop_idle(takt_format_cache *cache, size_t most_kept) {
    for (takt_compiled_format **link = &cache->newest; *link;) {
        takt_compiled_format *format = *link;
        const bool is_idle = atomic_load(&format->holders) == 0;
        if (is_idle && most_kept == 0) {
            *link = format->older;
            takt_arena_release(&format->arena);
        } else {
            most_kept -= is_idle;
            link = &format->older;
        }
    }
}

/* Takes it out of the list. NULL if it is not there. */
static takt_compiled_format *take_out(takt_format_cache *cache, takt_format kind,
                                      takt_text source) {
    for (takt_compiled_format **link = &cache->newest; *link; link = &(*link)->older) {
        takt_compiled_format *format = *link;
        if (format->format == kind && takt_text_equal(format->source, source)) {
            *link = format->older;
            return format;
        }
    }
    return NULL;
}

static takt_status compile(takt_format_cache *cache, takt_format kind, takt_text source,
                           takt_compiled_format **out, takt_error *error) {
    takt_arena arena = {.budget = cache->budget};
    takt_grammar *grammar = NULL;
    takt_status status = takt_grammar_compile(kind, source, &arena, &grammar, error);
    const char *copy = status == TAKT_OK ? takt_arena_copy(&arena, source) : NULL;
    *out = copy ? takt_arena_alloc(&arena, 1, sizeof **out) : NULL;
    if (!*out) {
        if (status == TAKT_OK)
            status = takt_fail_memory(error, "keeping the format");
        takt_arena_release(&arena);
        return status;
    }
    **out = (takt_compiled_format){kind, {copy, source.size}, grammar, &cache->tokens, 0, arena};
    return TAKT_OK;
}

static takt_status add(takt_format_cache *cache, takt_format kind, takt_text source,
                       takt_compiled_format **out, takt_error *error) {
    if (!cache->tokens.index)
        TAKT_TRY(index_tokens(cache, error));
    drop_idle(cache, MOST_IDLE_FORMATS - 1);
    const takt_status status = compile(cache, kind, source, out, error);
    if (status != TAKT_ERR_BUDGET)
        return status;
    drop_idle(cache, 0);
    return compile(cache, kind, source, out, error);
}

takt_status takt_format_hold(takt_format_cache *cache, takt_format format, takt_text source,
                             takt_compiled_format **out, takt_error *error) {
    *out = take_out(cache, format, source);
    const takt_status status = *out ? TAKT_OK : add(cache, format, source, out, error);
    if (status == TAKT_ERR_BUDGET && cache->newest)
        return takt_fail(error, TAKT_ERR_BUSY,
                         "the formats of running requests leave too little memory for this one");
    if (status == TAKT_ERR_BUDGET)
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "the format needs more than the %zu KiB that are left for formats",
                         takt_budget_free(cache->budget) / TAKT_KIB);
    TAKT_TRY(status);
    (*out)->older = cache->newest;
    cache->newest = *out;
    atomic_fetch_add(&(*out)->holders, 1);
    return TAKT_OK;
}

void takt_format_cache_close(takt_format_cache *cache) {
    drop_idle(cache, 0);
    takt_arena_release(&cache->arena);
}
