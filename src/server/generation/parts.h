/* A message's content, as a list of texts, pictures and recordings. */
#ifndef TAKT_SERVER_GENERATION_PARTS_H
#define TAKT_SERVER_GENERATION_PARTS_H

#include "server/generation/order.h"

server_read_fn server_read_content;      /* takt_text, from a string or a list of text parts. */
server_read_fn server_read_user_content; /* server_message, whose parts may be of any kind. */

/* Once the media are decoded: gives a message that has parts to the template. Recordings become
 * text. With pictures the content is one of the `members`, and they join the conversation's. */
bool server_write_parts(server_call *call, server_conversation *conversation,
                        const server_message *message, takt_text *content, server_writer *members);

#endif
