#include "cli/tokens.h"

enum {
    /* A token stands for a byte or more, but Unicode normalisation can treble a text. */
    MOST_TOKENS_PER_BYTE = 3,
    MOST_MARKERS = 64,
};

takt_status cli_tokens_open(cli_tokens *tokens, const cli_arguments *arguments, size_t text_bytes,
                            size_t buffer_bytes, takt_error *error) {
    *tokens = (cli_tokens){0};
    const size_t most_tokens = text_bytes * MOST_TOKENS_PER_BYTE + MOST_MARKERS;
    TAKT_TRY(cli_buffer_reserve(&tokens->room, most_tokens * sizeof(takt_token), error));
    tokens->ids = (takt_token *)tokens->room.bytes;

    cli_session *session = &tokens->session;
    TAKT_TRY(cli_session_open(session, arguments, CLI_NEED_TOKENIZER,
                              tokens->room.capacity + buffer_bytes, error));
    return takt_tokenizer_load(session->runtime, session->path.text, &tokens->tokenizer, error);
}

static size_t capacity_of(const cli_tokens *tokens) {
    return tokens->room.capacity / sizeof(takt_token);
}

static takt_status check_count(const cli_tokens *tokens, takt_error *error) {
    if (tokens->count > capacity_of(tokens))
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "the text has %zu tokens, and there is room for %zu", tokens->count,
                         capacity_of(tokens));
    return TAKT_OK;
}

takt_status cli_tokens_of_text(cli_tokens *tokens, takt_text text, uint32_t flags,
                               takt_error *error) {
    TAKT_TRY(takt_tokenize(tokens->tokenizer, text, flags, tokens->ids, capacity_of(tokens),
                           &tokens->count, error));
    return check_count(tokens, error);
}

takt_status cli_tokens_of_chat(cli_tokens *tokens, const takt_chat *chat, takt_error *error) {
    TAKT_TRY(takt_chat_tokenize(tokens->tokenizer, chat, tokens->ids, capacity_of(tokens),
                                &tokens->count, error));
    return check_count(tokens, error);
}

void cli_tokens_unload(cli_tokens *tokens) {
    takt_tokenizer_free(tokens->tokenizer);
    tokens->tokenizer = NULL;
    cli_session_close(&tokens->session);
}

void cli_tokens_free(cli_tokens *tokens) {
    cli_tokens_unload(tokens);
    cli_buffer_free(&tokens->room);
}
