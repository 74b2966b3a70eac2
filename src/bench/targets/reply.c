#include "bench/targets/reply.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/json.h"
#include "base/os.h"

enum { MOST_EVENT_BYTES = 1024 * 1024, MOST_REASONING_BYTES = 4 * 1024 * 1024, QUOTED_BYTES = 200 };

static int quoted_size(takt_text text) {
    return (int)takt_min(text.size, QUOTED_BYTES);
}

/* ---- Errors ---- */

/* Servers put it in "error", in that object's "message", or in a "message" of their own. */
static takt_text message_in(const json_t *body, takt_text otherwise) {
    const json_t *error = json_object_get(body, "error");
    const json_t *places[] = {json_object_get(error, "message"), error,
                              json_object_get(body, "message")};
    for (size_t i = 0; i < TAKT_COUNT(places); i++)
        if (json_is_string(places[i]))
            return takt_json_text(places[i]);
    return otherwise;
}

void bench_reply_refuse(bench_call *call, long code, takt_text body) {
    json_t *json = json_loadb(body.bytes, body.size, JSON_ALLOW_NUL, NULL);
    const takt_text message = message_in(json, body);
    const bool is_request_at_fault = code == 400 || code == 413 || code == 422;
    bench_call_fail(call, is_request_at_fault ? TAKT_ERR_ARGUMENT : TAKT_ERR_IO, "HTTP %ld: %.*s",
                    code, quoted_size(message), message.bytes);
    json_decref(json);
}

/* ---- Chunks ---- */

static void read_figure(double *figure, const json_t *object, const char *name) {
    const json_t *number = json_object_get(object, name);
    const double value = json_number_value(number);
    if (json_is_number(number) && value >= 0 && value <= (double)UINT32_MAX)
        *figure = value;
}

static void read_figures(bench_reply *reply, const json_t *chunk) {
    bench_usage *known = &reply->call->usage;
    const json_t *llama = json_object_get(chunk, "timings");
    read_figure(&known->prefill_ms, llama, "prompt_ms");
    read_figure(&known->cached_tokens, llama, "cache_n");
    read_figure(&known->drafted_tokens, llama, "draft_n");
    read_figure(&known->accepted_tokens, llama, "draft_n_accepted");

    const json_t *usage = json_object_get(chunk, "usage");
    read_figure(&known->input_tokens, usage, "prompt_tokens");
    read_figure(&known->output_tokens, usage, "completion_tokens");
    read_figure(&known->cached_tokens, json_object_get(usage, "prompt_tokens_details"),
                "cached_tokens");

    const json_t *takt = json_object_get(chunk, "takt");
    if (!json_is_object(takt))
        return;
    reply->is_takt = true;
    double queue_ms = 0;
    double first_token_ms = NAN;
    read_figure(&queue_ms, takt, "queue_ms");
    read_figure(&first_token_ms, json_object_get(takt, "timings"), "prefill_ms");
    known->prefill_ms = first_token_ms - queue_ms;
    read_figure(&known->drafted_tokens, takt, "drafted_tokens");
    read_figure(&known->accepted_tokens, takt, "accepted_tokens");
}

static void add_logprob(bench_call *call, const json_t *token, const json_t *logprob) {
    const takt_text text = takt_json_text(token);
    bench_call_add_logprob(call, (int64_t)XXH3_64bits(text.bytes, text.size),
                           json_is_number(logprob) ? json_number_value(logprob) : (double)NAN);
}

/* Chats have a list of objects, and plain completions two lists. */
static void read_logprobs(bench_call *call, const json_t *logprobs) {
    const json_t *content = json_object_get(logprobs, "content");
    for (size_t i = 0; i < json_array_size(content); i++) {
        const json_t *entry = json_array_get(content, i);
        add_logprob(call, json_object_get(entry, "token"), json_object_get(entry, "logprob"));
    }
    const json_t *tokens = json_object_get(logprobs, "tokens");
    const json_t *values = json_object_get(logprobs, "token_logprobs");
    for (size_t i = 0; i < json_array_size(tokens); i++)
        add_logprob(call, json_array_get(tokens, i), json_array_get(values, i));
}

static const json_t *either(const json_t *first, const json_t *second) {
    return json_is_string(first) ? first : second;
}

static void read_choice(bench_reply *reply, const json_t *choice, uint64_t now_ns) {
    bench_call *call = reply->call;
    const json_t *delta = json_object_get(choice, "delta");
    const takt_text text =
        takt_json_text(either(json_object_get(delta, "content"), json_object_get(choice, "text")));
    const takt_text reasoning = takt_json_text(
        either(json_object_get(delta, "reasoning_content"), json_object_get(delta, "reasoning")));
    const bool has_output = text.size > 0 || reasoning.size > 0 ||
                            json_array_size(json_object_get(delta, "tool_calls")) > 0;
    if (has_output)
        bench_call_add_chunk(call, now_ns, NAN);
    if (call->manner->wants_bits)
        bench_call_add_text(call, reasoning);
    bench_call_add_text(call, text);
    if (!call->manner->wants_bits && !bench_list_append(&reply->reasoning, reasoning.bytes,
                                                        reasoning.size, 1, MOST_REASONING_BYTES))
        bench_call_fail(call, TAKT_ERR_LIMIT, "the reasoning is longer than %d bytes",
                        MOST_REASONING_BYTES);
    read_logprobs(call, json_object_get(choice, "logprobs"));

    const takt_text finish = takt_json_member_text(choice, "finish_reason");
    if (takt_text_is(finish, "error") || takt_text_is(finish, "abort"))
        bench_call_fail(call, TAKT_ERR_IO, "the stream's finish_reason is %s", finish.bytes);
    if (finish.size > 0 && !reply->finished_ns) {
        reply->finished_ns = now_ns;
        reply->ended_its_turn = takt_text_is(finish, "stop") && !has_output;
    }
}

