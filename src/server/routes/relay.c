#include "server/routes/relay.h"

#include "remote/call.h"
#include "server/http/pool.h"
#include "server/state.h"

const char *const server_relay_reason_names[SERVER_RELAY_REASONS] = {
    [SERVER_ON_OVERLOAD] = "overload",
    [SERVER_ON_DEADLINE] = "deadline",
    [SERVER_ON_CONTEXT] = "context",
};

static const server_fault_kind fault_of_reason[SERVER_RELAY_REASONS] = {
    [SERVER_ON_OVERLOAD] = SERVER_QUEUE_FULL,
    [SERVER_ON_DEADLINE] = SERVER_DEADLINE,
    [SERVER_ON_CONTEXT] = SERVER_CONTEXT_EXCEEDED,
};

typedef struct chat_relay {
    remote_call *call;
    server_relay_reason reason;
    server_fault refusal; /* The model's, which stands if the endpoint gives nothing. */
    bool is_streamed;
    uint64_t deadline_ns;
} chat_relay;

static void add_note(server_fault *fault, const char *note) {
    const takt_error cause = fault->cause;
    takt_error_set(&fault->cause, TAKT_OK, "%.380s; remote: %s", cause.message, note);
}

/* ---- The reply ---- */

static void cancel(server_exchange *exchange) {
    chat_relay *relay = exchange->work.state;
    remote_call_free(relay->call);
    server_pool_free(relay);
    exchange->work = (server_work){0};
}

static void fail(server_exchange *exchange, const server_fault *fault) {
    cancel(exchange);
    if (!exchange->is_streaming) {
        server_send_fault(exchange, fault);
        return;
    }
    /* The blank line ends any event that is only partly sent. */
    server_writer last = {.is_vital = true};
    server_put(&last, "\n\ndata: ");
    server_put_fault(&last, fault);
    server_put(&last, "\n\n");
    server_stream_end(exchange, &last, fault);
}

static void fail_for(server_exchange *exchange, const remote_result *result) {
    const chat_relay *relay = exchange->work.state;
    server_fault fault = relay->refusal;
    if (exchange->is_streaming && takt_os_now_ns() >= relay->deadline_ns)
        server_fault_set(&fault, SERVER_DEADLINE, "deadline_ms", "the deadline has passed");
    else if (exchange->is_streaming)
        server_fault_set(&fault, SERVER_FAILED, NULL, "the answer broke off");
    add_note(&fault, result->note);
    fail(exchange, &fault);
}

/* `body` is all of a reply that is not streamed. */
static void conclude(server_exchange *exchange, const remote_result *result, takt_text body) {
    server_put_format(&exchange->notes, ",\"remote\":\"%s\"",
                      remote_outcome_names[result->outcome]);
    if (result->outcome != REMOTE_ANSWERED) {
        fail_for(exchange, result);
        return;
    }
    const bool is_streamed = ((chat_relay *)exchange->work.state)->is_streamed;
    server_writer out = {.is_vital = is_streamed};
    server_put_bytes(&out, is_streamed ? takt_text_of("data: [DONE]\n\n") : body);
    cancel(exchange);
    if (!is_streamed) {
        server_send_json(exchange, &out);
        return;
    }
    if (!exchange->is_streaming)
        server_stream_begin(exchange);
    server_stream_end(exchange, &out, NULL);
}

static void on_drained(struct evhttp_connection *connection, void *argument) {
    (void)connection;
    server_exchange *exchange = argument;
    if (exchange->work.kind)
        exchange->work.kind->advance(exchange);
}

/* The stream begins with its first event, so that until then the refusal can keep its status.
 * False if the pool is short. */
static bool pass_events(server_exchange *exchange, remote_call *call) {
    if (server_stream_unsent_bytes(exchange) >= SERVER_HELD_BYTES)
        return true;
    char bytes[SERVER_HELD_BYTES];
    const size_t size = remote_call_read(call, bytes, sizeof bytes);
    server_writer out = {0};
    server_put_bytes(&out, (takt_text){bytes, size});
    const bool is_whole = !out.is_cut;
    if (is_whole && size > 0) {
        if (!exchange->is_streaming)
            server_stream_begin(exchange);
        server_stream_send(exchange, &out, on_drained);
    }
    server_writer_clear(&out);
    return is_whole;
}

