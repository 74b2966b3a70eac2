/* Finds out what a server is and what it honours, before anything is measured. */
#include <math.h>
#include <stdlib.h>

#include "bench/probes.h"
#include "bench/targets/server.h"

enum { RETRY_MS = 20, LISTING_MS = 10000, MOST_LISTING_BYTES = 1024 * 1024, POLL_MS = 100 };

static takt_status fail_stopped(takt_error *error) {
    return takt_fail(error, TAKT_ERR_CANCELLED, "interrupted");
}

/* ---- The lists of models and tasks ---- */

typedef struct listing {
    CURLcode result;
    long code;
    char failure[CURL_ERROR_SIZE];
    bench_list body;
} listing;

static size_t take_bytes(char *bytes, size_t one, size_t size, void *body) {
    return bench_list_append(body, bytes, one * size, 1, MOST_LISTING_BYTES) ? one * size : 0;
}

/* libcurl calls this at least once a second, and gives up if it is not 0. */
static int on_tick(void *user, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                   curl_off_t up) {
    (void)down_total;
    (void)down;
    (void)up_total;
    (void)up;
    const bench_server *server = user;
    return server->options.is_stopped();
}

static void keep_software(bench_server *server, CURL *transfer) {
    struct curl_header *header = NULL;
    json_decref(server->software);
    server->software = NULL;
    if (curl_easy_header(transfer, "Server", 0, CURLH_HEADER, -1, &header) == CURLHE_OK)
        server->software = json_string(header->value);
}

static void ask_for(bench_server *server, const char *path, listing *reply) {
    reply->body.count = 0;
    reply->code = 0;
    CURL *transfer = bench_server_transfer(server, path);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT_MS, (long)LISTING_MS);
    curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, reply->failure);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, &reply->body);
    curl_easy_setopt(transfer, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(transfer, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(transfer, CURLOPT_XFERINFODATA, server);
    reply->result = curl_easy_perform(transfer);
    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &reply->code);
    keep_software(server, transfer);
    curl_easy_cleanup(transfer);
}

static takt_status choose_model(bench_server *server, const listing *reply, takt_error *error) {
    json_t *models = json_loadb(reply->body.items, reply->body.count, 0, NULL);
    const json_t *first = json_array_get(json_object_get(models, "data"), 0);
    const char *name = server->options.model;
    server->model = json_string(name ? name : json_string_value(json_object_get(first, "id")));
    if (!server->software)
        server->software = json_string(json_string_value(json_object_get(first, "owned_by")));
    json_decref(models);
    if (!server->model && !server->options.task)
        return takt_fail(error, TAKT_ERR_IO,
                         "%s/models lists no model (HTTP %ld); check the URL, or name the model",
                         server->root.text, reply->code);
    return TAKT_OK;
}

static takt_status check_listing(const bench_server *server, const listing *reply,
                                 takt_error *error) {
    const char *url = server->options.url;
    if (server->options.is_stopped())
        return fail_stopped(error);
    if (reply->result != CURLE_OK)
        return takt_fail(error, TAKT_ERR_IO, "cannot reach %s: %s", url,
                         *reply->failure ? reply->failure : curl_easy_strerror(reply->result));
    if (reply->code == 503)
        return takt_fail(error, TAKT_ERR_IO, "%s is not ready (HTTP 503); --wait gives it time",
                         url);
    if (reply->code == 401 || reply->code == 403)
        return takt_fail(error, TAKT_ERR_IO, "%s refused %s (HTTP %ld); see --api-key", url,
                         server->options.key ? "the key" : "a client with no key", reply->code);
    return TAKT_OK;
}

static takt_status read_listings(bench_server *server, listing *reply, takt_error *error) {
    const bench_server_options *options = &server->options;
    TAKT_TRY(check_listing(server, reply, error));
    TAKT_TRY(choose_model(server, reply, error));
    if (!options->task)
        return TAKT_OK;
    ask_for(server, "/tasks", reply);
    TAKT_TRY(check_listing(server, reply, error));
    return bench_task_find(&server->task, options->task, bench_list_text(&reply->body),
                           options->url, error);
}

