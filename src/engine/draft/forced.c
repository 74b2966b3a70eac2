#include "engine/draft/drafters.h"

/* The text is certain, but how the model cuts it into tokens is not. The longest token is the best
 * bet, unless it reaches the end of that text, where the model may run on into what is free. */
takt_guess takt_guess_forced(const takt_request *request) {
    const takt_format_cursor *cursor = &request->draft.cursor;
    char bytes[64];
    const size_t size = cursor->format ? takt_format_forced(cursor, bytes, sizeof bytes) : 0;
    if (size == 0)
        return takt_no_guess;

    const takt_format_tokens *tokens = cursor->format->tokens;
    const takt_token token = takt_token_index_longest(tokens->index, (takt_text){bytes, size});
    if (cursor->phase != TAKT_PHASE_FORMAT)
        return (takt_guess){token, 0, 0.5F};
    if (takt_bpe_token_text(tokens->bpe, token).size == size)
        return (takt_guess){token, 1, 0.7F};
    return (takt_guess){token, 2, 0.9F};
}
