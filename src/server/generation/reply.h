/* What the dialects' replies have in common. */
#ifndef TAKT_SERVER_GENERATION_REPLY_H
#define TAKT_SERVER_GENERATION_REPLY_H

#include "server/generation/generation.h"

/* The member "usage", after a comma. The dialects have their own words for the two kinds of token,
 * and may add members to the input's details, each after a comma. */
void server_put_usage(server_generation *generation, const char *input, const char *output,
                      const char *input_details);

bool server_is_cut_short(const server_choice *choice);

void server_put_call_id(server_writer *out, const server_generation *generation,
                        const server_choice *choice, uint32_t index);

takt_text server_token_text(const server_generation *generation, takt_token token);
/* Adds the event's token to a list, as chat completions and responses have their logprobs. */
void server_put_logprob(server_writer *list, const server_generation *generation,
                        const takt_event *event);

/* The member "takt", after a comma: of one choice, or with NULL of them all. */
void server_put_report(server_generation *generation, const server_choice *choice);
/* Members for the log, each after a comma. */
void server_note_outcome(server_writer *notes, const server_generation *generation);

#endif
