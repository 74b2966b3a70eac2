/* What the model is shown before a window: the caller's text, and the latest of its own. */
#ifndef TAKT_SPEECH_PROMPT_H
#define TAKT_SPEECH_PROMPT_H

#include "base/memory.h"
#include "speech/markers.h"

typedef struct takt_speech_prompt {
    takt_token *tokens; /* The text, with a place for a marker on either side. */
    size_t capacity;    /* Of the text, as are the counts. */
    size_t count;
    size_t given_count; /* The caller's, which stay. */
} takt_speech_prompt;

void takt_speech_prompt_lay_out(takt_speech_prompt *prompt, size_t context_tokens,
                                takt_layout *layout);

/* Nothing in `text` becomes a marker or a timestamp. */
takt_status takt_speech_prompt_give(takt_speech_prompt *prompt, takt_tokenizer *tokenizer,
                                    const takt_markers *markers, takt_text text, takt_error *error);

/* Appends tokens of the model's, in place of its oldest if need be. */
void takt_speech_prompt_add(takt_speech_prompt *prompt, const takt_token *tokens, size_t count);
/* Drops all of the model's. */
void takt_speech_prompt_forget(takt_speech_prompt *prompt);

/* Sets a request's `tokens`, which are valid until the prompt changes. */
void takt_speech_prompt_show(takt_speech_prompt *prompt, const takt_markers *markers,
                             takt_request_options *options);

#endif
