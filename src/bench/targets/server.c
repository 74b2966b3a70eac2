#include "bench/targets/server.h"

#include <stdio.h>
#include <stdlib.h>

#include "bench/targets/reply.h"

enum {
    MOST_OPEN = 256,
    CONNECT_MS = 10000,
    ERROR_BODY_BYTES = 2048,
    MOST_VERDICT_BYTES = 4 * 1024 * 1024,
    MOST_KEY_BYTES = 4096,
};

typedef struct exchange {
    CURL *transfer;
    bool is_streamed;
    bench_reply reply;
    bench_list body; /* A verdict, or the start of an error. */
} exchange;

/* ---- Requests ---- */

/* With `is_marked`, after a line of random letters, which no cache will have seen. */
static json_t *prompt_json(takt_text text, bool is_marked) {
    enum { MARK_LETTERS = 5 };
    char mark[MARK_LETTERS + 2] = "";
    if (is_marked) {
        uint64_t chance = takt_os_random();
        for (size_t i = 0; i < MARK_LETTERS; i++, chance /= 26)
            mark[i] = (char)('a' + chance % 26);
        mark[MARK_LETTERS] = '\n';
    }
    return json_pack("s+%", mark, text.bytes, text.size);
}

static void put_prompt(json_t *body, const bench_call *call, bool is_marked) {
    if (call->manner->is_raw) {
        bench_list prompt = {0};
        if (bench_call_raw_prompt(call, &prompt))
            json_object_set_new(body, "prompt",
                                prompt_json((takt_text){prompt.items, prompt.count}, is_marked));
        free(prompt.items);
        return;
    }
    json_t *messages = json_array();
    for (size_t i = 0; i < call->item->message_count; i++) {
        const takt_message *message = &call->item->messages[i];
        json_t *content = prompt_json(message->content, is_marked && i == 0);
        json_array_append_new(messages,
                              json_pack("{ss so}", "role", message->role, "content", content));
    }
    json_object_set_new(body, "messages", messages);
}

static void put_options(json_t *body, const bench_server *server, const bench_call *call) {
    const bench_manner *manner = call->manner;
    if (!call->may_use_caches && server->traits.takes_cache_prompt)
        json_object_set_new(body, "cache_prompt", json_false());
    if (manner->wants_bits && server->traits.takes_logprobs)
        json_object_set_new(body, "logprobs", manner->is_raw ? json_integer(1) : json_true());
    if (manner->ignore_eos)
        json_object_set_new(body, "ignore_eos", json_true());
    if (manner->no_think)
        json_object_set_new(body, "chat_template_kwargs", json_pack("{sb}", "enable_thinking", 0));
    if (call->draft_depth == TAKT_DRAFT_AUTO)
        json_object_set_new(body, "draft", json_string("auto"));
    else if (call->draft_depth != BENCH_OWN_DRAFT)
        json_object_set_new(body, "draft", json_integer(call->draft_depth));

    const takt_text source = call->item->schema;
    if (source.size > 0)
        json_object_set_new(body, "response_format",
                            json_pack("{ss s{ss so}}", "type", "json_schema", "json_schema", "name",
                                      "answer", "schema",
                                      json_loadb(source.bytes, source.size, JSON_ALLOW_NUL, NULL)));
}

static void put_extra(json_t *body, json_t *extra) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(extra, name, value) {
        if (json_is_null(value))
            json_object_del(body, name);
        else
            json_object_set(body, name, value);
    }
}

static json_t *model_request(const bench_server *server, const bench_call *call) {
    json_t *body = json_pack("{sO sI sf sI sb s{sb}}", "model", server->model, "max_tokens",
                             (json_int_t)bench_call_max_tokens(call), "temperature",
                             (double)call->manner->temperature, "seed", (json_int_t)call->number,
                             "stream", 1, "stream_options", "include_usage", 1);
    const bool is_marked =
        !call->may_use_caches && !server->traits.takes_cache_prompt && !call->manner->wants_bits;
    put_prompt(body, call, is_marked);
    put_options(body, server, call);
    return body;
}

