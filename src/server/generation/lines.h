/* A conversation as the client sent it, written out as the messages that the template is given. */
#ifndef TAKT_SERVER_GENERATION_LINES_H
#define TAKT_SERVER_GENERATION_LINES_H

#include "server/generation/order.h"

/* Fills the conversation's `lines`. */
bool server_write_lines(server_call *call, server_order *order);

#endif
