/* Tokenizing a text of any length, with a tokenizer that is loaded without its model. */
#ifndef TAKT_CLI_TOKENS_H
#define TAKT_CLI_TOKENS_H

#include "cli/session.h"

typedef struct cli_tokens {
    cli_session session;
    takt_tokenizer *tokenizer;
    cli_buffer room;
    takt_token *ids; /* In `room`. */
    size_t count;
} cli_tokens;

/* Loads the tokenizer, with room for the tokens of `text_bytes` of text and for `buffer_bytes` of
 * the command's own. Free the tokens either way. */
takt_status cli_tokens_open(cli_tokens *tokens, const cli_arguments *arguments, size_t text_bytes,
                            size_t buffer_bytes, takt_error *error);
takt_status cli_tokens_of_text(cli_tokens *tokens, takt_text text, uint32_t flags,
                               takt_error *error);
takt_status cli_tokens_of_chat(cli_tokens *tokens, const takt_chat *chat, takt_error *error);

/* Gives back the tokenizer's memory, and keeps the ids. */
void cli_tokens_unload(cli_tokens *tokens);
void cli_tokens_free(cli_tokens *tokens);

#endif
