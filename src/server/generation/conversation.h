/* Messages, as /v1/chat/completions and /v1/responses have them, made into a chat. */
#ifndef TAKT_SERVER_GENERATION_CONVERSATION_H
#define TAKT_SERVER_GENERATION_CONVERSATION_H

#include "server/generation/order.h"

server_read_fn server_read_messages; /* server_conversation, from those of chat completions. */
server_read_fn server_read_input;    /* server_conversation, from the input of a response. */

#define SERVER_EFFORT(name)                                                                        \
    {name, server_read_word, SERVER_IN_ORDER(conversation.effort),                                 \
     .words = SERVER_WORDS("none", "minimal", "low", "medium", "high", "xhigh", "max")}

/* Once every field is read, makes the order's chat and points its options at it. With media, it
 * is as server_await_media(). */
bool server_conversation_finish(server_call *call, server_order *order);

#endif
