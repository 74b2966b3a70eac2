#ifndef TAKT_SERVER_ROUTES_TOKENIZE_H
#define TAKT_SERVER_ROUTES_TOKENIZE_H

#include "server/generation/order.h"

/* Gives the prompt the tokens of `chat`, or with NULL those of its own text and `flags`. A fault
 * names the field that is being read. */
bool server_tokenize(server_call *call, const takt_chat *chat, uint32_t flags,
                     server_prompt *prompt);

#endif