static void advance(server_exchange *exchange) {
    const chat_relay *relay = exchange->work.state;
    if (relay->is_streamed && !pass_events(exchange, relay->call)) {
        server_fault fault;
        (void)server_fail_buffers(&fault);
        fail(exchange, &fault);
        return;
    }
    /* First, since it may find that the time is up. */
    const uint64_t due_ns = remote_call_due_ns(relay->call);
    takt_text body = {0};
    const remote_result *result = relay->is_streamed ? remote_call_result(relay->call)
                                                     : remote_call_whole(relay->call, &body);
    if (result)
        conclude(exchange, result, body);
    else
        server_work_due(exchange, due_ns);
}

static const server_work_kind relaying = {advance, fail, cancel};

/* ---- The request ---- */

/* OpenAI's own fields that shape the answer. */
static const char *const passed_fields[] = {
    "messages",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "stream",
    "stream_options",
    "max_tokens",
    "max_completion_tokens",
    "n",
    "stop",
    "seed",
    "temperature",
    "top_p",
    "presence_penalty",
    "frequency_penalty",
    "logprobs",
    "top_logprobs",
    "reasoning_effort",
};

/* These would shape the model's answer, but mean nothing to another model, or to OpenAI. */
static const char *const local_fields[] = {
    "logit_bias",
    "top_k",
    "min_p",
    "repeat_penalty",
    "repetition_penalty",
    "ignore_eos",
    "truncation",
    "chat_template_kwargs",
    "enable_thinking",
    "continue_final_message",
    "add_generation_prompt",
};

static json_t *given(const server_call *call, const char *name) {
    json_t *value = json_object_get(call->body, name);
    return json_is_null(value) ? NULL : value;
}

static void write_report(const server_call *call, const char *reason, remote_request *request) {
    json_t *left_out = json_array();
    for (size_t i = 0; i < TAKT_COUNT(local_fields); i++)
        if (given(call, local_fields[i]))
            json_array_append_new(left_out, json_string(local_fields[i]));
    json_t *report =
        json_pack("{s:s, s:s, s:o}", "rung", "remote", "reason", reason, "left_out", left_out);
    json_dumpb(report, request->report, sizeof request->report - 1, JSON_COMPACT);
    json_decref(report);
}

static void send_body(const server_call *call, remote_call *remote) {
    json_t *body = json_object();
    for (size_t i = 0; i < TAKT_COUNT(passed_fields); i++)
        if (given(call, passed_fields[i]))
            json_object_set(body, passed_fields[i], given(call, passed_fields[i]));
    remote_call_send(remote, body);
    json_decref(body);
}

static bool start(server_call *call, chat_relay *relay) {
    server_exchange *exchange = call->exchange;
    const char *reason = server_relay_reason_names[relay->reason];
    remote_request request = {relay->is_streamed ? REMOTE_CHUNKS : REMOTE_COMPLETION,
                              relay->deadline_ns};
    write_report(call, reason, &request);

    remote_result refusal;
    relay->call = remote_call_open(exchange->server->remote, &request, &refusal);
    if (!relay->call) {
        remote_count_refusal(exchange->server->remote, &refusal);
        add_note(&call->fault, refusal.note);
        return false;
    }
    send_body(call, relay->call);
    server_put_format(&exchange->notes, ",\"rung\":\"remote\",\"reason\":\"%s\"", reason);
    exchange->work = (server_work){&relaying, relay};
    return true;
}

bool server_relay(server_call *call, const server_order *order) {
    const bool *relays_on = call->exchange->server->options->relays_on;
    server_relay_reason reason = 0;
    while (reason < SERVER_RELAY_REASONS && fault_of_reason[reason] != call->fault.kind)
        reason++;
    if (reason == SERVER_RELAY_REASONS || !relays_on[reason])
        return false;

    if (call->media) {
        add_note(&call->fault, "not asked, pictures and recordings stay on this machine");
        return false;
    }
    const uint64_t deadline_ns = server_deadline_ns(call->exchange, order->options.deadline_ms);
    if (order->is_private || server_ms_until(deadline_ns) == 0) {
        add_note(&call->fault,
                 order->is_private ? "not asked, the request is private" : "no time was left");
        return false;
    }
    chat_relay *relay = server_pool_take(sizeof *relay);
    if (!relay)
        return false;
    *relay = (chat_relay){NULL, reason, call->fault, order->is_streamed, deadline_ns};
    if (start(call, relay))
        return true;
    server_pool_free(relay);
    return false;
}
