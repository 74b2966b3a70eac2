#include "remote/client.h"

#include <stdlib.h>
#include <strings.h>

#include "remote/state.h"

enum {
    /* Pages of libcurl and the resolver, and the stacks of their threads. */
    CODE_BYTES = 1536 * 1024,
    TLS_CODE_BYTES = 3072 * 1024,
    /* libcurl's buffers, the reply's headers, and a resolver's thread. */
    TRANSFER_BYTES = 384 * 1024,
    /* The system's certificates, twice while they are renewed. */
    CERTIFICATE_BYTES = 2560 * 1024,
    TLS_CONNECTION_BYTES = 192 * 1024,

    CLOSING_MS = 200,
};

const char *const remote_outcome_names[REMOTE_OUTCOMES] = {
    [REMOTE_ANSWERED] = "answered",   [REMOTE_UNREACHABLE] = "unreachable",
    [REMOTE_TIMED_OUT] = "timed_out", [REMOTE_HTTP_ERROR] = "http_error",
    [REMOTE_REJECTED] = "rejected",   [REMOTE_BAD_REPLY] = "bad_reply",
    [REMOTE_CANCELLED] = "cancelled", [REMOTE_BLOCKED] = "breaker_open",
    [REMOTE_BUSY] = "busy",
};

/* ---- The plan ---- */

static bool has_scheme(const char *url, const char *scheme) {
    return url && strncasecmp(url, scheme, strlen(scheme)) == 0;
}

size_t remote_tls_bytes(const remote_options *options) {
    if (!has_scheme(options->url, "https://"))
        return 0;
    return CERTIFICATE_BYTES + options->calls * (size_t)TLS_CONNECTION_BYTES;
}

size_t remote_planned_bytes(const remote_options *options) {
    if (!options->url)
        return 0;
    const size_t tls_bytes = remote_tls_bytes(options);
    const size_t call_bytes =
        options->request_bytes + REMOTE_MAX_REPLY_BYTES + REMOTE_OUTPUT_BYTES + TRANSFER_BYTES;
    const size_t code_bytes = CODE_BYTES + (tls_bytes > 0 ? TLS_CODE_BYTES : 0);
    return code_bytes + tls_bytes + REMOTE_JSON_BYTES + options->calls * call_bytes;
}

/* ---- Opening and closing ---- */

/* Any query stays at the end, where some services want their version. */
static takt_status find_route(remote_client *client, takt_error *error) {
    const char *base = client->options.url;
    CURLU *url = curl_url();
    char *path = NULL;
    if ((has_scheme(base, "http://") || has_scheme(base, "https://")) &&
        curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_PATH, &path, 0) == CURLUE_OK) {
        const char *slash = takt_ends_with(path, "/") ? "" : "/";
        takt_path route;
        if (takt_path_format(&route, NULL, "%s%schat/completions", path, slash) == TAKT_OK &&
            curl_url_set(url, CURLUPART_PATH, route.text, 0) == CURLUE_OK)
            curl_url_get(url, CURLUPART_URL, &client->url, 0);
    }
    curl_free(path);
    curl_url_cleanup(url);
    /* The URL is not quoted, since it may hold a password. */
    if (!client->url)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "--remote takes an http or https URL, such as https://example.org/v1");
    return TAKT_OK;
}

static takt_status add_header(remote_client *client, const char *line, takt_error *error) {
    struct curl_slist *headers = curl_slist_append(client->headers, line);
    if (!headers)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    client->headers = headers;
    return TAKT_OK;
}

static takt_status make_headers(remote_client *client, takt_error *error) {
    TAKT_TRY(add_header(client, "Content-Type: application/json", error));
    /* libcurl would otherwise wait for leave to send a large body. */
    TAKT_TRY(add_header(client, "Expect:", error));
    const char *key = client->options.key;
    if (!key)
        return TAKT_OK;
    for (size_t i = 0; key[i]; i++)
        if (i == REMOTE_MAX_KEY_BYTES || (unsigned char)key[i] <= ' ')
            return takt_fail(error, TAKT_ERR_ARGUMENT,
                             "the remote key must be one word of at most %d bytes",
                             REMOTE_MAX_KEY_BYTES);
    char line[sizeof "Authorization: Bearer " + REMOTE_MAX_KEY_BYTES];
    snprintf(line, sizeof line, "Authorization: Bearer %s", key);
    return add_header(client, line, error);
}

