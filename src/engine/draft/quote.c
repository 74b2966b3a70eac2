/* A value in a format often quotes the prompt. After a quotation mark its first word has no space
 * before it, and so is cut into other tokens, which matching by token cannot see. */
#include "engine/draft/drafters.h"

enum { SEARCHED_TOKENS = 1024 };

static bool starts_with(takt_text text, takt_text start) {
    return text.size >= start.size && memcmp(text.bytes, start.bytes, start.size) == 0;
}

static takt_text without(takt_text text, size_t size) {
    return (takt_text){text.bytes + size, text.size - size};
}

takt_guess takt_guess_quote(const takt_request *request) {
    if (!request->format || takt_draft_end(request) == request->prompt_count)
        return takt_no_guess;
    const takt_format_tokens *vocabulary = request->format->tokens;
    const takt_token *tokens = request->sequence.tokens;
    const takt_text last =
        takt_bpe_token_text(vocabulary->bpe, tokens[takt_draft_end(request) - 1]);
    if (last.size == 0 || strchr(" \",:[]{}", *last.bytes))
        return takt_no_guess;

    const size_t first = request->prompt_count - takt_min(request->prompt_count, SEARCHED_TOKENS);
    for (size_t at = request->prompt_count - 1; at-- > first;) {
        const takt_text word = takt_bpe_token_text(vocabulary->bpe, tokens[at]);
        if (!starts_with(word, takt_text_of(" ")) || !starts_with(without(word, 1), last))
            continue;
        const takt_text rest = without(word, 1 + last.size);
        const uint32_t is_far = request->prompt_count - at > 64;
        if (rest.size > 0)
            return (takt_guess){takt_token_index_longest(vocabulary->index, rest), is_far, 0.6F};
        return (takt_guess){tokens[at + 1], 2 + is_far, 0.4F};
    }
    return takt_no_guess;
}
