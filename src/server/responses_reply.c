/* A response is a list of items, reasoning and then a message, each with one part of text. A
 * stream tells of each as it opens, grows and closes, and at its end repeats the whole. */
#include <float.h>
#include <inttypes.h>

#include "server/reply.h"
#include "server/responses.h"

enum {
    SETTINGS, /* The members that repeat the request. */
    ITEMS,    /* Those that are closed. */
    TEXT,     /* Of the open item. */
    LOGPROBS,
    NEW_LOGPROBS, /* Those that are not yet streamed. */
};

typedef struct item_kind {
    const char *id_prefix;
    const char *members;
    const char *part_type;
    bool is_message;
} item_kind;

static const item_kind reasoning = {"rs", "\"type\":\"reasoning\",\"summary\":[]",
                                    "reasoning_text"};
static const item_kind message = {"msg", "\"type\":\"message\",\"role\":\"assistant\"",
                                  "output_text", .is_message = true};

typedef struct progress {
    const item_kind *open_item; /* NULL between items. */
    uint32_t item_index;
    uint32_t events;
} progress;

static server_writer *part_of(server_generation *generation, size_t part) {
    return &generation->choices[0].parts[part];
}

/* ---- Objects ---- */

static void put_item_id(server_writer *out, const server_generation *generation) {
    const progress *now = generation->state;
    server_put_format(out, "\"%s_%s%02x\"", now->open_item->id_prefix, generation->exchange->id,
                      now->item_index);
}

static void put_text_members(server_writer *out, server_generation *generation) {
    const progress *now = generation->state;
    server_put(out, ",\"text\":\"");
    server_put_copy(out, part_of(generation, TEXT));
    server_put(out, "\"");
    if (!now->open_item->is_message)
        return;
    server_put(out, ",\"logprobs\":[");
    server_put_copy(out, part_of(generation, LOGPROBS));
    server_put(out, "]");
}

static void put_part(server_writer *out, server_generation *generation) {
    const item_kind *kind = ((const progress *)generation->state)->open_item;
    server_put_format(out, "{\"type\":\"%s\"", kind->part_type);
    put_text_members(out, generation);
    server_put(out, kind->is_message ? ",\"annotations\":[]}" : "}");
}

static void put_item(server_writer *out, server_generation *generation, const char *status) {
    const progress *now = generation->state;
    server_put(out, "{\"id\":");
    put_item_id(out, generation);
    server_put_format(out, ",%s,\"status\":\"%s\",\"content\":[", now->open_item->members, status);
    if (strcmp(status, "in_progress") != 0)
        put_part(out, generation);
    server_put(out, "]}");
}

static void put_usage(server_generation *generation) {
    const server_usage usage = server_usage_of(generation);
    server_put_format(&generation->out,
                      ",\"usage\":{\"input_tokens\":%u,\"output_tokens\":%u,\"total_tokens\":%u,"
                      "\"input_tokens_details\":{\"cached_tokens\":%u,\"cache_write_tokens\":0},"
                      "\"output_tokens_details\":{\"reasoning_tokens\":%u}}",
                      usage.prompt_tokens, usage.generated_tokens,
                      usage.prompt_tokens + usage.generated_tokens, usage.cached_tokens,
                      usage.reasoning_tokens);
}

static void put_response(server_generation *generation, const char *status) {
    server_writer *out = &generation->out;
    server_put_format(out,
                      "{\"id\":\"resp_%s\",\"object\":\"response\",\"created_at\":%" PRId64
                      ",\"status\":\"%s\",\"error\":null,\"incomplete_details\":%s",
                      generation->exchange->id, generation->created_at, status,
                      strcmp(status, "incomplete") == 0 ? "{\"reason\":\"max_output_tokens\"}"
                                                        : "null");
    server_put_copy(out, part_of(generation, SETTINGS));
    server_put(out, ",\"output\":[");
    server_put_moved(out, part_of(generation, ITEMS));
    server_put(out, "]");
    if (generation->open_count == 0) {
        put_usage(generation);
        server_put_report(generation, NULL);
    }
    server_put(out, "}");
}

/* ---- Events ---- */

/* The type is "response.SUBJECT.VERB", or "response.VERB" with an empty subject. */
static void begin_event(server_generation *generation, const char *subject, const char *verb) {
    progress *now = generation->state;
    const char *dot = *subject ? "." : "";
    server_put_format(&generation->out,
                      "event: response.%s%s%s\ndata: {\"type\":\"response.%s%s%s\","
                      "\"sequence_number\":%u",
                      subject, dot, verb, subject, dot, verb, now->events++);
}

static void begin_part_event(server_generation *generation, const char *subject, const char *verb) {
    const progress *now = generation->state;
    begin_event(generation, subject, verb);
    server_put_format(&generation->out,
                      ",\"output_index\":%u,\"content_index\":0,\"item_id\":", now->item_index);
    put_item_id(&generation->out, generation);
}

static void end_event(server_generation *generation) {
    server_put(&generation->out, "}\n\n");
}

static void stream_response(server_generation *generation, const char *verb, const char *status) {
    begin_event(generation, "", verb);
    server_put(&generation->out, ",\"response\":");
    put_response(generation, status);
    end_event(generation);
}

