/* What is measured, as the command line describes it: a model in this process, or a server. */
#ifndef TAKT_CLI_BENCH_SUBJECT_H
#define TAKT_CLI_BENCH_SUBJECT_H

#include "bench/targets/engine.h"
#include "bench/targets/server.h"
#include "cli/bench/options.h"

typedef struct cli_subject {
    bench_target *target;
    json_t *description; /* A flat object, for the store. */

    cli_session session;
    bench_engine engine;

    bench_server server;
    json_t *extra;
    takt_tokenizer *tokenizer;
    uint64_t ready_ns; /* When the server first answered. */
} cli_subject;

/* What the engine needs room for. */
typedef struct cli_demand {
    size_t streams;
    size_t queue_requests;
    size_t context_tokens; /* 0 leaves it to the plan. */
    uint32_t draft_depth;  /* The deepest that is asked for, or TAKT_DRAFT_AUTO. */
    size_t bench_bytes;    /* What the benchmark has yet to make resident. */
} cli_demand;

/* Refuses the options that belong to the other kind of subject, and any bad URL. */
takt_status cli_subject_check(const cli_arguments *arguments, takt_error *error);

/* A subject must stay where it is. Close it either way; that does nothing to one that is zeroed. */
takt_status cli_subject_load(cli_subject *subject, const cli_arguments *arguments,
                             const cli_demand *demand, takt_error *error);
takt_status cli_subject_connect(cli_subject *subject, const cli_arguments *arguments,
                                const char *url, const bench_manner *manner, takt_error *error);
void cli_subject_close(cli_subject *subject);

/* Adds the model's hash to the description. */
takt_status cli_subject_hash(cli_subject *subject, const cli_arguments *arguments,
                             takt_error *error);

/* Loads the model again, from the disk if the system will drop it from memory. */
takt_status cli_subject_reload(cli_subject *subject, const cli_arguments *arguments, bool *was_cold,
                               takt_error *error);

/* Any text, made fit for a JSON string. */
json_t *cli_json_text(const char *text);

#endif
