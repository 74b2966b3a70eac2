/* Requests to a real server, in this process and on a loopback port of its own.
 * Parts: the body, two bytes that pick the route and a header, that header's value. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "../models.h"
#include "base/json.h"
#include "server/server.h"

enum { BODY, CHOICES, HEADER_VALUE };

#define CLIENT_KEY "a-client-key-0123456789"
#define ADMIN_KEY  "an-admin-key-0123456789"

/* The first one's template writes calls of tools, and the other's does not. */
#define MODEL        FUZZ_PROP("model")
#define OTHER_MODEL  FUZZ_PROP("plain")
#define SEEING_MODEL FUZZ_PROP("seeing")

enum { CONTEXT_TOKENS = 512, STREAMS = 2, QUEUE = 2, MOST_REPLY_BYTES = 16 * 1024 * 1024 };

/* ---- The server ---- */

/* So that no input makes the server open a path of its choosing. */
static takt_status find(void *user, server_source *source, const char *sha256, takt_error *error) {
    const takt_path *path = &source->path;
    (void)user;
    (void)sha256;
    if (strcmp(path->text, MODEL) != 0 && strcmp(path->text, OTHER_MODEL) != 0)
        return takt_fail(error, TAKT_ERR_IO, "there is no model at %s", path->text);
    return TAKT_OK;
}

static uint64_t stamp(const char *path) {
    (void)path;
    return 1;
}

static takt_model_options options_for(const server_source *source) {
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.context_tokens = source->context_tokens ? source->context_tokens : CONTEXT_TOKENS;
    options.kv_tokens = source->kv_tokens;
    options.weights = source->weights[0] ? source->weights : NULL;
    options.streams = STREAMS;
    options.queue_requests = QUEUE;
    options.reply_cache_tokens = CONTEXT_TOKENS;
    options.format_bytes = 4 * TAKT_MIB;
    options.media_bytes = 4 * TAKT_MIB;
    return options;
}

static takt_status plan(void *runtime, size_t slot, const server_source *source, takt_plan *out,
                        takt_error *error) {
    (void)slot;
    const takt_model_options options = options_for(source);
    return takt_model_plan(runtime, source->path.text, &options, out, error);
}

static takt_status load(void *runtime, size_t slot, server_source *source, takt_model **out,
                        takt_error *error) {
    (void)slot;
    const takt_model_options options = options_for(source);
    return takt_model_load(runtime, source->path.text, &options, out, error);
}

static server_options settings = {
    .host = "127.0.0.1",
    .keys = {{.secret = CLIENT_KEY}, {.secret = ADMIN_KEY}},
    .key_count = 1,
    .admin_key_count = 1,
    .connections = 8,
    .body_bytes = 64 * TAKT_KIB,
    .upload_bytes = 256 * TAKT_KIB,
    .buffer_bytes = 4 * TAKT_MIB,
    .idle_ms = 60000,
    .watchdog_ms = 60000,
    .logs_prompts = true,
    .model_names = {{"main", 4}, {"seeing", 6}},
    .model_count = 2,
    .loader = {NULL, find, stamp, plan, load},
    .queue = QUEUE,
    .places = STREAMS + QUEUE,
    .pooling = TAKT_POOLING_MODEL,
    .task_count = 2,
    .task_jobs = 1,
};

static takt_server *server;

/* A leak shows only now, since LeakSanitizer does not follow the pointers in a live arena. */
static void stop_server(void) {
    server_stop(server);
    for (size_t i = 0; i < settings.task_count; i++)
        takt_task_free(settings.tasks[i]);
    fuzz_check_runtime_is_idle();
}

