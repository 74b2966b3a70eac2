#include "engine/answer.h"

static bool opens_reasoning(const takt_bpe *bpe, takt_token token) {
    return takt_text_is(takt_bpe_token_text(bpe, token), TAKT_THINK);
}

static bool closes_reasoning(const takt_bpe *bpe, takt_token token) {
    return takt_text_is(takt_bpe_token_text(bpe, token), TAKT_THINK_END);
}

/* Some templates open the reasoning themselves, and some close it too. Only the turn at hand
 * counts, which begins at the last control token. */
static takt_answer_part part_after(const takt_bpe *bpe, const takt_token *prompt, size_t count) {
    while (count-- > 0) {
        if (opens_reasoning(bpe, prompt[count]))
            return TAKT_PART_REASONING;
        if (closes_reasoning(bpe, prompt[count]))
            return TAKT_PART_REPLY;
        if (takt_bpe_is_control(bpe, prompt[count]))
            break;
    }
    return TAKT_PART_OPENING;
}

takt_answer takt_answer_after(const takt_bpe *bpe, const takt_token *prompt, size_t prompt_count,
                              const takt_request_options *options) {
    const takt_chat *chat = options->chat;
    const bool continues = chat && (chat->flags & TAKT_CHAT_CONTINUE);
    const bool is_verbatim =
        options->format == TAKT_FORMAT_REGEX || options->format == TAKT_FORMAT_CHOICES;
    return (takt_answer){
        .bpe = bpe,
        .part =
            options->separate_reasoning ? part_after(bpe, prompt, prompt_count) : TAKT_PART_REPLY,
        .is_verbatim = is_verbatim,
        .drops_first_space = chat && !continues && !is_verbatim && takt_bpe_adds_leading_space(bpe),
        .reply = {options->stop, options->stop_count},
    };
}

static takt_text without_blank_start(takt_text bytes) {
    while (bytes.size > 0 && (*bytes.bytes == ' ' || *bytes.bytes == '\n'))
        bytes = (takt_text){bytes.bytes + 1, bytes.size - 1};
    return bytes;
}

bool takt_is_blank(takt_text bytes) {
    return without_blank_start(bytes).size == 0;
}

static takt_text shown_bytes(takt_answer *answer, takt_token token) {
    if (takt_bpe_is_control(answer->bpe, token) || takt_bpe_ends_turn(answer->bpe, token))
        return takt_text_of("");
    takt_text bytes = takt_bpe_token_text(answer->bpe, token);
    if (answer->drops_first_space && bytes.size > 0 && bytes.bytes[0] == ' ')
        bytes = (takt_text){bytes.bytes + 1, bytes.size - 1};
    answer->drops_first_space = false;

    if (answer->drops_blank_start && answer->is_verbatim && answer->part == TAKT_PART_REPLY) {
        answer->drops_blank_start = false;
        return takt_text_is(bytes, TAKT_BLANK_LINE) ? takt_text_of("") : bytes;
    }
    if (answer->drops_blank_start)
        bytes = without_blank_start(bytes);
    answer->drops_blank_start &= bytes.size == 0;
    return bytes;
}

/* True if the token was a marker that begins another part. */
static bool cross_marker(takt_answer *answer, takt_token token) {
    if (answer->part == TAKT_PART_OPENING && opens_reasoning(answer->bpe, token))
        answer->part = TAKT_PART_REASONING;
    else if (answer->part == TAKT_PART_REASONING && closes_reasoning(answer->bpe, token))
        answer->part = TAKT_PART_REPLY;
    else
        return false;
    answer->drops_blank_start = true;
    return true;
}

static takt_answer_text *text_at_hand(takt_answer *answer) {
    return answer->part == TAKT_PART_REASONING ? &answer->reasoning : &answer->reply;
}

void takt_answer_add(takt_answer *answer, takt_token token, takt_piece *piece) {
    if (cross_marker(answer, token)) {
        piece->is_reasoning = true;
        piece->size = takt_answer_text_flush(&answer->reasoning, piece->text);
    } else {
        const takt_text bytes = shown_bytes(answer, token);
        const bool has_begun = answer->is_verbatim || !takt_is_blank(bytes);
        if (answer->part == TAKT_PART_OPENING && has_begun)
            answer->part = TAKT_PART_REPLY;
        piece->is_reasoning = answer->part == TAKT_PART_REASONING;
        piece->size = takt_answer_text_add(text_at_hand(answer), bytes, piece->text);
    }
    answer->reasoning_tokens += piece->is_reasoning;
}

void takt_answer_end(takt_answer *answer, takt_piece *piece) {
    piece->is_reasoning = answer->part == TAKT_PART_REASONING;
    piece->size = takt_answer_text_flush(text_at_hand(answer), piece->text);
}
