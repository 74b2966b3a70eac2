#include "remote/answer.h"

#include <math.h>

#include "base/json.h"

/* Offsets into what the tokens spell. */
typedef struct span {
    size_t start;
    size_t end;
} span;

/* Writes a token's bytes, if `out` is not NULL, and counts them. Only "bytes" is exact for a part
 * of a character, but it may be null. */
static size_t spell_token(const json_t *token, char *out) {
    const json_t *bytes = json_object_get(token, "bytes");
    const takt_text text = takt_json_member_text(token, "token");
    const bool is_exact = json_is_array(bytes);
    const size_t size = is_exact ? json_array_size(bytes) : text.size;
    for (size_t i = 0; out && i < size; i++)
        out[i] = (char)(is_exact ? json_integer_value(json_array_get(bytes, i)) : text.bytes[i]);
    return size;
}

/* Reasoning may come before the content, and the end of the turn after it. */
static bool find_content(const json_t *tokens, takt_text content, takt_arena *arena,
                         size_t *offset) {
    size_t size = 0;
    for (size_t i = 0; i < json_array_size(tokens); i++)
        size += spell_token(json_array_get(tokens, i), NULL);
    char *spelled = size >= content.size ? takt_arena_alloc(arena, size, 1) : NULL;
    if (!spelled)
        return false;
    for (size_t i = 0, at = 0; i < json_array_size(tokens); i++)
        at += spell_token(json_array_get(tokens, i), spelled + at);
    for (size_t end = size; end >= content.size; end--) {
        *offset = end - content.size;
        if (memcmp(spelled + *offset, content.bytes, content.size) == 0)
            return true;
    }
    return false;
}

/* Of {"label": "Leak"}, the label and the quote that tells it from a longer one. The rest is
 * layout, on which a model's doubts mean nothing. */
static span span_of_label(takt_text content) {
    span label = {0, content.size};
    while (label.start < label.end && content.bytes[label.start] != ':')
        label.start++;
    while (label.start < label.end && content.bytes[label.start] != '"')
        label.start++;
    label.start++;
    while (label.end > label.start && content.bytes[label.end - 1] != '"')
        label.end--;
    return label;
}

/* As the model rung has it: a label's probability, or that of the fields' least likely token. */
static float confidence_of(const json_t *tokens, takt_text content, bool is_label,
                           takt_arena *arena) {
    size_t offset = 0;
    if (!find_content(tokens, content, arena, &offset))
        return NAN;
    const span judged = is_label ? span_of_label(content) : (span){0, content.size};
    double logprob = 0;
    for (size_t i = 0, end = 0; i < json_array_size(tokens) && end < offset + judged.end; i++) {
        const json_t *token = json_array_get(tokens, i);
        const json_t *number = json_object_get(token, "logprob");
        end += spell_token(token, NULL);
        if (end <= offset + judged.start)
            continue;
        if (!json_is_number(number))
            return NAN;
        const double own = fmin(json_number_value(number), 0);
        logprob = is_label ? logprob + own : fmin(logprob, own);
    }
    return (float)exp(logprob);
}

static takt_text label_in(takt_text content, takt_arena *arena) {
    takt_json json;
    takt_json_parse(&json, content, "the answer", arena->budget, NULL);
    takt_text label = takt_json_member_text(json.root, "label");
    label.bytes = label.size > 0 ? takt_arena_copy(arena, label) : NULL;
    takt_json_free(&json);
    return label;
}

bool remote_find_answer(const json_t *completion, bool is_label, takt_arena *arena,
                        remote_answer *answer) {
    const json_t *choice = json_array_get(json_object_get(completion, "choices"), 0);
    const json_t *tokens = json_object_get(json_object_get(choice, "logprobs"), "content");
    const json_t *message = json_object_get(choice, "message");
    const takt_text content = takt_json_member_text(message, "content");
    if (content.size == 0)
        return false;
    answer->text = is_label ? label_in(content, arena) : content;
    if (!answer->text.bytes)
        return false;
    answer->confidence = confidence_of(tokens, content, is_label, arena);
    return true;
}
