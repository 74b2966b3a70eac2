/* A response is a list of items: reasoning and a message, each with one part of text, and then
 * calls. A stream tells of each as it opens, grows and closes, and at its end repeats the whole. */
#include <inttypes.h>
#include <stdio.h>

#include "server/generation/reply.h"
#include "server/routes/responses.h"

enum {
    SETTINGS, /* The members that repeat the request. */
    ITEMS,    /* Those that are closed. */
    TEXT,     /* Of the open item, or its arguments. */
    LOGPROBS,
    NEW_LOGPROBS, /* Those that are not yet streamed. */
};

typedef struct item_kind {
    const char *id_prefix;
    const char *members;
    const char *part_type; /* The subject of its events. */
    bool is_message;
} item_kind;

static const item_kind reasoning = {"rs", "\"type\":\"reasoning\",\"summary\":[]",
                                    "reasoning_text"};
static const item_kind message = {"msg", "\"type\":\"message\",\"role\":\"assistant\"",
                                  "output_text", .is_message = true};
static const item_kind function_call = {"fc", "\"type\":\"function_call\"",
                                        "function_call_arguments"};

typedef struct progress {
    const item_kind *open_item; /* NULL between items. */
    uint32_t item_index;
    uint32_t events;
    char tool_name[SERVER_MAX_TOOL_NAME_BYTES + 1]; /* Of the open call. */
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

static void put_call_members(server_writer *out, server_generation *generation) {
    const progress *now = generation->state;
    server_put_format(out, ",\"name\":\"%s\",\"arguments\":\"", now->tool_name);
    server_put_copy(out, part_of(generation, TEXT));
    server_put(out, "\"");
}

static void put_item(server_writer *out, server_generation *generation, const char *status) {
    const progress *now = generation->state;
    server_put(out, "{\"id\":");
    put_item_id(out, generation);
    server_put_format(out, ",%s,\"status\":\"%s\"", now->open_item->members, status);
    if (now->open_item == &function_call) {
        server_put(out, ",\"call_id\":");
        server_put_call_id(out, generation, generation->choices, now->item_index);
        put_call_members(out, generation);
        server_put(out, "}");
        return;
    }
    server_put(out, ",\"content\":[");
    if (strcmp(status, "in_progress") != 0)
        put_part(out, generation);
    server_put(out, "]}");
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
        server_put_usage(generation, "input", "output", ",\"cache_write_tokens\":0");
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
    if (now->open_item != &function_call)
        server_put(&generation->out, ",\"content_index\":0");
    server_put_format(&generation->out, ",\"output_index\":%u,\"item_id\":", now->item_index);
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

static void stream_done(server_generation *generation) {
    const progress *now = generation->state;
    begin_part_event(generation, now->open_item->part_type, "done");
    if (now->open_item == &function_call) {
        put_call_members(&generation->out, generation);
        end_event(generation);
        return;
    }
    put_text_members(&generation->out, generation);
    end_event(generation);
    stream_part(generation, "done");
}

/* ---- Items ---- */

static void close_item(server_generation *generation, const char *status) {
    progress *now = generation->state;
    if (generation->is_streamed) {
        stream_done(generation);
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
    if (generation->is_streamed)
        stream_item(generation, "added", "in_progress");
    if (generation->is_streamed && kind != &function_call)
        stream_part(generation, "added");
}

static void open_call(server_generation *generation, takt_text name) {
    progress *now = generation->state;
    if (now->open_item)
        close_item(generation, "completed");
    snprintf(now->tool_name, sizeof now->tool_name, "%.*s", (int)name.size, name.bytes);
    open_item(generation, &function_call);
}

static void add_text(server_generation *generation, const item_kind *kind, takt_text text) {
    open_item(generation, kind);
    server_put_escaped(part_of(generation, TEXT), text);
    if (generation->is_streamed)
        stream_delta(generation, text);
}

/* ---- The dialect ---- */

static void begin(server_generation *generation, const server_call *call,
                  const server_order *order) {
    server_put_settings(part_of(generation, SETTINGS), call, order);
    if (generation->is_streamed) {
        stream_response(generation, "created", "in_progress");
        stream_response(generation, "in_progress", "in_progress");
    }
}

static void take_piece(void *generation, server_piece piece) {
    static const item_kind *const kinds[] = {
        [SERVER_PIECE_REASONING] = &reasoning,
        [SERVER_PIECE_TEXT] = &message,
        [SERVER_PIECE_ARGUMENTS] = &function_call,
    };
    if (piece.kind == SERVER_PIECE_CALL)
        open_call(generation, piece.text);
    else
        add_text(generation, kinds[piece.kind], piece.text);
}

static void take(server_generation *generation, server_choice *choice, const takt_event *event) {
    if (!generation->has_logprobs || event->kind != TAKT_EVENT_TOKEN || event->is_reasoning) {
        server_split(&choice->splitter, event, take_piece, generation);
        return;
    }
    /* There are no calls where there are logprobs. A token has one even if it has no text. */
    open_item(generation, &message);
    server_put_logprob(&choice->parts[LOGPROBS], generation, event);
    if (generation->is_streamed)
        server_put_logprob(&choice->parts[NEW_LOGPROBS], generation, event);
    add_text(generation, &message, event->text);
}

static void finish(server_generation *generation) {
    const progress *now = generation->state;
    const bool is_cut_short = server_is_cut_short(&generation->choices[0]);
    const char *status = is_cut_short ? "incomplete" : "completed";
    /* A response has a message, unless it has calls or was cut short while it reasoned. */
    if (!now->open_item || (now->open_item == &reasoning && !is_cut_short))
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
