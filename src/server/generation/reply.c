#include "server/generation/reply.h"

#include <inttypes.h>

typedef struct token_counts {
    uint32_t prompt_tokens; /* Each prompt counts once, however many samples it has. */
    uint32_t cached_tokens;
    uint32_t generated_tokens;
    uint32_t reasoning_tokens;
} token_counts;

static token_counts usage_of(const server_generation *generation) {
    token_counts usage = {0};
    for (size_t i = 0; i < generation->choice_count; i++) {
        const takt_result *result = &generation->choices[i].result;
        usage.generated_tokens += result->generated_tokens;
        usage.reasoning_tokens += result->reasoning_tokens;
        if (i % generation->samples == 0) {
            usage.prompt_tokens += result->prompt_tokens;
            usage.cached_tokens += result->cached_tokens;
        }
    }
    return usage;
}

void server_put_usage(server_generation *generation, const char *input, const char *output,
                      const char *input_details) {
    const token_counts usage = usage_of(generation);
    server_writer *out = &generation->out;
    server_put_format(out, ",\"usage\":{\"%s_tokens\":%u,\"%s_tokens\":%u,\"total_tokens\":%u",
                      input, usage.prompt_tokens, output, usage.generated_tokens,
                      usage.prompt_tokens + usage.generated_tokens);
    server_put_format(out, ",\"%s_tokens_details\":{\"cached_tokens\":%u%s}", input,
                      usage.cached_tokens, input_details);
    server_put_format(out, ",\"%s_tokens_details\":{\"reasoning_tokens\":%u}}", output,
                      usage.reasoning_tokens);
}

bool server_is_cut_short(const server_choice *choice) {
    const takt_finish finish = choice->result.finish;
    return finish != TAKT_FINISH_END_OF_TURN && finish != TAKT_FINISH_STOP_STRING;
}

void server_put_call_id(server_writer *out, const server_generation *generation,
                        const server_choice *choice, uint32_t index) {
    server_put_format(out, "\"call_%s%02x%02x\"", generation->exchange->id, choice->index, index);
}

/* ---- Logprobs ---- */

takt_text server_token_text(const server_generation *generation, takt_token token) {
    return takt_token_text(takt_model_tokenizer(generation->served->model), token);
}

/* Leaves the object open. */
static void put_candidate(server_writer *out, const server_generation *generation,
                          takt_logprob candidate) {
    const takt_text text = server_token_text(generation, candidate.token);
    server_put(out, "{\"token\":");
    server_put_string(out, text);
    server_put(out, ",\"logprob\":");
    server_put_float(out, candidate.logprob);
    server_put(out, ",\"bytes\":[");
    for (size_t i = 0; i < text.size; i++)
        server_put_format(out, "%s%u", i > 0 ? "," : "", (unsigned char)text.bytes[i]);
    server_put(out, "]");
}

void server_put_logprob(server_writer *list, const server_generation *generation,
                        const takt_event *event) {
    server_put_comma(list);
    put_candidate(list, generation, (takt_logprob){event->token, event->logprob});
    server_put(list, ",\"top_logprobs\":[");
    for (size_t i = 0; i < event->top_count; i++) {
        server_put(list, i > 0 ? "," : "");
        put_candidate(list, generation, event->top[i]);
        server_put(list, "}");
    }
    server_put(list, "]}");
}

/* ---- Our own report ---- */

static void put_result(server_writer *out, const takt_result *result) {
    /* A seed is signed in a request, so it is here too. */
    server_put_format(out,
                      "\"seed\":%" PRId64 ",\"finish\":\"%s\",\"queue_ms\":%.3f,"
                      "\"queue_steps\":%u,\"pauses\":%u,\"reused_reply\":%s,"
                      "\"drafted_tokens\":%u,\"accepted_tokens\":%u,"
                      "\"timings\":{\"prefill_ms\":%.3f,\"decode_ms\":%.3f}",
                      (int64_t)result->seed, server_finish_names[result->finish], result->queue_ms,
                      result->queue_steps, result->pauses, result->reused_reply ? "true" : "false",
                      result->drafted_tokens, result->accepted_tokens, result->prefill_ms,
                      result->decode_ms);
}

void server_put_report(server_generation *generation, const server_choice *choice) {
    server_writer *out = &generation->out;
    server_put(out, ",\"takt\":{");
    put_result(out, choice ? &choice->result : &generation->choices[0].result);
    server_put_format(out, ",\"dropped_messages\":%zu", generation->dropped_messages);
    if (generation->involves_tools)
        server_put_format(out, ",\"tool_syntax\":%s",
                          server_tool_syntax_json(&generation->served->tool_syntax));
    if (!choice && generation->choice_count > 1) {
        server_put(out, ",\"choices\":[");
        for (size_t i = 0; i < generation->choice_count; i++) {
            server_put(out, i > 0 ? ",{" : "{");
            put_result(out, &generation->choices[i].result);
            server_put(out, "}");
        }
        server_put(out, "]");
    }
    server_put(out, "}");
}

void server_note_outcome(server_writer *notes, const server_generation *generation) {
    const token_counts usage = usage_of(generation);
    server_put_member(notes, "model", takt_text_of(generation->served->name));
    server_put_format(notes,
                      ",\"prompt_tokens\":%u,\"cached_tokens\":%u,\"generated_tokens\":%u,"
                      "\"first_token_ms\":%.3f,",
                      usage.prompt_tokens, usage.cached_tokens, usage.generated_tokens,
                      generation->first_token_ms);
    put_result(notes, &generation->choices[0].result);
}
