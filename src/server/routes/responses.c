#include "server/routes/responses.h"

#include <float.h>

#include "server/generation/conversation.h"
#include "server/request/choosing.h"
#include "server/routes/routes.h"

#define STATELESS "nothing is stored, so send the whole conversation as 'input'"

/* The other things that can be included come with OpenAI's own tools or with stored input, so there
 * are none. */
static bool read_inclusion(server_call *call, const server_field *field, json_t *value,
                           void *slot) {
    takt_text name;
    if (!server_read_text(call, field, value, &name))
        return false;
    *(bool *)slot |= takt_text_is(name, "message.output_text.logprobs");
    return true;
}

static bool read_include(server_call *call, const server_field *field, json_t *value, void *slot) {
    return server_read_items(call, field, value, read_inclusion, slot, 0);
}

/* The reply repeats it, so it must have the shape that a reply's has. */
static bool read_metadata(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    (void)slot;
    bool is_valid = json_is_object(value);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        is_valid &= json_is_string(json_object_iter_value(at));
    return is_valid || server_fail_value(call, "an object of strings");
}

static const server_field reasoning_fields[] = {
    SERVER_EFFORT("effort"),
    SERVER_ONLY("summary", "the reasoning is given whole", "auto"),
    SERVER_ONLY("generate_summary", "the reasoning is given whole", "auto"),
    SERVER_ONLY("context", "the model's template decides what it keeps", "auto"),
    SERVER_ONLY("mode", "the model has no other", "standard"),
    {0},
};

static const server_field text_fields[] = {
    {"format", server_read_text_format, SERVER_IN_ORDER(format)},
    SERVER_ONLY("verbosity", "ask for a length in the prompt", "medium"),
    {0},
};

static const server_field fields[] = {
    SERVER_REFUSED("previous_response_id", STATELESS),
    SERVER_REFUSED("conversation", STATELESS),
    SERVER_REFUSED("prompt", STATELESS),
    SERVER_ONLY("background", "nothing is stored", "false"),
    SERVER_ONLY("context_management", "see 'truncation'", "[]"),

    {"input", server_read_input, SERVER_IN_ORDER(conversation), .is_required = true},
    {"instructions", server_read_text, SERVER_IN_ORDER(conversation.instructions)},
    SERVER_TOKEN_LIMIT("max_output_tokens"),
    {"reasoning", server_read_nested, .more = reasoning_fields},
    {"text", server_read_nested, .more = text_fields},
    {"include", read_include, SERVER_IN_ORDER(options.logprobs)},
    {"metadata", read_metadata},
    /* It counts only the calls of OpenAI's own tools. */
    SERVER_HARMLESS("max_tool_calls"),
    {.more = server_conversation_fields},
};

/* Only a message has a place for them, and one token can be both its end and a call's start. */
static bool check_logprobs(server_call *call, const server_order *order) {
    const takt_request_options *options = &order->options;
    if (order->tools.mode == SERVER_TOOLS_NONE ||
        (!options->logprobs && options->top_logprobs == 0))
        return true;
    return server_fail(&call->fault, SERVER_UNSUPPORTED,
                       options->logprobs ? "include" : "top_logprobs",
                       "a response that may call tools has no logprobs; a chat completion has");
}

bool server_answer_responses(server_call *call) {
    if (!server_choose_model(call, true))
        return false;
    server_order order;
    server_order_init(&order, call, "input");
    return server_read_object(call, fields, call->body, &order) && check_logprobs(call, &order) &&
           server_conversation_finish(call, &order) &&
           server_hold_to_calls(call, &order.tools, &order.format) &&
           server_generate(call, &order, &server_responses_dialect);
}

/* ---- The request, as its reply repeats it ---- */

static void put_given(server_writer *out, const json_t *object, const char *name,
                      const char *otherwise) {
    const json_t *value = json_object_get(object, name);
    server_put_format(out, "\"%s\":", name);
    if (takt_json_is_set(value))
        server_put_json(out, value);
    else
        server_put(out, otherwise);
}

static void put_tools(server_writer *out, const server_call *call, const server_tools *tools) {
    server_put(out, ",\"tools\":[");
    for (size_t i = 0; i < tools->count; i++) {
        server_put(out, i > 0 ? "," : "");
        server_put(out, "{\"type\":\"function\",\"strict\":true,");
        server_put_function(out, &tools->items[i], JSON_COMPACT);
        server_put(out, "}");
    }
    server_put(out, "],");
    put_given(out, call->body, "tool_choice", "\"auto\"");
    server_put_format(out, ",\"parallel_tool_calls\":%s",
                      server_most_calls(call, tools) > 1 ? "true" : "false");
}

void server_put_settings(server_writer *out, const server_call *call, const server_order *order) {
    static const char *const repeated[] = {"instructions", "metadata", "truncation"};
    server_put(out, ",\"model\":");
    server_put_string(out, takt_text_of(call->served->name));
    for (size_t i = 0; i < TAKT_COUNT(repeated); i++) {
        server_put(out, ",");
        put_given(out, call->body, repeated[i], "null");
    }
    const takt_request_options *options = &order->options;
    if (options->max_tokens != TAKT_UNLIMITED)
        server_put_format(out, ",\"max_output_tokens\":%u", options->max_tokens);
    server_put_format(out, ",\"temperature\":%.*g,\"top_p\":%.*g", FLT_DIG,
                      (double)options->temperature, FLT_DIG, (double)options->top_p);
    put_tools(out, call, &order->tools);
    server_put(out, ",\"text\":{");
    put_given(out, json_object_get(call->body, "text"), "format", "{\"type\":\"text\"}");
    server_put(out, "}");
}
