/* Runs a model's chat template as `transformers` does. */
#ifndef TAKT_TEXT_CHAT_TEMPLATE_H
#define TAKT_TEXT_CHAT_TEMPLATE_H

#include "base/memory.h"
#include "text/marked_text.h"

/* A variable that the model supplies, such as bos_token. Its text is trusted. */
typedef struct takt_template_constant {
    const char *name;
    takt_text text;
} takt_template_constant;

typedef struct takt_chat_template {
    takt_text source;
    const takt_template_constant *constants;
    size_t constant_count;
} takt_chat_template;

/* All memory comes from `arena`. The result lives there, or in the chat's or the constants' own
 * text. Work, nesting and size are bounded. A chat that is malformed gives TAKT_ERR_ARGUMENT. */
takt_status takt_chat_template_render(const takt_chat_template *chat_template,
                                      const takt_chat *chat, takt_arena *arena,
                                      takt_marked_text *prompt, takt_error *error);

#endif