static void read_event(bench_reply *reply, takt_text data, uint64_t now_ns) {
    reply->has_events = true;
    if (takt_text_is(data, "[DONE]"))
        return;
    json_t *chunk = json_loadb(data.bytes, data.size, JSON_ALLOW_NUL, NULL);
    const json_t *error = json_object_get(chunk, "error");
    if (!json_is_object(chunk)) {
        bench_call_fail(reply->call, TAKT_ERR_FORMAT,
                        "the stream has an event that is not a JSON object: %.*s",
                        quoted_size(data), data.bytes);
    } else if (takt_json_is_set(error)) {
        const takt_text message = message_in(chunk, data);
        bench_call_fail(reply->call, TAKT_ERR_IO, "the stream ended in an error: %.*s",
                        quoted_size(message), message.bytes);
    } else {
        read_choice(reply, json_array_get(json_object_get(chunk, "choices"), 0), now_ns);
        read_figures(reply, chunk);
    }
    json_decref(chunk);
}

/* ---- Server-sent events ---- */

static void gather(bench_reply *reply, bench_list *list, takt_text text) {
    if (!bench_list_append(list, text.bytes, text.size, 1, MOST_EVENT_BYTES))
        bench_call_fail(reply->call, TAKT_ERR_LIMIT, "the stream has an event of over %d bytes",
                        MOST_EVENT_BYTES);
}

static void end_event(bench_reply *reply, uint64_t now_ns) {
    if (reply->data.count > 0)
        read_event(reply, bench_list_text(&reply->data), now_ns);
    reply->data.count = 0;
}

static void end_line(bench_reply *reply, uint64_t now_ns) {
    takt_text line = bench_list_text(&reply->line);
    reply->line.count = 0;
    if (line.size > 0 && line.bytes[line.size - 1] == '\r')
        line.size--;
    if (line.size == 0)
        end_event(reply, now_ns);

    size_t start = strlen("data:");
    if (line.size < start || memcmp(line.bytes, "data:", start) != 0)
        return;
    start += line.size > start && line.bytes[start] == ' ';
    if (reply->data.count > 0)
        gather(reply, &reply->data, takt_text_of("\n"));
    gather(reply, &reply->data, (takt_text){line.bytes + start, line.size - start});
}

void bench_reply_take(bench_reply *reply, takt_text bytes, uint64_t now_ns) {
    while (bytes.size > 0 && reply->call->outcome == BENCH_OPEN) {
        const char *line_end = memchr(bytes.bytes, '\n', bytes.size);
        const size_t size = line_end ? (size_t)(line_end - bytes.bytes) : bytes.size;
        gather(reply, &reply->line, (takt_text){bytes.bytes, size});
        if (!line_end)
            return;
        end_line(reply, now_ns);
        bytes = (takt_text){line_end + 1, bytes.size - size - 1};
    }
}

/* ---- Tokens ---- */

static double count_tokens(takt_tokenizer *tokenizer, takt_text text) {
    size_t count = 0;
    const bool is_counted = takt_tokenize(tokenizer, text, 0, NULL, 0, &count, NULL) == TAKT_OK;
    return is_counted ? (double)count : (double)NAN;
}

/* A server says how many tokens a reply has, but not how many each chunk has. */
static void spread_tokens(bench_reply *reply) {
    bench_call *call = reply->call;
    const size_t count = call->chunks.count;
    double tokens = call->usage.output_tokens;
    if (count == 0) {
        bench_call_add_chunk(call, reply->finished_ns, tokens);
        return;
    }
    if (reply->ended_its_turn && tokens > (double)count) {
        bench_call_add_chunk(call, reply->finished_ns, 1);
        tokens--;
    }
    bench_chunk *chunks = call->chunks.items;
    for (size_t i = 0; i < count; i++) {
        const double before = ceil(tokens * (double)i / (double)count);
        chunks[i].tokens = ceil(tokens * (double)(i + 1) / (double)count) - before;
    }
}

void bench_reply_end(bench_reply *reply, takt_tokenizer *tokenizer) {
    bench_call *call = reply->call;
    const uint64_t now_ns = takt_os_now_ns();
    end_line(reply, now_ns);
    end_event(reply, now_ns);
    if (!reply->has_events)
        bench_call_fail(call, TAKT_ERR_FORMAT, "the reply is not a stream of server-sent events");
    if (!reply->finished_ns)
        bench_call_fail(call, TAKT_ERR_IO, "the stream ended before its finish_reason");
    if (reply->owes_usage && isnan(call->usage.output_tokens))
        bench_call_fail(call, TAKT_ERR_IO, "the stream ended before its usage");
    if (call->outcome != BENCH_OPEN)
        return;

    if (isnan(call->usage.output_tokens) && tokenizer)
        call->usage.output_tokens = count_tokens(tokenizer, bench_call_answer(call)) +
                                    count_tokens(tokenizer, bench_list_text(&reply->reasoning));
    spread_tokens(reply);
    bench_call_end(call, BENCH_ANSWERED);
}

void bench_reply_free(bench_reply *reply) {
    free(reply->line.items);
    free(reply->data.items);
    free(reply->reasoning.items);
}
