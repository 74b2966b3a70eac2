/* Parsing and tokenizing a large body takes as long as several steps, so a thread of its own does
 * that and runs the handler, one request at a time. The loop meanwhile goes on with its streams.
 * Tasks have a second reader, so that their texts never wait for a prompt. */
#ifndef TAKT_SERVER_REQUEST_READER_H
#define TAKT_SERVER_REQUEST_READER_H

#include "server/request/body.h"
#include "server/thread.h"

typedef struct server_job server_job;

typedef struct server_reader {
    takt_server *server; /* NULL until it is opened. */
    server_thread thread;
    server_job *jobs; /* Oldest first. */
    uint64_t resumptions;
} server_reader;

/* The most that a request takes while it is read: its text, its JSON and its call's arena. */
size_t server_reader_bytes(const server_options *options);

/* Stop and then close the reader either way. Neither does anything to one that is zeroed. */
takt_status server_reader_open(server_reader *reader, takt_server *server, takt_error *error);
/* Refuses the requests that are still waiting. */
void server_reader_stop(server_reader *reader);
/* Once no exchange is open. */
void server_reader_close(server_reader *reader);

/* Makes the calls that are parked again, since a model has changed. */
void server_reader_resume(server_reader *reader);
/* Some call's media have been decoded. */
void server_reader_wake(server_reader *reader);
size_t server_reader_parked_count(server_reader *reader);

/* The rest is for the loop. */

bool server_reader_add(server_reader *reader, server_call *call, server_body_kind body_kind,
                       server_handler *handler);
/* Sends what the handlers have made. A job that is done counts as the runtime's news. */
void server_reader_collect(server_reader *reader);
/* For an exchange that has a job, and whose client has left. */
void server_reader_abandon(server_exchange *exchange);

#endif