/* libcurl would find it missing only at the first call. */
static takt_status check_ca_file(const char *path, takt_error *error) {
    takt_file file = {0};
    const takt_status status = path ? takt_file_open(&file, path, error) : TAKT_OK;
    takt_file_close(&file);
    return status;
}

static takt_status make_calls(remote_client *client, takt_error *error) {
    for (size_t i = 0; i < client->options.calls; i++) {
        remote_call *call = &client->calls[i];
        call->client = client;
        call->body = takt_arena_alloc(&client->arena, client->options.request_bytes, 1);
        call->input = takt_arena_alloc(&client->arena, REMOTE_MAX_REPLY_BYTES, 1);
        call->output = takt_arena_alloc(&client->arena, REMOTE_OUTPUT_BYTES, 1);
        if (!call->body || !call->input || !call->output)
            return takt_fail_memory(error, "the remote client");
    }
    return TAKT_OK;
}

takt_status remote_open(const remote_options *options, takt_runtime *runtime, remote_client **out,
                        takt_error *error) {
    *out = NULL;
    if (!options->url)
        return TAKT_OK;
    remote_client *client = calloc(1, sizeof *client + options->calls * sizeof(remote_call));
    if (!client)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    *out = client;
    client->options = *options;
    client->runtime = runtime;
    client->budget.limit_bytes = remote_planned_bytes(options);
    client->arena.budget = &client->budget;
    client->breaker = (remote_breaker){options->failures, options->pause_ms};
    takt_mutex_init(&client->mutex);
    takt_condition_init(&client->stopped);

    if (curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
        client->transfers = curl_multi_init();
    if (!client->transfers)
        return takt_fail(error, TAKT_ERR_SYSTEM, "libcurl did not start");
    curl_multi_setopt(client->transfers, CURLMOPT_MAXCONNECTS, (long)options->calls);
    TAKT_TRY(find_route(client, error));
    TAKT_TRY(make_headers(client, error));
    TAKT_TRY(check_ca_file(options->ca_file, error));
    TAKT_TRY(make_calls(client, error));
    TAKT_TRY(takt_thread_start(&client->thread, remote_run_transfers, client, error));
    client->has_thread = true;
    return TAKT_OK;
}

static bool stop_thread(remote_client *client) {
    const uint64_t deadline_ns = takt_time_after(takt_os_now_ns(), CLOSING_MS);
    takt_mutex_lock(&client->mutex);
    client->runtime = NULL;
    curl_multi_wakeup(client->transfers);
    for (bool in_time = true; in_time && !client->has_stopped;)
        in_time = takt_condition_wait_until(&client->stopped, &client->mutex, deadline_ns);
    const bool has_stopped = client->has_stopped;
    takt_mutex_unlock(&client->mutex);
    if (has_stopped)
        takt_thread_join(client->thread);
    return has_stopped;
}

void remote_close(remote_client *client) {
    /* A thread that is stuck looking up a name keeps the client, and ends with the process. */
    if (!client || (client->has_thread && !stop_thread(client)))
        return;
    curl_multi_cleanup(client->transfers);
    curl_slist_free_all(client->headers);
    curl_free(client->url);
    curl_global_cleanup();
    takt_arena_release(&client->arena);
    takt_condition_destroy(&client->stopped);
    takt_mutex_destroy(&client->mutex);
    free(client);
}

remote_stats remote_get_stats(remote_client *client) {
    takt_mutex_lock(&client->mutex);
    remote_stats stats = {.breaker = client->breaker.state};
    memcpy(stats.outcomes, client->outcomes, sizeof stats.outcomes);
    takt_mutex_unlock(&client->mutex);
    return stats;
}
