/* Replies that are a list of choices: those of completions and of chat completions. */
#ifndef TAKT_SERVER_GENERATION_ENVELOPE_H
#define TAKT_SERVER_GENERATION_ENVELOPE_H

#include "server/generation/reply.h"

typedef struct server_envelope {
    const char *id_prefix;
    const char *object;
    const char *chunk_object;
    /* A choice's own members, each after a comma. It empties the choice's parts. */
    void (*put_choice)(server_generation *generation, server_choice *choice);
} server_envelope;

/* Streams what the choice's parts hold. Its last chunk has the reason and the report. */
void server_put_chunk(server_generation *generation, const server_envelope *envelope,
                      server_choice *choice, bool is_last);
/* The whole body, or the end of the stream. */
void server_put_ending(server_generation *generation, const server_envelope *envelope);
void server_put_fault_chunk(server_generation *generation, const server_fault *fault);

#endif