static void stream_item(server_generation *generation, const char *verb, const char *status) {
    const progress *now = generation->state;
    begin_event(generation, "output_item", verb);
    server_put_format(&generation->out, ",\"output_index\":%u,\"item\":", now->item_index);
    put_item(&generation->out, generation, status);
    end_event(generation);
}

static void stream_part(server_generation *generation, const char *verb) {
    begin_part_event(generation, "content_part", verb);
    server_put(&generation->out, ",\"part\":");
    put_part(&generation->out, generation);
    end_event(generation);
}

static void stream_delta(server_generation *generation, takt_text text) {
    const progress *now = generation->state;
    server_writer *out = &generation->out;
    begin_part_event(generation, now->open_item->part_type, "delta");
    server_put(out, ",\"delta\":");
    server_put_string(out, text);
    if (now->open_item->is_message) {
        server_put(out, ",\"logprobs\":[");
        server_put_moved(out, part_of(generation, NEW_LOGPROBS));
        server_put(out, "]");
    }
    end_event(generation);
}

/* ---- Items ---- */

static void close_item(server_generation *generation, const char *status) {
    progress *now = generation->state;
    if (generation->is_streamed) {
        begin_part_event(generation, now->open_item->part_type, "done");
        put_text_members(&generation->out, generation);
        end_event(generation);
        stream_part(generation, "done");
        stream_item(generation, "done", status);
    }
    server_put_comma(part_of(generation, ITEMS));
    put_item(part_of(generation, ITEMS), generation, status);
    server_writer_clear(part_of(generation, TEXT));
    server_writer_clear(part_of(generation, LOGPROBS));
    now->open_item = NULL;
    now->item_index++;
}

static void open_item(server_generation *generation, const item_kind *kind) {
    progress *now = generation->state;
    if (now->open_item == kind)
        return;
    if (now->open_item)
        close_item(generation, "completed");
    now->open_item = kind;
    if (generation->is_streamed) {
        stream_item(generation, "added", "in_progress");
        stream_part(generation, "added");
    }
}

/* ---- The dialect ---- */

static void begin(server_generation *generation, const server_call *call,
                  const server_order *order) {
    static const char *const repeated[] = {"instructions", "metadata", "truncation"};
    server_writer *settings = part_of(generation, SETTINGS);
    server_put(settings, ",\"model\":");
    server_put_string(settings, takt_text_of(generation->served->name));
    for (size_t i = 0; i < TAKT_COUNT(repeated); i++) {
        server_put_format(settings, ",\"%s\":", repeated[i]);
        server_put_json(settings, json_object_get(call->body, repeated[i]));
    }
    const takt_request_options *options = &order->options;
    if (options->max_tokens != TAKT_UNLIMITED)
        server_put_format(settings, ",\"max_output_tokens\":%u", options->max_tokens);
    server_put_format(settings, ",\"temperature\":%.*g,\"top_p\":%.*g", FLT_DIG,
                      (double)options->temperature, FLT_DIG, (double)options->top_p);
    server_put(settings, ",\"tools\":[],\"tool_choice\":\"none\",\"parallel_tool_calls\":false");
    server_put(settings, ",\"text\":{\"format\":");
    if (order->format.kind == TAKT_FORMAT_TEXT)
        server_put(settings, "{\"type\":\"text\"}");
    else
        server_put_json(settings, json_object_get(json_object_get(call->body, "text"), "format"));
    server_put(settings, "}");

    if (generation->is_streamed) {
        stream_response(generation, "created", "in_progress");
        stream_response(generation, "in_progress", "in_progress");
    }
}

static void take(server_generation *generation, server_choice *choice, const takt_event *event) {
    const bool has_logprob =
        generation->has_logprobs && event->kind == TAKT_EVENT_TOKEN && !event->is_reasoning;
    if (event->text.size == 0 && !has_logprob)
        return;
    open_item(generation, event->is_reasoning ? &reasoning : &message);
    server_put_escaped(&choice->parts[TEXT], event->text);
    if (has_logprob)
        server_put_logprob(&choice->parts[LOGPROBS], generation, event);
    if (!generation->is_streamed)
        return;
    if (has_logprob)
        server_put_logprob(&choice->parts[NEW_LOGPROBS], generation, event);
    stream_delta(generation, event->text);
}

static void finish(server_generation *generation) {
    const progress *now = generation->state;
    const bool is_cut_short = server_is_cut_short(&generation->choices[0]);
    const char *status = is_cut_short ? "incomplete" : "completed";
    /* Only a response that was cut short while it reasoned has no message. */
    if (!is_cut_short || !now->open_item)
        open_item(generation, &message);
    close_item(generation, status);
    if (generation->is_streamed)
        stream_response(generation, status, status);
    else
        put_response(generation, status);
}

static void break_off(server_generation *generation, const server_fault *fault) {
    const progress *now = generation->state;
    server_put_format(&generation->out,
                      "event: error\ndata: {\"type\":\"error\",\"sequence_number\":%u,",
                      now->events);
    server_put_fault_members(&generation->out, fault);
    end_event(generation);
}

const server_dialect server_responses_dialect = {
    .state_bytes = sizeof(progress),
    .begin = begin,
    .take = take,
    .finish = finish,
    .break_off = break_off,
};
