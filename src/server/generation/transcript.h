/* A conversation as the client sent it, written out as the messages that the template is given. */
#ifndef TAKT_SERVER_GENERATION_TRANSCRIPT_H
#define TAKT_SERVER_GENERATION_TRANSCRIPT_H

#include "server/generation/order.h"

/* Fills the conversation's `lines`. */
bool server_transcribe(server_call *call, server_order *order);

/* The template's variable `tools`, as a member of an object. */
void server_put_tools_variable(server_writer *out, const server_tools *tools);

#endif
