#include "server/responses.h"

#include "server/conversation.h"

#define STATELESS "nothing is stored, so send the whole conversation as 'input'"

/* The other things that can be included come with tools or pictures, so there are none. */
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
    SERVER_HARMLESS("max_tool_calls"),
    {.more = server_conversation_fields},
};

bool server_answer_responses(server_call *call) {
    server_order order;
    server_order_init(&order, call, "input");
    return server_read_object(call, fields, call->body, &order) &&
           server_conversation_finish(call, &order) &&
           server_generate(call, &order, &server_responses_dialect);
}
