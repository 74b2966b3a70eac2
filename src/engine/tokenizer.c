/* The public face of a model's tokenizer and chat template. */
#include "engine/tokenizer.h"

#include "engine/options.h"
#include "engine/runtime.h"

takt_status takt_tokenizer_open(takt_tokenizer *tokenizer, takt_text tables, takt_arena *arena,
                                takt_budget *scratch_budget, takt_error *error) {
    TAKT_TRY(takt_bpe_open(tables, arena, &tokenizer->bpe, error));
    tokenizer->scratch_budget = scratch_budget;
    takt_mutex_init(&tokenizer->mutex);
    return TAKT_OK;
}

void takt_tokenizer_close(takt_tokenizer *tokenizer) {
    if (!tokenizer->scratch_budget)
        return;
    takt_bpe_close(tokenizer->bpe);
    takt_mutex_destroy(&tokenizer->mutex);
}

static takt_status load_alone(takt_tokenizer *tokenizer, const char *path, takt_error *error) {
    takt_budget *budget = tokenizer->arena.budget;
    takt_source source;
    takt_text tables = {0};
    takt_status status = takt_source_open(&source, path, budget, error);
    if (status == TAKT_OK)
        status = takt_bpe_build(&source, &tokenizer->arena, &tables, error);
    if (status == TAKT_OK)
        status = takt_source_check_unchanged(&source, error);
    takt_source_close(&source);
    TAKT_TRY(status);
    return takt_tokenizer_open(tokenizer, tables, &tokenizer->arena, budget, error);
}

takt_status takt_tokenizer_load(takt_runtime *runtime, const char *path, takt_tokenizer **out,
                                takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    TAKT_REQUIRE(runtime, error);
    TAKT_REQUIRE(path, error);
    takt_arena arena = {.budget = &runtime->budget};
    takt_tokenizer *tokenizer = takt_arena_alloc(&arena, 1, sizeof *tokenizer);
    if (!tokenizer)
        return takt_fail_memory(error, "loading the tokenizer");
    tokenizer->arena = arena;
    tokenizer->runtime = runtime;
    takt_runtime_retain(runtime);

    const takt_status status = load_alone(tokenizer, path, error);
    if (status == TAKT_OK)
        *out = tokenizer;
    else
        takt_tokenizer_free(tokenizer);
    return status;
}

void takt_tokenizer_free(takt_tokenizer *tokenizer) {
    if (!tokenizer || !tokenizer->runtime)
        return;
    takt_runtime *runtime = tokenizer->runtime;
    takt_tokenizer_close(tokenizer);
    takt_arena_release(&tokenizer->arena);
    takt_runtime_free(runtime);
}

static takt_arena begin_call(takt_tokenizer *tokenizer) {
    takt_mutex_lock(&tokenizer->mutex);
    return (takt_arena){.budget = tokenizer->scratch_budget};
}

static takt_status end_call(takt_tokenizer *tokenizer, takt_arena *scratch, takt_status status) {
    takt_arena_release(scratch);
    takt_mutex_unlock(&tokenizer->mutex);
    return status;
}

static takt_status check_output(const takt_tokenizer *tokenizer, const void *items, size_t capacity,
                                size_t *count, takt_error *error) {
    if (!tokenizer || !count || (!items && capacity > 0))
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the tokenizer, or the place for its result, is NULL");
    *count = 0;
    return TAKT_OK;
}

static takt_status encode(const takt_tokenizer *tokenizer, takt_marked_text text, bool add_markers,
                          takt_arena *scratch, takt_token_list list, size_t *count,
                          takt_error *error) {
    TAKT_TRY(takt_bpe_encode(tokenizer->bpe, text, add_markers, scratch, &list, error));
    *count = list.count;
    return TAKT_OK;
}

takt_status takt_tokenize(takt_tokenizer *tokenizer, takt_text text, uint32_t flags,
                          takt_token *tokens, size_t capacity, size_t *count, takt_error *error) {
    TAKT_TRY(check_output(tokenizer, tokens, capacity, count, error));
    if (!text.bytes && text.size > 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the text is NULL but has a size");
    if (flags & ~(uint32_t)(TAKT_TOKENIZE_ADD_MARKERS | TAKT_TOKENIZE_CONTROL_TOKENS))
        return takt_fail(error, TAKT_ERR_ARGUMENT, "unknown tokenizer flags in 0x%x", flags);

    const takt_marked_text marked = {
        .bytes = text.bytes ? text.bytes : "",
        .size = text.size,
        .all_trusted = flags & TAKT_TOKENIZE_CONTROL_TOKENS,
    };
    takt_arena scratch = begin_call(tokenizer);
    const takt_status status = encode(tokenizer, marked, flags & TAKT_TOKENIZE_ADD_MARKERS,
                                      &scratch, (takt_token_list){tokens, capacity}, count, error);
    return end_call(tokenizer, &scratch, status);
}

void takt_chat_init(takt_chat *chat, size_t struct_size) {
    const takt_chat defaults = {.add_generation_prompt = true};
    takt_struct_write(chat, struct_size, &defaults, sizeof defaults);
}

takt_status takt_chat_read(const takt_chat *chat, takt_chat *known, takt_error *error) {
    TAKT_REQUIRE(chat, error);
    takt_chat_init(known, sizeof *known);
    TAKT_TRY(takt_struct_read(known, sizeof *known, chat, "takt_chat", error));
    if (known->flags & ~(uint64_t)TAKT_CHAT_CONTINUE)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the chat has an unknown flag");
    return TAKT_OK;
}

static takt_status render(const takt_tokenizer *tokenizer, const takt_chat *chat,
                          takt_arena *scratch, takt_marked_text *prompt, takt_error *error) {
    takt_chat known;
    TAKT_TRY(takt_chat_read(chat, &known, error));
    const takt_chat_template *chat_template = takt_bpe_chat_template(tokenizer->bpe);
    if (!chat_template)
        return takt_fail(error, TAKT_ERR_TEMPLATE,
                         "the model has no chat template, so it can only continue a raw prompt");
    return takt_chat_template_render(chat_template, &known, scratch, prompt, error);
}

takt_status takt_chat_render(takt_tokenizer *tokenizer, const takt_chat *chat, char *text,
                             size_t capacity, size_t *size, takt_error *error) {
    TAKT_TRY(check_output(tokenizer, text, capacity, size, error));
    takt_arena scratch = begin_call(tokenizer);
    takt_marked_text prompt = {0};
    const takt_status status = render(tokenizer, chat, &scratch, &prompt, error);
    if (status == TAKT_OK) {
        *size = prompt.size;
        if (capacity > 0 && prompt.size > 0)
            memcpy(text, prompt.bytes, takt_min(capacity, prompt.size));
    }
    return end_call(tokenizer, &scratch, status);
}

takt_status takt_chat_tokenize(takt_tokenizer *tokenizer, const takt_chat *chat, takt_token *tokens,
                               size_t capacity, size_t *count, takt_error *error) {
    TAKT_TRY(check_output(tokenizer, tokens, capacity, count, error));
    takt_arena scratch = begin_call(tokenizer);
    takt_marked_text prompt = {0};
    takt_status status = render(tokenizer, chat, &scratch, &prompt, error);
    /* A template writes its own start token. */
    if (status == TAKT_OK)
        status = encode(tokenizer, prompt, false, &scratch, (takt_token_list){tokens, capacity},
                        count, error);
    return end_call(tokenizer, &scratch, status);
}

takt_text takt_token_text(const takt_tokenizer *tokenizer, takt_token token) {
    return tokenizer ? takt_bpe_token_text(tokenizer->bpe, token) : takt_text_of("");
}