takt_status bench_server_await(bench_server *server, double wait_ms, takt_error *error) {
    const uint64_t start_ns = takt_os_now_ns();
    listing reply = {0};
    while (!server->options.is_stopped()) {
        ask_for(server, "/models", &reply);
        const bool is_ready = reply.result == CURLE_OK && reply.code != 503;
        if (is_ready || takt_milliseconds(takt_os_now_ns() - start_ns) >= wait_ms)
            break;
        server->was_starting = true;
        bench_sleep_until(takt_time_after(takt_os_now_ns(), RETRY_MS));
    }
    const takt_status status = read_listings(server, &reply, error);
    free(reply.body.items);
    return status;
}

/* ---- Trial requests ---- */

/* Long enough for a cache that keeps whole blocks to keep some of it. */
static const char probe_text[] =
    "takt bench probe. A pump moves cooling water from a tank to a press, and a sensor reports the "
    "pressure at its outlet once a second. Say in one short sentence what a slow fall in that "
    "pressure could mean.";

typedef struct probe_result {
    takt_error error;
    double cached_tokens;
    bool has_usage;
} probe_result;

static void see_through(bench_server *server, bench_call *call) {
    bench_target *target = &server->target;
    const uint64_t deadline_ns = takt_os_now_ns() + call->manner->timeout_ns;
    target->send(target, call);
    while (call->outcome == BENCH_OPEN) {
        target->receive(target, call, POLL_MS);
        if (server->options.is_stopped())
            bench_call_fail(call, TAKT_ERR_CANCELLED, "interrupted");
        if (takt_os_now_ns() > deadline_ns)
            bench_call_fail(call, TAKT_ERR_TIMEOUT, "no whole reply came within --timeout");
    }
    target->release(target, call);
}

static probe_result try_request(bench_server *server, bench_manner manner, bool may_use_caches) {
    const takt_message message = {"user", takt_text_of(probe_text)};
    const bench_item item = {.messages = &message, .message_count = 1};
    manner.max_tokens = 2;
    bench_call *call = bench_call_create(&manner, &item, 0);
    if (!call)
        return (probe_result){{TAKT_ERR_SYSTEM, "out of memory"}, NAN};
    call->may_use_caches = may_use_caches;

    /* With no tokenizer, a count of tokens can only be the server's. */
    takt_tokenizer *tokenizer = server->options.tokenizer;
    server->options.tokenizer = NULL;
    see_through(server, call);
    server->options.tokenizer = tokenizer;
    const probe_result result = {call->error, call->usage.cached_tokens,
                                 !isnan(call->usage.output_tokens)};
    bench_call_free(call);
    return result;
}

takt_status bench_server_probe(bench_server *server, const bench_manner *manner,
                               takt_error *error) {
    bench_server_traits *traits = &server->traits;
    const probe_result first = try_request(server, *manner, true);
    if (first.error.status != TAKT_OK && !server->options.is_stopped())
        return takt_fail(error, TAKT_ERR_IO, "%s failed a first request: %s", server->options.url,
                         first.error.message);
    traits->counts_tokens = first.has_usage;

    /* Many servers ignore members that they do not know, so it has to turn a hit into a miss. */
    traits->takes_cache_prompt = try_request(server, *manner, true).cached_tokens > 0;
    if (traits->takes_cache_prompt)
        traits->takes_cache_prompt = try_request(server, *manner, false).cached_tokens == 0;

    traits->takes_logprobs = manner->wants_bits;
    if (traits->takes_logprobs)
        traits->takes_logprobs = try_request(server, *manner, true).error.status == TAKT_OK;
    return server->options.is_stopped() ? fail_stopped(error) : TAKT_OK;
}
