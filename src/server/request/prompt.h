/* What a client gives a model as a text, or as token ids. */
#ifndef TAKT_SERVER_REQUEST_PROMPT_H
#define TAKT_SERVER_REQUEST_PROMPT_H

#include "server/request/call.h"

typedef struct server_prompt {
    takt_text text; /* If the client sent tokens, no bytes until an echo spells them. */
    takt_token *tokens;
    size_t token_count;
    bool came_as_tokens;
} server_prompt;

/* Reads a list of the ids that the call's model has. */
bool server_read_token_ids(server_call *call, json_t *list, server_prompt *prompt);

/* Gives the prompt the tokens of `chat`, or with NULL those of its own text and `flags`. A fault
 * names the field that is being read. */
bool server_tokenize(server_call *call, const takt_chat *chat, uint32_t flags,
                     server_prompt *prompt);

#endif
