#include "speech/prompt.h"

#include "base/utf8.h"
#include "speech/bounds.h"

void takt_speech_prompt_lay_out(takt_speech_prompt *prompt, size_t context_tokens,
                                takt_layout *layout) {
    /* As in training: with its marker, it leaves half of the context for the answer. */
    prompt->capacity = takt_max(context_tokens / 2, 1) - 1;
    prompt->tokens = takt_layout_take(layout, prompt->capacity + 2, sizeof(takt_token));
}

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static takt_text trimmed(takt_text text) {
    while (text.size > 0 && is_space(text.bytes[0]))
        text = (takt_text){text.bytes + 1, text.size - 1};
    while (text.size > 0 && is_space(text.bytes[text.size - 1]))
        text.size--;
    return text;
}

/* To the tokenizer a timestamp is no control token, so the text goes to it in pieces that part
 * every "<|". The count goes on past the capacity. */
static takt_status tokenize(takt_speech_prompt *prompt, takt_tokenizer *tokenizer, takt_text text,
                            takt_error *error) {
    for (size_t start = 0, end = 1; end <= text.size; end++) {
        if (end < text.size && memcmp(text.bytes + end - 1, "<|", 2) != 0)
            continue;
        const size_t held = takt_min(prompt->count, prompt->capacity);
        size_t count = 0;
        TAKT_TRY(takt_tokenize(tokenizer, (takt_text){text.bytes + start, end - start}, 0,
                               prompt->tokens + 1 + held, prompt->capacity - held, &count, error));
        prompt->count += count;
        start = end;
    }
    return TAKT_OK;
}

takt_status takt_speech_prompt_give(takt_speech_prompt *prompt, takt_tokenizer *tokenizer,
                                    const takt_markers *markers, takt_text text,
                                    takt_error *error) {
    if (!text.bytes && text.size > 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the prompt is NULL but has a size");
    if (text.size > TAKT_MAX_SPEECH_PROMPT_BYTES)
        return takt_fail(error, TAKT_ERR_LIMIT, "the prompt has %zu bytes, and the limit is %d",
                         text.size, TAKT_MAX_SPEECH_PROMPT_BYTES);
    if (takt_utf8_valid_bytes(text) < text.size)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the prompt is not UTF-8");
    text = trimmed(text);
    if (text.size == 0)
        return TAKT_OK;

    /* The model's own text always starts with a space. */
    char spaced[TAKT_MAX_SPEECH_PROMPT_BYTES + 1] = " ";
    memcpy(spaced + 1, text.bytes, text.size);
    TAKT_TRY(tokenize(prompt, tokenizer, (takt_text){spaced, text.size + 1}, error));
    if (prompt->count > prompt->capacity)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the prompt has %zu tokens, and the model takes at most %zu",
                         prompt->count, prompt->capacity);
    for (size_t i = 1; i <= prompt->count; i++)
        if (prompt->tokens[i] >= markers->end)
            return takt_fail(error, TAKT_ERR_ARGUMENT,
                             "the prompt spells token %d, which the model does not take as text",
                             prompt->tokens[i]);
    prompt->given_count = prompt->count;
    return TAKT_OK;
}

void takt_speech_prompt_add(takt_speech_prompt *prompt, const takt_token *tokens, size_t count) {
    takt_token *own = prompt->tokens + 1 + prompt->given_count;
    const size_t own_count = prompt->count - prompt->given_count;
    const size_t room = prompt->capacity - prompt->given_count;
    const size_t added = takt_min(count, room);
    const size_t kept = takt_min(own_count, room - added);
    memmove(own, own + own_count - kept, kept * sizeof *own);
    memcpy(own + kept, tokens + count - added, added * sizeof *own);
    prompt->count = prompt->given_count + kept + added;
}

void takt_speech_prompt_forget(takt_speech_prompt *prompt) {
    prompt->count = prompt->given_count;
}

void takt_speech_prompt_show(takt_speech_prompt *prompt, const takt_markers *markers,
                             takt_request_options *options) {
    prompt->tokens[0] = markers->earlier_text;
    prompt->tokens[1 + prompt->count] = markers->start;
    options->tokens = prompt->count > 0 ? prompt->tokens : prompt->tokens + 1;
    options->token_count = prompt->count > 0 ? prompt->count + 2 : 1;
}