static char *write_body(const bench_server *server, const bench_call *call) {
    const bench_task *task = &server->task;
    json_t *body = task->entry ? bench_task_request(task, call) : model_request(server, call);
    put_extra(body, server->options.extra);
    char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    return text;
}

/* ---- Transfers ---- */

static long code_of(CURL *transfer) {
    long code = 0;
    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

static size_t take_bytes(char *bytes, size_t one, size_t size, void *user) {
    exchange *open = user;
    size *= one;
    const bool is_error = code_of(open->transfer) != 200;
    if (open->is_streamed && !is_error) {
        bench_reply_take(&open->reply, (takt_text){bytes, size}, takt_os_now_ns());
        return open->reply.call->outcome == BENCH_OPEN ? size : 0;
    }
    const size_t most = is_error ? ERROR_BODY_BYTES : MOST_VERDICT_BYTES;
    const size_t kept = takt_min(size, most - open->body.count);
    return bench_list_append(&open->body, bytes, kept, 1, most) ? kept : 0;
}

CURL *bench_server_transfer(const bench_server *server, const char *path) {
    takt_path url;
    if (takt_path_format(&url, NULL, "%s%s", server->root.text, path) != TAKT_OK)
        return NULL;
    CURL *transfer = curl_easy_init();
    curl_easy_setopt(transfer, CURLOPT_URL, url.text);
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, server->headers);
    curl_easy_setopt(transfer, CURLOPT_USERAGENT, "takt/" TAKT_VERSION);
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    /* A proxy from the environment would be measured too. */
    curl_easy_setopt(transfer, CURLOPT_PROXY, "");
    /* Windows would refuse a private authority that publishes no revocation list. */
    curl_easy_setopt(transfer, CURLOPT_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT);
    if (server->options.ca_file)
        curl_easy_setopt(transfer, CURLOPT_CAINFO, server->options.ca_file);
    return transfer;
}

static const char *route_of(const bench_server *server, const bench_call *call) {
    if (server->task.entry)
        return bench_task_route(&server->task);
    return call->manner->is_raw ? "/completions" : "/chat/completions";
}

static bool start(bench_server *server, exchange *open, const char *body) {
    CURL *transfer = bench_server_transfer(server, route_of(server, open->reply.call));
    open->transfer = transfer;
    open->is_streamed = !server->task.entry;
    curl_easy_setopt(transfer, CURLOPT_PRIVATE, open);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, open);
    return curl_easy_setopt(transfer, CURLOPT_COPYPOSTFIELDS, body) == CURLE_OK &&
           curl_multi_add_handle(server->transfers, transfer) == CURLM_OK;
}

static void send_call(bench_target *target, bench_call *call) {
    bench_server *server = (bench_server *)target;
    exchange *open = calloc(1, sizeof *open);
    char *body = write_body(server, call);
    call->handle = open;
    if (open)
        open->reply = (bench_reply){.call = call, .owes_usage = server->traits.counts_tokens};
    if (!open || !body || !start(server, open, body))
        bench_call_fail(call, TAKT_ERR_SYSTEM, "out of memory");
    free(body);
}

static void finish(bench_server *server, exchange *open, CURLcode result) {
    bench_call *call = open->reply.call;
    const long code = code_of(open->transfer);
    if (code != 0 && code != 200)
        bench_reply_refuse(call, code, bench_list_text(&open->body));
    else if (result != CURLE_OK)
        bench_call_fail(call, TAKT_ERR_IO, "%s: %s",
                        code == 0 ? "no reply from the server" : "the stream broke",
                        curl_easy_strerror(result));
    else if (!open->is_streamed)
        bench_task_read_verdict(&server->task, call, bench_list_text(&open->body));
    else
        bench_reply_end(&open->reply, server->options.tokenizer);
    server->traits.is_takt |= open->reply.is_takt;
}

