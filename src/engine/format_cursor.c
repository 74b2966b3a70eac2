#include "engine/format.h"

void takt_format_begin(takt_format_cursor *cursor, const takt_compiled_format *format,
                       takt_answer_part part) {
    static const takt_format_phase phases[] = {
        [TAKT_PART_OPENING] = TAKT_PHASE_MAY_THINK,
        [TAKT_PART_REASONING] = TAKT_PHASE_THINKING,
        [TAKT_PART_REPLY] = TAKT_PHASE_FORMAT,
    };
    cursor->format = format;
    if (!format)
        return;
    cursor->phase = format->tokens->think_end == TAKT_NO_TOKEN ? TAKT_PHASE_FORMAT : phases[part];
    takt_grammar_begin(format->grammar, &cursor->state);
}

/* The one token outside the format that may come next, or TAKT_NO_TOKEN. */
static takt_token detour(const takt_format_cursor *cursor) {
    if (cursor->phase == TAKT_PHASE_MAY_THINK)
        return cursor->format->tokens->think;
    if (cursor->phase == TAKT_PHASE_HAS_THOUGHT)
        return cursor->format->tokens->blank_line;
    return TAKT_NO_TOKEN;
}

bool takt_format_advance(takt_format_cursor *cursor, takt_token token) {
    if (!cursor->format)
        return true;
    const takt_format_tokens *tokens = cursor->format->tokens;
    takt_grammar *grammar = cursor->format->grammar;
    if (cursor->phase == TAKT_PHASE_THINKING) {
        if (token == tokens->think_end)
            cursor->phase = TAKT_PHASE_HAS_THOUGHT;
        return !takt_bpe_ends_turn(tokens->bpe, token);
    }
    if (token == detour(cursor)) {
        cursor->phase = token == tokens->think ? TAKT_PHASE_THINKING : TAKT_PHASE_FORMAT;
        return true;
    }
    if (takt_bpe_ends_turn(tokens->bpe, token))
        return takt_grammar_may_end(grammar, &cursor->state);

    const takt_text text = takt_bpe_token_text(tokens->bpe, token);
    if (takt_bpe_is_control(tokens->bpe, token) || text.size == 0 ||
        !takt_grammar_accept(grammar, &cursor->state, text))
        return false;
    /* As the answer has it, space before any thinking is not yet the reply. */
    const bool is_still_opening = cursor->phase == TAKT_PHASE_MAY_THINK &&
                                  cursor->format->format == TAKT_FORMAT_CALLS &&
                                  takt_is_blank(text);
    if (!is_still_opening)
        cursor->phase = TAKT_PHASE_FORMAT;
    return true;
}

bool takt_format_is_complete(const takt_format_cursor *cursor) {
    return cursor->format && cursor->phase == TAKT_PHASE_FORMAT &&
           takt_grammar_must_end(cursor->format->grammar, &cursor->state);
}

static void set_bit(uint64_t *mask, takt_token token, bool is_set) {
    const uint64_t bit = UINT64_C(1) << token % 64;
    mask[token / 64] = is_set ? mask[token / 64] | bit : mask[token / 64] & ~bit;
}

void takt_format_mask(const takt_format_cursor *cursor, size_t vocabulary, uint64_t *mask) {
    const takt_format_tokens *tokens = cursor->format->tokens;
    takt_grammar *grammar = cursor->format->grammar;
    const bool is_thinking = cursor->phase == TAKT_PHASE_THINKING;
    memset(mask, is_thinking ? 0xFF : 0, takt_mask_words(vocabulary) * sizeof *mask);
    if (!is_thinking)
        takt_grammar_mask(grammar, &cursor->state, tokens->index, mask);
    if (detour(cursor) != TAKT_NO_TOKEN)
        set_bit(mask, detour(cursor), true);

    const bool may_end = !is_thinking && takt_grammar_may_end(grammar, &cursor->state);
    for (size_t i = 0; i < tokens->end_count; i++)
        set_bit(mask, tokens->ends[i], may_end);
}

size_t takt_format_forced(const takt_format_cursor *cursor, char *bytes, size_t capacity) {
    if (cursor->phase == TAKT_PHASE_THINKING)
        return 0;
    return takt_grammar_forced(cursor->format->grammar, &cursor->state, bytes, capacity);
}
