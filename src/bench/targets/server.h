/* Any OpenAI-compatible server, or a task of takt's. */
#ifndef TAKT_BENCH_TARGETS_SERVER_H
#define TAKT_BENCH_TARGETS_SERVER_H

#include <curl/curl.h>
#include <jansson.h>

#include "base/os.h"
#include "bench/targets/target.h"
#include "bench/targets/task.h"

/* All is borrowed, and all but `url` and `is_stopped` may be NULL. */
typedef struct bench_server_options {
    const char *url;
    const char *model; /* By default, the first that the server lists. */
    const char *task;  /* To ask in place of a model. */
    const char *key;
    const char *ca_file;
    json_t *extra; /* Members for every request. A null one removes ours. */
    takt_tokenizer *tokenizer;
    bool (*is_stopped)(void);
} bench_server_options;

/* What the server turned out to do. */
typedef struct bench_server_traits {
    bool is_takt;
    bool counts_tokens;
    bool takes_cache_prompt; /* Otherwise, a prompt is made new by a first line of its own. */
    bool takes_logprobs;
} bench_server_traits;

typedef struct bench_server {
    bench_target target;
    bench_server_options options;
    takt_path root; /* The URL, up to its /v1. */
    CURLM *transfers;
    struct curl_slist *headers;
    json_t *model; /* NULL if a task's server has none. */
    bench_task task;
    json_t *software; /* What it calls itself, or NULL. */
    bench_server_traits traits;
    bool was_starting; /* It was not ready when first asked. */
} bench_server;

takt_status bench_check_url(const char *text, takt_error *error);

/* Close the server either way. That does nothing to one that is zeroed. */
takt_status bench_server_open(bench_server *server, const bench_server_options *options,
                              takt_error *error);
void bench_server_close(bench_server *server);

/* A transfer to a path such as "/models", or NULL. */
CURL *bench_server_transfer(const bench_server *server, const char *path);

/* Finds the model's name and the task, and keeps trying for `wait_ms` while the server is not
 * ready. */
takt_status bench_server_await(bench_server *server, double wait_ms, takt_error *error);
/* Learns the traits from a few short requests, and fails if the server answers none. */
takt_status bench_server_probe(bench_server *server, const bench_manner *manner, takt_error *error);

#endif
