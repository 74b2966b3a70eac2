#include "engine/draft/drafters.h"

enum { LONGEST_MATCH = 12, TELLING_MATCH = 3 };

static size_t match_length(const takt_token *tokens, size_t end, size_t earlier_end) {
    size_t length = 0;
    while (length < takt_min(earlier_end, LONGEST_MATCH) &&
           tokens[earlier_end - 1 - length] == tokens[end - 1 - length])
        length++;
    return length;
}

/* The longest match wins, and of those the latest. */
takt_guess takt_guess_from_history(const takt_request *request) {
    const takt_token *tokens = request->sequence.tokens;
    const size_t end = takt_draft_end(request);
    takt_token best = TAKT_NO_TOKEN;
    size_t best_length = 0;
    size_t rival_length = 0; /* Of the longest match that went on otherwise. */
    for (size_t next = end - 1; next > 0; next--) {
        if (tokens[next - 1] != tokens[end - 1])
            continue;
        const size_t length = match_length(tokens, end, next);
        if (tokens[next] != best)
            rival_length = takt_max(rival_length, takt_min(length, best_length));
        if (length > best_length) {
            best = tokens[next];
            best_length = length;
        }
    }
    if (best_length == 0)
        return takt_no_guess;

    const bool is_contested = rival_length >= takt_min(best_length, TELLING_MATCH);
    const float chance = (float)best_length / (float)(best_length + 2);
    return (takt_guess){best, (uint32_t)(2 * (best_length - 1) + is_contested),
                        is_contested ? chance / 2 : chance};
}

_Static_assert(2 * LONGEST_MATCH <= TAKT_GUESS_GRADES, "each length has two grades");
