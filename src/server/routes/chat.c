/* POST /v1/chat/completions */
#include "server/generation/conversation.h"
#include "server/generation/envelope.h"
#include "server/request/choosing.h"
#include "server/routes/relay.h"
#include "server/routes/routes.h"

/* ---- The reply ---- */

enum {
    CONTENT,
    REASONING,
    CALLS, /* The last is left open, in its arguments. */
    LOGPROBS,
};

#define CALL_END "\"}}"

static void put_member(server_writer *members, const char *opening, server_writer *part,
                       const char *closing) {
    server_put_comma(members);
    server_put(members, opening);
    server_put_moved(members, part);
    server_put(members, closing);
}

/* An answer that is nothing but calls has null, so a stream that may be one starts with that. */
static void put_content(server_writer *members, server_choice *choice) {
    const bool may_call = choice->splitter.syntax != NULL;
    const bool has_ended = choice->result.finish != TAKT_FINISH_NONE;
    const bool is_text =
        may_call ? has_ended && choice->splitter.call_count == 0 : !choice->has_begun;
    if (is_text || server_writer_size(&choice->parts[CONTENT]) > 0)
        put_member(members, "\"content\":\"", &choice->parts[CONTENT], "\"");
    else if (!choice->has_begun)
        server_put(members, ",\"content\":null");
}

/* A delta holds what is new. The first also has what every whole message has. */
static void put_message(server_generation *generation, server_choice *choice) {
    server_writer members = {0};
    if (!choice->has_begun)
        server_put(&members, "\"role\":\"assistant\",\"refusal\":null");
    put_content(&members, choice);
    if (server_writer_size(&choice->parts[REASONING]) > 0)
        put_member(&members, "\"reasoning_content\":\"", &choice->parts[REASONING], "\"");
    if (server_writer_size(&choice->parts[CALLS]) > 0)
        put_member(&members, "\"tool_calls\":[", &choice->parts[CALLS], CALL_END "]");
    choice->has_begun = true;

    server_put(&generation->out, generation->is_streamed ? ",\"delta\":{" : ",\"message\":{");
    server_put_moved(&generation->out, &members);
    server_put(&generation->out, "}");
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

static void open_call(const server_generation *generation, server_choice *choice, takt_text name) {
    server_writer *calls = &choice->parts[CALLS];
    const uint32_t index = choice->splitter.call_count - 1;
    server_put(calls, server_writer_size(calls) > 0 ? CALL_END ",{" : "{");
    if (generation->is_streamed)
        server_put_format(calls, "\"index\":%u,", index);
    server_put(calls, "\"id\":");
    server_put_call_id(calls, generation, choice, index);
    server_put(calls, ",\"type\":\"function\",\"function\":{\"name\":");
    server_put_string(calls, name);
    server_put(calls, ",\"arguments\":\"");
}

static void add_arguments(server_choice *choice, takt_text text) {
    server_writer *calls = &choice->parts[CALLS];
    if (server_writer_size(calls) == 0)
        server_put_format(calls, "{\"index\":%u,\"function\":{\"arguments\":\"",
                          choice->splitter.call_count - 1);
    server_put_escaped(calls, text);
}

typedef struct taker {
    const server_generation *generation;
    server_choice *choice;
    bool has_news;
} taker;

static void take_piece(void *user, server_piece piece) {
    taker *to = user;
    to->has_news = true;
    if (piece.kind == SERVER_PIECE_CALL)
        open_call(to->generation, to->choice, piece.text);
    else if (piece.kind == SERVER_PIECE_ARGUMENTS)
        add_arguments(to->choice, piece.text);
    else if (piece.kind == SERVER_PIECE_REASONING)
        server_put_escaped(&to->choice->parts[REASONING], piece.text);
    else
        server_put_escaped(&to->choice->parts[CONTENT], piece.text);
}

static void take(server_generation *generation, server_choice *choice, const takt_event *event) {
    const bool has_logprob = generation->has_logprobs && event->kind == TAKT_EVENT_TOKEN;
    taker to = {generation, choice};
    server_split(&choice->splitter, event, take_piece, &to);
    if (has_logprob)
        server_put_logprob(&choice->parts[LOGPROBS], generation, event);
    if (!generation->is_streamed)
        return;
    if (to.has_news || has_logprob || !choice->has_begun)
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

    SERVER_ONLY("functions", "use 'tools'", "[]"),
    SERVER_ONLY("function_call", "use 'tool_choice'", "none", "auto"),
    SERVER_ONLY("modalities", "the model gives nothing but text", "[\"text\"]"),
    SERVER_ONLY("verbosity", "ask for a length in the prompt", "medium"),
    SERVER_REFUSED("audio", "the model gives nothing but text"),
    SERVER_REFUSED("web_search_options", "the server searches nothing"),
    SERVER_HARMLESS("metadata"),
    SERVER_HARMLESS("prediction"),
    {.more = server_conversation_fields},
};

bool server_answer_chat(server_call *call) {
    if (!server_choose_model(call, true))
        return false;
    server_order order;
    server_order_init(&order, call, "messages");
    order.tools.are_nested = true;
    /* Only a request that has been read to its end is known not to be private. */
    if (!server_read_object(call, fields, call->body, &order))
        return false;
    const bool has_started = server_conversation_finish(call, &order) &&
                             server_hold_to_calls(call, &order.tools, &order.format) &&
                             server_generate(call, &order, &dialect);
    return has_started || (!server_is_put_off(call) && server_relay(call, &order));
}