static void start_server(void) {
    takt_runtime *runtime = fuzz_runtime(false);
    settings.loader.user = runtime;
    const char *const tasks[] = {FUZZ_PROP("alarms.json"), FUZZ_PROP("orders.json")};
    for (size_t i = 0; i < TAKT_COUNT(tasks); i++)
        fuzz_must(takt_task_load(runtime, tasks[i], NULL, &settings.tasks[i], &fuzz_error));
    fuzz_must(server_start(&settings, runtime, &server, &fuzz_error));
    fuzz_must(server_add_model(server, 0, &(server_source){{MODEL}}, &fuzz_error));
    fuzz_must(server_add_model(server, 1, &(server_source){{SEEING_MODEL}}, &fuzz_error));
    fuzz_must(server_open_doors(server, &fuzz_error));
    FUZZ_CHECK(atexit(stop_server) == 0);
}

/* ---- A client ---- */

static int connect_to_server(void) {
    const long port = strtol(strrchr(server_url(server), ':') + 1, NULL, 10);
    const struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
    const int peer = socket(AF_INET, SOCK_STREAM, 0);
    FUZZ_CHECK(peer >= 0);
    /* libFuzzer's timer interrupts it, and Linux lets a second call go on waiting. */
    const struct sockaddr *target = (const struct sockaddr *)&address;
    FUZZ_CHECK(TEMP_FAILURE_RETRY(connect(peer, target, sizeof address)) == 0);
    /* Closing then leaves no port in TIME_WAIT. */
    const struct linger at_once = {.l_onoff = 1};
    FUZZ_CHECK(setsockopt(peer, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once) == 0);
    return peer;
}

/* In HTTP/1.0 a reply has no chunks, and ends with its connection. It is valid until the next. */
static char *exchange(const char *route, const char *header, takt_text body) {
    static char reply[MOST_REPLY_BYTES];
    const char *key = strstr(route, "/admin/") ? ADMIN_KEY : CLIENT_KEY;
    const int head_size =
        snprintf(reply, sizeof reply,
                 "%s HTTP/1.0\r\n%sAuthorization: Bearer %s\r\nContent-Length: %zu\r\n\r\n", route,
                 header, key, body.size);
    memcpy(reply + head_size, body.bytes, body.size);
    const size_t request_size = (size_t)head_size + body.size;
    const int peer = connect_to_server();
    FUZZ_CHECK(send(peer, reply, request_size, MSG_NOSIGNAL) == (ssize_t)request_size);

    size_t size = 0;
    for (ssize_t got = 1; got > 0; size += (size_t)got) {
        /* libFuzzer's timer interrupts it. */
        got = TEMP_FAILURE_RETRY(read(peer, reply + size, sizeof reply - 1 - size));
        FUZZ_CHECK(got >= 0);
    }
    FUZZ_CHECK(close(peer) == 0);
    reply[size] = '\0';
    FUZZ_CHECK(strlen(reply) == size);
    return reply;
}

