/* A conversation in the JSON form that OpenAI's API made common. */
#ifndef TAKT_CLI_MESSAGES_H
#define TAKT_CLI_MESSAGES_H

#include "base/json.h"

typedef struct cli_messages {
    takt_message *items;
    size_t count;
    takt_json json;
    takt_arena arena;
} cli_messages;

/* Reads an array of objects, each with a "role". Free the messages either way. */
takt_status cli_messages_parse(cli_messages *messages, takt_text text, takt_budget *budget,
                               takt_error *error);
void cli_messages_free(cli_messages *messages);

#endif
