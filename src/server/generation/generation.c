#include "server/generation/generation.h"

#include <math.h>
#include <time.h>

#include "server/generation/reply.h"
#include "server/http/pool.h"
#include "server/state.h"

enum {
    /* Read from one choice before the other connections get a turn. */
    EVENTS_PER_TURN = 64,
    MAX_RETRY_SECONDS = 60,
};

const char *const server_finish_names[SERVER_FINISHES] = {
    [TAKT_FINISH_END_OF_TURN] = "end_of_turn", [TAKT_FINISH_STOP_STRING] = "stop_string",
    [TAKT_FINISH_MAX_TOKENS] = "max_tokens",   [TAKT_FINISH_CONTEXT_FULL] = "context_full",
    [TAKT_FINISH_CANCELLED] = "cancelled",     [TAKT_FINISH_DEADLINE] = "deadline",
};

/* ---- Ending ---- */

/* A reader began it on a stand-in for the exchange. */
static server_generation *generation_of(server_exchange *exchange) {
    server_generation *generation = exchange->work.state;
    generation->exchange = exchange;
    return generation;
}

static void cancel(server_exchange *exchange) {
    server_generation *generation = generation_of(exchange);
    for (size_t i = 0; i < generation->choice_count; i++) {
        server_choice *choice = &generation->choices[i];
        takt_request_free(choice->request);
        server_writer_clear(&choice->splitter.held);
        for (size_t part = 0; part < SERVER_PARTS; part++)
            server_writer_clear(&choice->parts[part]);
    }
    server_writer_clear(&generation->out);
    server_shadow_leave(generation->shadow);
    server_model_release(generation->served);
    exchange->work = (server_work){0};
    server_pool_free(generation->state);
    server_pool_free(generation);
}

static void fail(server_exchange *exchange, const server_fault *fault) {
    server_generation *generation = generation_of(exchange);
    if (!exchange->is_streaming) {
        cancel(exchange);
        server_send_fault(exchange, fault);
        return;
    }
    if (generation->out.is_cut)
        server_writer_clear(&generation->out);
    generation->out.is_vital = true;
    generation->dialect->break_off(generation, fault);
    server_stream_end(exchange, &generation->out, fault);
    cancel(exchange);
}

static bool check_buffers(const server_generation *generation, server_fault *fault) {
    bool is_cut = generation->out.is_cut;
    for (size_t i = 0; i < generation->choice_count; i++) {
        is_cut |= generation->choices[i].splitter.held.is_cut;
        for (size_t part = 0; part < SERVER_PARTS; part++)
            is_cut |= generation->choices[i].parts[part].is_cut;
    }
    return !is_cut || server_fail_buffers(fault);
}

static void deliver(server_generation *generation) {
    server_exchange *exchange = generation->exchange;
    server_note_outcome(&exchange->notes, generation);
    if (exchange->is_streaming)
        server_stream_end(exchange, &generation->out, NULL);
    else
        server_send_json(exchange, &generation->out);
    cancel(exchange);
}

/* ---- Events ---- */

static void time_token(server_generation *generation, server_choice *choice) {
    server_metrics *metrics = &generation->exchange->server->metrics;
    const uint64_t now_ns = takt_os_now_ns();
    if (choice->last_token_ns > 0)
        server_observe(&metrics->token_gap, takt_milliseconds(now_ns - choice->last_token_ns));
    choice->last_token_ns = now_ns;
    if (generation->first_token_ms == 0) {
        generation->first_token_ms = takt_milliseconds(now_ns - generation->exchange->arrived_ns);
        server_observe(&metrics->first_token, generation->first_token_ms);
    }
}

