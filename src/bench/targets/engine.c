/* Asks the library what `takt serve` would ask it for the same request. */
#include "bench/targets/engine.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/os.h"

static takt_request_options options_for(const bench_call *call) {
    const bench_manner *manner = call->manner;
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.max_tokens = bench_call_max_tokens(call);
    options.temperature = manner->temperature;
    options.seed = call->number;
    options.ignore_eos = manner->ignore_eos;
    options.separate_reasoning = !manner->is_raw;
    options.logprobs = manner->wants_bits;
    options.hash_logits = manner->wants_bits;
    options.reuse_prefix = call->may_use_caches;
    options.reuse_reply = call->may_use_caches;
    options.draft_depth =
        call->draft_depth == BENCH_OWN_DRAFT ? TAKT_DRAFT_AUTO : call->draft_depth;
    if (call->item->schema.size > 0) {
        options.format = TAKT_FORMAT_JSON_SCHEMA;
        options.format_source = call->item->schema;
    }
    return options;
}

static void fail_as(bench_call *call, const takt_error *error) {
    const takt_status status = error->status;
    const bool is_request_at_fault =
        status == TAKT_ERR_CONTEXT || status == TAKT_ERR_LIMIT || status == TAKT_ERR_TEMPLATE;
    bench_call_fail(call, is_request_at_fault ? TAKT_ERR_ARGUMENT : status, "%s", error->message);
}

static void submit(bench_engine *engine, bench_call *call, const takt_request_options *options) {
    takt_error error;
    takt_request *request = NULL;
    if (takt_request_submit(engine->model, options, &request, &error) != TAKT_OK)
        fail_as(call, &error);
    call->handle = request;
}

static void send_raw(bench_engine *engine, bench_call *call, takt_request_options options) {
    bench_list prompt = {0};
    if (bench_call_raw_prompt(call, &prompt)) {
        options.prompt = (takt_text){prompt.items, prompt.count};
        submit(engine, call, &options);
    } else {
        bench_call_fail(call, TAKT_ERR_SYSTEM, "out of memory");
    }
    free(prompt.items);
}

static void send_chat(bench_engine *engine, bench_call *call, takt_request_options options) {
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = call->item->messages;
    chat.message_count = call->item->message_count;
    chat.variables_json = call->manner->no_think ? "{\"enable_thinking\": false}" : NULL;
    options.chat = &chat;
    submit(engine, call, &options);
}

static void send_call(bench_target *target, bench_call *call) {
    if (call->manner->is_raw)
        send_raw((bench_engine *)target, call, options_for(call));
    else
        send_chat((bench_engine *)target, call, options_for(call));
}

static void take_result(bench_call *call, const takt_result *result) {
    call->usage = (bench_usage){
        .prefill_ms = result->prefill_ms - result->queue_ms,
        .input_tokens = result->prompt_tokens,
        .cached_tokens = result->cached_tokens,
        .output_tokens = result->generated_tokens,
        .drafted_tokens = result->drafted_tokens,
        .accepted_tokens = result->accepted_tokens,
    };
    if (call->manner->wants_bits)
        snprintf(call->logits_hash, sizeof call->logits_hash, "%016" PRIx64, result->logits_hash);
    bench_call_end(call, BENCH_ANSWERED);
}

static void take_event(bench_call *call, const takt_event *event, uint64_t now_ns) {
    if (!event->is_reasoning || call->manner->wants_bits)
        bench_call_add_text(call, event->text);
    if (event->kind == TAKT_EVENT_END) {
        take_result(call, event->result);
        return;
    }
    bench_call_add_chunk(call, now_ns, 1);
    if (call->manner->wants_bits)
        bench_call_add_logprob(call, event->token, (double)event->logprob);
}

static void read_events(bench_call *call) {
    while (call->outcome == BENCH_OPEN) {
        takt_error error;
        const takt_event *event = NULL;
        const takt_status status = takt_request_next(call->handle, 0, &event, &error);
        if (status == TAKT_ERR_TIMEOUT)
            return;
        if (status == TAKT_OK)
            take_event(call, event, takt_os_now_ns());
        else
            fail_as(call, &error);
    }
}

static void receive(bench_target *target, bench_call *calls, uint32_t wait_ms) {
    bench_engine *engine = (bench_engine *)target;
    takt_runtime_wait(engine->runtime, &engine->seen, wait_ms);
    for (bench_call *call = calls; call; call = call->next)
        read_events(call);
}

static void release(bench_target *target, bench_call *call) {
    (void)target;
    takt_request_free(call->handle);
    call->handle = NULL;
}

bench_engine bench_engine_of(takt_runtime *runtime, takt_model *model,
                             const takt_model_options *options) {
    const bench_target target = {options->streams + options->queue_requests, send_call, receive,
                                 release};
    return (bench_engine){.target = target, .runtime = runtime, .model = model};
}
