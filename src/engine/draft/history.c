/* Finds the last few tokens earlier in the sequence, and guesses what followed them there. */
#include "engine/draft/drafters.h"

enum {
    LONGEST_MATCH = 11,
    TELLING_MATCH = 3,
    /* An edit leaves its source for a word or two, and then takes it up again just beyond. */
    LONGEST_DETOUR = 4,
    RESUMING_TOKENS = 24,
    RESUMING_BONUS = 3,
    DETOUR_GRADE = 2 * LONGEST_MATCH,
};

_Static_assert(DETOUR_GRADE + 2 <= TAKT_GUESS_GRADES, "each length has two grades");

typedef struct match {
    size_t next; /* Where it goes on. */
    size_t length;
    size_t rival_length; /* Of the longest match that goes on otherwise. */
} match;

static size_t match_length(const takt_token *tokens, size_t end, size_t earlier_end) {
    size_t length = 0;
    while (length < takt_min(earlier_end, LONGEST_MATCH) &&
           tokens[earlier_end - 1 - length] == tokens[end - 1 - length])
        length++;
    return length;
}

static bool resumes_copy(const takt_copying *copying, size_t end, size_t next) {
    return copying->source > 0 && end - copying->position < RESUMING_TOKENS &&
           next - copying->source < RESUMING_TOKENS;
}

/* The longest wins, and of those the latest. */
static match find_match(const takt_request *request, size_t end) {
    const takt_token *tokens = request->sequence.tokens;
    match best = {0};
    for (size_t next = end - 1; next > 0; next--) {
        if (tokens[next - 1] != tokens[end - 1])
            continue;
        size_t length = match_length(tokens, end, next);
        if (resumes_copy(&request->draft.copying, end, next))
            length = takt_min(length + RESUMING_BONUS, LONGEST_MATCH);
        if (tokens[next] != tokens[best.next])
            best.rival_length = takt_max(best.rival_length, takt_min(length, best.length));
        if (length > best.length)
            best = (match){next, length, best.rival_length};
    }
    return best;
}

static bool starts_word(const takt_request *request, size_t position) {
    const takt_text text =
        takt_bpe_token_text(request->model->tokenizer.bpe, request->sequence.tokens[position]);
    return text.size > 0 && *text.bytes != '\0' && strchr(" \n,.;:)", *text.bytes);
}

/* The answer has just put a word of its own for the source's, so the source's next word is due. */
static takt_guess guess_after_detour(const takt_request *request, size_t end) {
    const takt_copying *copying = &request->draft.copying;
    const size_t detour = end - copying->position;
    if (copying->source == 0 || detour == 0 || detour > LONGEST_DETOUR)
        return takt_no_guess;
    const size_t last = takt_min(copying->source + 2 * LONGEST_DETOUR, copying->position);
    for (size_t next = copying->source + 1; next < last; next++)
        if (starts_word(request, next))
            return (takt_guess){request->sequence.tokens[next], DETOUR_GRADE + (detour > 1), 0.3F};
    return takt_no_guess;
}

takt_guess takt_guess_from_history(const takt_request *request) {
    const size_t end = takt_draft_end(request);
    const match found = find_match(request, end);
    if (found.length < TELLING_MATCH) {
        const takt_guess resumed = guess_after_detour(request, end);
        if (resumed.token != TAKT_NO_TOKEN || found.length == 0)
            return resumed;
    }
    const bool is_contested = found.rival_length >= takt_min(found.length, TELLING_MATCH);
    const float chance = (float)found.length / (float)(found.length + 2);
    return (takt_guess){request->sequence.tokens[found.next],
                        (uint32_t)(2 * (found.length - 1) + is_contested),
                        is_contested ? chance / 2 : chance};
}

void takt_history_learn(takt_request *request, size_t position) {
    const takt_token *tokens = request->sequence.tokens;
    const match found = find_match(request, position);
    if (found.length > TELLING_MATCH && tokens[found.next] == tokens[position])
        request->draft.copying = (takt_copying){found.next + 1, position + 1};
}
