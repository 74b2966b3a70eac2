/* POST /v1/chat/completions */
#include "server/conversation.h"
#include "server/reply.h"

/* ---- The reply ---- */

enum { CONTENT, REASONING, LOGPROBS };

static void put_text(server_writer *out, const char *opening, server_writer *part) {
    server_put(out, opening);
    server_put_moved(out, part);
    server_put(out, "\"");
}

/* A delta holds what is new. The first also has what every whole message has. */
static void put_message(server_generation *generation, server_choice *choice) {
    server_writer *out = &generation->out;
    const bool has_content = !choice->has_begun || server_writer_size(&choice->parts[CONTENT]) > 0;
    server_put(out, generation->is_streamed ? ",\"delta\":{" : ",\"message\":{");
    if (!choice->has_begun)
        server_put(out, "\"role\":\"assistant\",\"refusal\":null,");
    if (has_content)
        put_text(out, "\"content\":\"", &choice->parts[CONTENT]);
    if (server_writer_size(&choice->parts[REASONING]) > 0) {
        server_put(out, has_content ? "," : "");
        put_text(out, "\"reasoning_content\":\"", &choice->parts[REASONING]);
    }
    server_put(out, "}");
    choice->has_begun = true;
}

static void put_choice(server_generation *generation, server_choice *choice) {
    server_writer *out = &generation->out;
    put_message(generation, choice);
    if (!generation->has_logprobs) {
        server_put(out, ",\"logprobs\":null");
        return;
    }
    server_put(out, ",\"logprobs\":{\"content\":[");
    server_put_moved(out, &choice->parts[LOGPROBS]);
    server_put(out, "],\"refusal\":null}");
}

static const server_envelope envelope = {"chatcmpl-", "chat.completion", "chat.completion.chunk",
                                         put_choice};

static void take(server_generation *generation, server_choice *choice, const takt_event *event) {
    const bool has_logprob = generation->has_logprobs && event->kind == TAKT_EVENT_TOKEN;
    server_put_escaped(&choice->parts[event->is_reasoning ? REASONING : CONTENT], event->text);
    if (has_logprob)
        server_put_logprob(&choice->parts[LOGPROBS], generation, event);
    if (!generation->is_streamed)
        return;
    if (event->text.size > 0 || has_logprob || !choice->has_begun)
        server_put_chunk(generation, &envelope, choice, false);
    if (event->kind == TAKT_EVENT_END)
        server_put_chunk(generation, &envelope, choice, true);
}

static void finish(server_generation *generation) {
    server_put_ending(generation, &envelope);
}

static const server_dialect dialect = {
    .take = take, .finish = finish, .break_off = server_put_fault_chunk};

/* ---- The request ---- */

static const server_field fields[] = {
    {"messages", server_read_messages, SERVER_IN_ORDER(conversation), .is_required = true},
    SERVER_TOKEN_LIMIT("max_tokens"),
    SERVER_TOKEN_LIMIT("max_completion_tokens"),
    {"n", server_read_count, SERVER_IN_ORDER(samples), 1, SERVER_MAX_CHOICES},
    {"logprobs", server_read_flag, SERVER_IN_ORDER(options.logprobs)},
    SERVER_EFFORT("reasoning_effort"),
    SERVER_RESPONSE_FORMAT,

    SERVER_ONLY("functions", "there is no tool calling", "[]"),
    SERVER_ONLY("function_call", "there is no tool calling", "none", "auto"),
    SERVER_ONLY("modalities", "the model gives nothing but text", "[\"text\"]"),
    SERVER_ONLY("verbosity", "ask for a length in the prompt", "medium"),
    SERVER_REFUSED("audio", "the model gives nothing but text"),
    SERVER_REFUSED("web_search_options", "the server makes no connections"),
    SERVER_HARMLESS("metadata"),
    SERVER_HARMLESS("prediction"),
    {.more = server_conversation_fields},
};

bool server_answer_chat(server_call *call) {
    server_order order;
    server_order_init(&order, call, "messages");
    return server_read_object(call, fields, call->body, &order) &&
           server_conversation_finish(call, &order) && server_generate(call, &order, &dialect);
}
