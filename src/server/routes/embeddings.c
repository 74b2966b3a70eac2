/* POST /v1/embeddings */
#include "server/http/pool.h"
#include "server/request/choosing.h"
#include "server/request/fields.h"
#include "server/routes/routes.h"
#include "server/state.h"

/* At most, with the comma; and around each embedding. */
enum { NUMBER_BYTES = 16, BASE64_BYTES = 6, ITEM_BYTES = 64 };

/* ---- The reply ---- */

static void cancel(server_exchange *exchange) {
    server_embeddings_release(exchange->work.state);
    exchange->work = (server_work){0};
}

static void deliver(server_exchange *exchange, server_embeddings *work) {
    server_writer body = {0};
    server_put(&body, "{\"object\":\"list\",\"model\":");
    server_put_string(&body, takt_text_of(work->model_name));
    server_put_format(&body, ",\"usage\":{\"prompt_tokens\":%zu,\"total_tokens\":%zu},\"data\":[",
                      work->token_count, work->token_count);
    server_put_moved(&body, &work->items);
    server_put(&body, "]}");
    server_put_format(&exchange->notes, ",\"embeddings\":%zu,\"prompt_tokens\":%zu", work->count,
                      work->token_count);
    cancel(exchange);
    server_send_json(exchange, &body);
}

static void advance(server_exchange *exchange) {
    server_embeddings *work = exchange->work.state;
    const bool is_done = work->is_done;
    if (!is_done && takt_os_now_ns() < work->deadline_ns) {
        server_work_due(exchange, work->deadline_ns);
        return;
    }
    if (is_done && !work->has_failed) {
        deliver(exchange, work);
        return;
    }
    server_fault fault;
    if (is_done)
        fault = work->fault;
    else
        server_fault_set(&fault, SERVER_DEADLINE, "deadline_ms", "the deadline has passed");
    server_work_fail(exchange, &fault);
}

static const server_work_kind embedding = {.advance = advance, .cancel = cancel};

/* ---- The request ---- */

typedef struct embedding_request {
    takt_encoder *encoder; /* NULL for the model. */
    server_prompt *inputs;
    size_t count;
    bool is_list;
    const char *encoding;
    const char *pooling;
    uint32_t dimensions;
    uint32_t deadline_ms;
    int32_t priority;
} embedding_request;

static bool read_string(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    server_prompt *input = slot;
    input->text = takt_json_text(value);
    return input->text.size > 0 || server_fail_value(call, "a string that is not empty");
}

static bool read_string_or_tokens(server_call *call, const server_field *field, json_t *value,
                                  void *slot) {
    return json_array_size(value) > 0 ? server_read_token_ids(call, value, slot)
                                      : read_string(call, field, value, slot);
}

static bool read_inputs(server_call *call, const server_field *field, json_t *value, void *slot) {
    embedding_request *request = slot;
    const json_t *first = json_array_get(value, 0);
    if (request->encoder && (json_is_number(first) || json_is_array(first)))
        return server_fail(&call->fault, SERVER_UNSUPPORTED, call->field,
                           "an ONNX encoder takes texts, not token ids");
    request->is_list = json_is_array(value) && !json_is_number(first);
    request->count = request->is_list ? json_array_size(value) : 1;
    if (request->count == 0 || request->count > SERVER_MAX_EMBEDDINGS)
        return server_fail_value(call, "a list of 1 to %d inputs", SERVER_MAX_EMBEDDINGS);
    request->inputs = server_take(call, request->count, sizeof(server_prompt));
    if (!request->inputs)
        return false;
    server_read_fn *read = request->encoder ? read_string : read_string_or_tokens;
    if (!request->is_list)
        return read(call, field, value, request->inputs);
    return server_read_items(call, field, value, read, request->inputs, sizeof(server_prompt));
}

#define IN_REQUEST(member) offsetof(embedding_request, member)

static const server_field fields[] = {
    {"input", read_inputs, .is_required = true},
    SERVER_CHECKED("model", server_read_text),
    {"encoding_format", server_read_word, IN_REQUEST(encoding),
     .words = SERVER_WORDS("float", "base64")},
    {"dimensions", server_read_count, IN_REQUEST(dimensions), 1, INT32_MAX},
    SERVER_HARMLESS("user"),

    /* Ours. */
    {"pooling", server_read_word, IN_REQUEST(pooling), .words = SERVER_WORDS("last", "mean")},
    SERVER_PRIORITY_FIELD(IN_REQUEST(priority)),
    SERVER_DEADLINE_FIELD(IN_REQUEST(deadline_ms)),
    SERVER_CHECKED("private", server_read_flag),
    {0},
};