static void check_json(const char *text) {
    json_error_t fault;
    json_t *value = json_loads(text, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
    /* A token's text may be a key, and may be a NUL, which only jansson refuses. */
    FUZZ_CHECK(json_is_object(value) || json_error_code(&fault) == json_error_null_byte_in_key);
    const json_t *code = json_object_get(json_object_get(value, "error"), "code");
    FUZZ_CHECK(!takt_text_is(takt_text_of(json_string_value(code)), "internal_error"));
    json_decref(value);
}

static void check_events(char *stream) {
    for (const char *line; (line = strsep(&stream, "\n"));)
        if (strncmp(line, "data: ", 6) == 0 && strcmp(line, "data: [DONE]") != 0)
            check_json(line + 6);
}

/* True if the server did as it was asked. Whatever that was, the fault is never the server's. */
static bool ask(const char *route, const char *header, takt_text body) {
    char *head = exchange(route, header, body);
    char *content = strstr(head, "\r\n\r\n");
    FUZZ_CHECK(content && strncmp(head, "HTTP/1.", 7) == 0);
    *content = '\0';
    content += 4;
    takt_error_set(&fuzz_error, TAKT_OK, "%s", content);

    const long status = strtol(strchr(head, ' '), NULL, 10);
    FUZZ_CHECK(status < 500 || strstr(content, "deadline_unreachable"));
    FUZZ_CHECK(fuzz_is_utf8(takt_text_of(content)));
    if (strstr(head, "application/json"))
        check_json(content);
    if (strstr(head, "text/event-stream"))
        check_events(content);
    return status == 200;
}

static bool post(const char *route, const char *body) {
    return ask(route, "", takt_text_of(body));
}

/* ---- An input ---- */

/* Tries the change, and undoes it, so that each input finds the server as the first did. */
static void undo_change(takt_text body) {
    post("POST /v1/completions", "{\"prompt\": \"R\", \"max_tokens\": 2}");
    static const char *const shares[] = {"{\"percent\": 0}",
                                         "{\"percent\": 0, \"model\": \"other\"}"};
    for (size_t i = 0; i < TAKT_COUNT(shares); i++) {
        post("POST /admin/models/canary", shares[i]);
        post("POST /admin/models/shadow", shares[i]);
    }
    json_t *change = json_loadb(body.bytes, body.size, JSON_DECODE_INT_AS_REAL, NULL);
    json_t *named = json_pack("{s:O?}", "model", json_object_get(change, "model"));
    char *unload = json_dumps(named, 0);
    post("POST /admin/models/unload", unload);
    free(unload);
    json_decref(named);
    json_decref(change);

    FUZZ_CHECK(post("POST /admin/models/swap",
                    "{\"path\": \"" MODEL "\", \"context\": 512, \"kv_tokens\": 1024}"));
    post("POST /admin/models/load", "{\"model\": \"other\", \"path\": \"" OTHER_MODEL "\"}");
}

static const char *joined(const char *start, takt_text line, const char *end) {
    const size_t size = strlen(start) + line.size + strlen(end) + 1;
    char *text = fuzz_alloc(size, 1);
    (void)snprintf(text, size, "%s%.*s%s", start, (int)line.size, line.bytes, end);
    return text;
}

/* As much as cannot end a line, since HTTP's own syntax is libevent's to parse. */
static takt_text first_line(takt_text text) {
    return (takt_text){text.bytes, text.size > 0 ? strcspn(fuzz_string(text), "\r\n") : 0};
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    /* make_seeds.py has them in the same order. */
    static const char *const routes[] = {
        "POST /v1/chat/completions",
        "POST /v1/completions",
        "POST /v1/responses",
        "POST /v1/embeddings",
        "POST /v1/classify",
        "POST /v1/extract",
        "POST /tokenize",
        "POST /admin/models/load",
        "POST /admin/models/swap",
        "POST /admin/models/rollback",
        "POST /admin/models/unload",
        "POST /admin/models/canary",
        "POST /admin/models/shadow",
        "GET /admin/models",
        "GET /v1/tasks",
        "GET /metrics",
        "GET /v1/models/",
        "POST /v1/audio/transcriptions",
    };
    static const char *const headers[] = {
        "X-Conversation-Id: ", "Host: ", "Origin: ", "Authorization: ", "Content-Type: "};
    if (!server) {
        start_server();
        undo_change(takt_text_of("{}"));
    }
    uint8_t choices[2] = {0};
    memcpy(choices, parts[CHOICES].bytes, takt_min(sizeof choices, parts[CHOICES].size));
    const takt_text value = first_line(parts[HEADER_VALUE]);
    const char *route = routes[choices[0] % TAKT_COUNT(routes)];
    const char *header = joined(headers[choices[1] % TAKT_COUNT(headers)], value, "\r\n");
    if (takt_ends_with(route, "/"))
        route = joined(route, value, "");
    /* Nothing would bring that model back. */
    if (strstr(route, "POST /admin/") == route && takt_text_contains(parts[BODY], "seeing"))
        return;
    if (ask(route, header, parts[BODY]) && strstr(route, "POST /admin/") == route)
        undo_change(parts[BODY]);
}