static void take_event(server_generation *generation, server_choice *choice,
                       const takt_event *event) {
    if (event->kind == TAKT_EVENT_TOKEN)
        time_token(generation, choice);
    if (event->kind == TAKT_EVENT_END)
        choice->result = *event->result;
    if (choice->index == 0)
        server_shadow_observe(generation->shadow, event);
    generation->dialect->take(generation, choice, event);
    if (event->kind != TAKT_EVENT_END)
        return;

    server_metrics *metrics = &generation->exchange->server->metrics;
    metrics->finishes[choice->result.finish]++;
    server_observe(&metrics->queue, choice->result.queue_ms);
    takt_request_free(choice->request);
    choice->request = NULL;
    generation->open_count--;
}

static bool is_behind(const server_generation *generation) {
    if (!generation->is_streamed)
        return false;
    const size_t unsent_bytes = server_stream_unsent_bytes(generation->exchange);
    return unsent_bytes + server_writer_size(&generation->out) >= SERVER_HELD_BYTES;
}

static bool read_events(server_generation *generation, server_choice *choice, server_fault *fault) {
    for (size_t count = 0; choice->request; count++) {
        if (is_behind(generation)) {
            generation->is_held = true;
            break;
        }
        if (count == EVENTS_PER_TURN) {
            takt_runtime_wake(generation->exchange->server->runtime);
            break;
        }
        const takt_event *event = NULL;
        takt_error error;
        const takt_status status = takt_request_next(choice->request, 0, &event, &error);
        if (status == TAKT_ERR_TIMEOUT)
            break;
        if (status != TAKT_OK)
            return server_fail_library(fault, NULL, &error);
        take_event(generation, choice, event);
    }
    return true;
}

static bool write_news(server_generation *generation, server_fault *fault) {
    generation->is_held = false;
    /* From a new choice each time, so that a slow client's choices all move on. */
    generation->turns++;
    for (size_t i = 0; i < generation->choice_count; i++) {
        const size_t index = (generation->turns + i) % generation->choice_count;
        if (!read_events(generation, &generation->choices[index], fault))
            return false;
    }
    if (generation->open_count == 0)
        generation->dialect->finish(generation);
    return check_buffers(generation, fault);
}

static void advance(server_exchange *exchange);

static void on_drained(struct evhttp_connection *connection, void *argument) {
    (void)connection;
    server_exchange *exchange = argument;
    if (exchange->work.kind && generation_of(exchange)->is_held)
        advance(exchange);
}

static void advance(server_exchange *exchange) {
    server_generation *generation = generation_of(exchange);
    if (generation->is_streamed && !exchange->is_streaming)
        server_stream_begin(exchange);
    server_fault fault;
    if (!write_news(generation, &fault))
        fail(exchange, &fault);
    else if (generation->open_count == 0)
        deliver(generation);
    else if (generation->is_streamed)
        server_stream_send(exchange, &generation->out, on_drained);
}

static const server_work_kind generating = {advance, fail, cancel};

/* ---- Starting ---- */

static uint32_t retry_seconds(const server_model *served) {
    const takt_stats stats = server_model_stats(served);
    return (uint32_t)fmin(fmax(ceil(stats.end_wait_ms / 1000), 1), MAX_RETRY_SECONDS);
}

/* The library counts a deadline from now, and the client from when it sent the request. */
static bool shorten_deadline(server_call *call, uint32_t *deadline_ms) {
    const uint32_t left_ms = server_ms_until(server_deadline_ns(call->exchange, *deadline_ms));
    if (left_ms == 0)
        return server_fail(&call->fault, SERVER_DEADLINE, "deadline_ms",
                           "a deadline of %u ms leaves no time for a first token", *deadline_ms);
    *deadline_ms = left_ms;
    return true;
}

static takt_request_options options_for(const server_call *call, const server_order *order,
                                        const server_choice *choice) {
    takt_request_options options = order->options;
    options.format = order->format.kind;
    options.format_source = order->format.source;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): "n" is read as 1 or more. */
    options.choice = choice->index % order->samples;
    options.cache_scope = call->exchange->cache_scope;
    options.reuse_prefix = order->uses_caches;
    options.reuse_reply = order->uses_caches && (options.temperature == 0 || order->has_seed);
    if (!options.chat) {
        const server_prompt *prompt = &order->prompts[choice->index / order->samples];
        options.tokens = prompt->tokens;
        options.token_count = prompt->token_count;
    }
    return options;
}