static void receive(bench_target *target, bench_call *calls, uint32_t wait_ms) {
    (void)calls;
    bench_server *server = (bench_server *)target;
    int left = 0;
    curl_multi_poll(server->transfers, NULL, 0, (int)wait_ms, NULL);
    curl_multi_perform(server->transfers, &left);
    for (const CURLMsg *done; (done = curl_multi_info_read(server->transfers, &left));) {
        char *open = NULL;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &open);
        finish(server, (void *)open, done->data.result);
    }
}

static void release(bench_target *target, bench_call *call) {
    exchange *open = call->handle;
    if (!open)
        return;
    curl_multi_remove_handle(((bench_server *)target)->transfers, open->transfer);
    curl_easy_cleanup(open->transfer);
    bench_reply_free(&open->reply);
    free(open->body.items);
    free(open);
    call->handle = NULL;
}

/* ---- Opening ---- */

static bool has_part(CURLU *url, CURLUPart part) {
    char *text = NULL;
    const bool is_there = curl_url_get(url, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return is_there;
}

takt_status bench_check_url(const char *text, takt_error *error) {
    CURLU *url = curl_url();
    const bool is_http = strncmp(text, "http://", 7) == 0 || strncmp(text, "https://", 8) == 0;
    const bool is_valid = is_http && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    const bool has_more = has_part(url, CURLUPART_USER) || has_part(url, CURLUPART_QUERY) ||
                          has_part(url, CURLUPART_FRAGMENT);
    curl_url_cleanup(url);
    /* The URL is stored and printed, so it must hold no secret. */
    if (has_more)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the URL may have no user, password or query; a key goes in --api-key");
    if (!is_valid)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "'%s' is not a URL such as http://127.0.0.1:8080", text);
    return TAKT_OK;
}

static void drop_ending(char *path, const char *ending) {
    if (takt_ends_with(path, ending))
        path[strlen(path) - strlen(ending)] = '\0';
}

/* People paste a server's address, its API's base, or the route itself. */
static takt_status find_root(takt_path *root, const char *url, takt_error *error) {
    TAKT_TRY(bench_check_url(url, error));
    takt_path given;
    TAKT_TRY(takt_path_format(&given, error, "%s", url));
    char *host = given.text + strcspn(given.text, "/") + strlen("//");
    char *path = host + strcspn(host, "/");
    drop_ending(path, "/");
    drop_ending(path, "/chat/completions");
    drop_ending(path, "/completions");
    return takt_path_format(root, error, "%s%s", given.text, *path ? "" : "/v1");
}

static takt_status add_header(bench_server *server, const char *header, takt_error *error) {
    struct curl_slist *headers = curl_slist_append(server->headers, header);
    if (!headers)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    server->headers = headers;
    return TAKT_OK;
}

static takt_status add_key(bench_server *server, const char *key, takt_error *error) {
    if (strlen(key) > MOST_KEY_BYTES || strpbrk(key, "\r\n"))
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the key must be one line of up to %d bytes",
                         MOST_KEY_BYTES);
    char header[MOST_KEY_BYTES + 32];
    snprintf(header, sizeof header, "Authorization: Bearer %s", key);
    return add_header(server, header, error);
}

takt_status bench_server_open(bench_server *server, const bench_server_options *options,
                              takt_error *error) {
    *server = (bench_server){
        .target = {MOST_OPEN, send_call, receive, release},
        .options = *options,
        .transfers = curl_multi_init(),
    };
    if (!server->transfers)
        return takt_fail(error, TAKT_ERR_SYSTEM, "libcurl did not start");
    TAKT_TRY(find_root(&server->root, options->url, error));
    TAKT_TRY(add_header(server, "Content-Type: application/json", error));
    /* libcurl would otherwise ask leave to send a long body, and wait for it. */
    TAKT_TRY(add_header(server, "Expect:", error));
    return options->key ? add_key(server, options->key, error) : TAKT_OK;
}

void bench_server_close(bench_server *server) {
    if (server->transfers)
        curl_multi_cleanup(server->transfers);
    curl_slist_free_all(server->headers);
    json_decref(server->model);
    bench_task_free(&server->task);
    json_decref(server->software);
    *server = (bench_server){0};
}