/* The encoder, if there is one and the request does not name a language model. No canary gets it,
 * since two models' embeddings cannot be compared. */
static bool choose_model(server_call *call, embedding_request *request) {
    const takt_text name = takt_json_member_text(call->body, "model");
    takt_server *server = call->exchange->server;
    request->encoder = server_roster_knows(&server->roster, name) ? NULL : server->options->encoder;
    return request->encoder || server_choose_model(call, false);
}

static bool check_request(server_call *call, embedding_request *request) {
    if (request->encoder && request->pooling)
        return server_fail(&call->fault, SERVER_UNSUPPORTED, "pooling",
                           "an ONNX encoder's pooling is set when it loads; see --pooling");
    const uint32_t most = request->encoder ? takt_encoder_get_info(request->encoder)->dimensions
                                           : takt_model_get_info(call->served->model)->dimensions;
    if (request->dimensions > most)
        return server_fail(&call->fault, SERVER_INVALID_VALUE, "dimensions",
                           "'dimensions' can be at most the model's %u", most);
    if (request->dimensions == 0)
        request->dimensions = most;

    const size_t value_bytes =
        strcmp(request->encoding, "base64") == 0 ? BASE64_BYTES : NUMBER_BYTES;
    const size_t room_bytes = call->exchange->server->options->buffer_bytes / 4 * 3;
    const size_t most_count = room_bytes / (request->dimensions * value_bytes + ITEM_BYTES);
    if (request->count > most_count)
        return server_fail(&call->fault, SERVER_TOO_LARGE, "input",
                           "a reply has room for %zu such embeddings; see --buffers", most_count);
    return true;
}

static takt_pooling pooling_of(const server_call *call, const char *word) {
    if (!word)
        return call->exchange->server->options->pooling;
    return strcmp(word, "last") == 0 ? TAKT_POOLING_LAST : TAKT_POOLING_MEAN;
}

static size_t size_of(const server_prompt *input) {
    return input->text.size + input->token_count * sizeof(takt_token);
}

/* The call's body and arena end with the handler, so the inputs move to the pool. */
static server_embeddings *copy_inputs(const embedding_request *request) {
    size_t size = sizeof(server_embeddings) + request->count * sizeof(server_prompt);
    for (size_t i = 0; i < request->count; i++)
        size += takt_round_up(size_of(&request->inputs[i]), sizeof(takt_token));
    server_embeddings *work = server_pool_take(size);
    if (!work)
        return NULL;
    char *room = (char *)(work->inputs + request->count);
    for (size_t i = 0; i < request->count; i++) {
        server_prompt *input = &work->inputs[i];
        *input = request->inputs[i];
        if (input->tokens)
            input->tokens = memcpy(room, input->tokens, size_of(input));
        else
            input->text.bytes = memcpy(room, input->text.bytes, size_of(input));
        room += takt_round_up(size_of(input), sizeof(takt_token));
    }
    work->count = request->count;
    return work;
}

bool server_answer_embeddings(server_call *call) {
    embedding_request request = {.encoding = "float", .deadline_ms = TAKT_UNLIMITED};
    if (!choose_model(call, &request) || !server_read_object(call, fields, call->body, &request) ||
        !check_request(call, &request))
        return false;
    server_embeddings *work = copy_inputs(&request);
    if (!work)
        return server_fail_buffers(&call->fault);

    server_exchange *exchange = call->exchange;
    work->encoder = request.encoder;
    work->served = request.encoder ? NULL : server_model_hold(call->served);
    work->model_name = request.encoder ? exchange->server->encoder_name : call->served->name;
    work->pooling = pooling_of(call, request.pooling);
    work->cache_scope = exchange->cache_scope;
    work->priority = request.priority;
    work->deadline_ns = server_deadline_ns(exchange, request.deadline_ms);
    work->dimensions = request.dimensions;
    work->is_base64 = strcmp(request.encoding, "base64") == 0;
    work->is_list = request.is_list;
    exchange->work = (server_work){&embedding, work};
    server_embedder_add(&exchange->server->embedder, work);
    return true;
}