static bool submit(server_call *call, const server_order *order, server_choice *choice) {
    takt_request_options options = options_for(call, order, choice);
    if (!shorten_deadline(call, &options.deadline_ms))
        return false;

    takt_error error;
    if (takt_request_submit(call->served->model, &options, &choice->request, &error) == TAKT_OK)
        return true;
    server_fail_library(&call->fault, order->prompt_field, &error);
    if (error.status == TAKT_ERR_BUSY)
        call->fault.retry_seconds = retry_seconds(call->served);
    return false;
}

static server_splitter splitter_for(const server_model *served, const server_format *format) {
    if (format->kind != TAKT_FORMAT_CALLS)
        return (server_splitter){0};
    return (server_splitter){
        .syntax = &served->tool_syntax,
        .place = format->allows_prose ? SERVER_IN_PROSE : SERVER_AT_START,
    };
}

static bool start(server_call *call, const server_order *order, server_generation *generation) {
    const server_dialect *dialect = generation->dialect;
    generation->state = server_pool_take(dialect->state_bytes);
    if (!generation->state)
        return server_fail_buffers(&call->fault);
    for (uint32_t i = 0; i < generation->choice_count; i++) {
        generation->choices[i].index = i;
        generation->choices[i].splitter = splitter_for(call->served, &order->format);
        if (!submit(call, order, &generation->choices[i]))
            return false;
    }
    if (dialect->begin)
        dialect->begin(generation, call, order);
    if (!check_buffers(generation, &call->fault))
        return false;
    generation->shadow =
        server_shadow_start(call, order, options_for(call, order, &generation->choices[0]));
    return true;
}

/* An answer that finishes is promised to be valid, so only its format may end it. */
static bool check_ending(server_call *call, const server_order *order) {
    const takt_request_options *options = &order->options;
    if (order->format.kind == TAKT_FORMAT_TEXT ||
        (options->stop_count == 0 && !options->ignore_eos))
        return true;
    const char *field = options->ignore_eos ? "ignore_eos" : "stop";
    return server_fail(&call->fault, SERVER_UNSUPPORTED, field,
                       "'%s' cannot go with '%s', whose grammar decides where the answer ends",
                       field, order->format.field);
}

bool server_generate(server_call *call, const server_order *order, const server_dialect *dialect) {
    const size_t count = takt_max(order->prompt_count, 1) * order->samples;
    const size_t most = takt_min(SERVER_MAX_CHOICES, call->served->places);
    if (count > most)
        return server_fail(&call->fault, SERVER_INVALID_VALUE,
                           order->samples > 1 ? "n" : order->prompt_field,
                           "the request asks for %zu answers, and the limit is %zu", count, most);
    if (!check_ending(call, order))
        return false;
    server_generation *generation =
        server_pool_take(sizeof(server_generation) + count * sizeof(server_choice));
    if (!generation)
        return server_fail_buffers(&call->fault);
    *generation = (server_generation){
        .exchange = call->exchange,
        .dialect = dialect,
        .served = server_model_hold(call->served),
        .created_at = time(NULL),
        .samples = order->samples,
        .is_streamed = order->is_streamed,
        .streams_usage = order->streams_usage,
        .has_logprobs = order->options.logprobs || order->options.top_logprobs > 0,
        .involves_tools = order->conversation.involves_tools,
        .dropped_messages = order->conversation.dropped_messages,
        .open_count = count,
        .choice_count = count,
    };
    call->exchange->work = (server_work){&generating, generation};
    if (start(call, order, generation))
        return true;
    cancel(call->exchange);
    return false;
}
