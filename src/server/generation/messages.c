/* Reading messages. */
#include "base/json.h"
#include "server/generation/conversation.h"
#include "server/generation/parts.h"

/* An item of the client's list, whichever kind it is. */
typedef struct entry {
    server_message message;
    takt_text call_id; /* Of a result, whose text is the message's content. */
} entry;

#define IN_MESSAGE(member) offsetof(entry, message.member)
#define IN_CALL(member)    offsetof(server_past_call, member)

/* ---- Calls and results ---- */

static bool read_arguments(server_call *call, const server_field *field, json_t *value,
                           void *slot) {
    if (!server_read_text(call, field, value, slot))
        return false;
    const takt_text text = takt_json_text(value);
    if (takt_json_census_text(text).depth > SERVER_MAX_JSON_DEPTH)
        return server_fail_value(call, "nested at most %d deep", SERVER_MAX_JSON_DEPTH);
    takt_json json;
    takt_error error;
    const takt_status status =
        takt_json_parse(&json, text, call->field, call->arena.budget, &error);
    takt_json_free(&json);
    if (status == TAKT_ERR_SYSTEM)
        return server_fail_library(&call->fault, NULL, &error);
    if (status == TAKT_ERR_BUDGET)
        return server_fail(&call->fault, SERVER_TOO_LARGE, call->field,
                           "'%s' has too many JSON values; see --max-body", call->field);
    return status == TAKT_OK || server_fail_value(call, "a JSON object, in a string");
}

static const server_field function_fields[] = {
    {"name", server_read_tool_name, IN_CALL(name), .is_required = true},
    {"arguments", read_arguments, IN_CALL(arguments), .is_required = true},
    SERVER_HARMLESS("parsed_arguments"),
    {0},
};

static const server_field tool_call_fields[] = {
    SERVER_ONLY("type", "the only tools are functions", "function"),
    {"id", server_read_text, IN_CALL(id), .is_required = true},
    {"function", server_read_nested, .is_required = true, .more = function_fields},
    SERVER_HARMLESS("index"),
    {0},
};

static bool append_call(server_call *call, const server_field *table, json_t *value,
                        server_past_call **list) {
    while (*list)
        list = &(*list)->next;
    *list = server_take(call, 1, sizeof **list);
    return *list && server_read_object(call, table, value, *list);
}

static bool read_tool_call(server_call *call, const server_field *field, json_t *value,
                           void *slot) {
    (void)field;
    return append_call(call, tool_call_fields, value, slot);
}

static bool read_tool_calls(server_call *call, const server_field *field, json_t *value,
                            void *slot) {
    return server_read_items(call, field, value, read_tool_call, slot, 0);
}

static server_message *last_message(const server_conversation *conversation) {
    const size_t count = conversation->message_count;
    return count > 0 ? &conversation->messages[count - 1] : NULL;
}

static bool read_result(server_call *call, const server_field *table, json_t *value,
                        server_conversation *conversation) {
    entry given = {0};
    if (!server_read_object(call, table, value, &given))
        return false;
    const server_message *last = last_message(conversation);
    for (server_past_call *past = last ? last->calls : NULL; past; past = past->next) {
        if (!past->result.bytes && takt_text_equal(past->id, given.call_id)) {
            past->result = given.message.content;
            conversation->result_count++;
            return true;
        }
    }
    return server_fail_value(call, "the one result of a call just before it, and '%.64s' is none",
                             given.call_id.bytes);
}

/* ---- Messages ---- */

static const server_field message_fields[] = {
    {"role", server_read_word, IN_MESSAGE(role), .is_required = true,
     .words = SERVER_WORDS("system", "developer", "user", "assistant")},
    SERVER_REFUSED("function_call", "use 'tool_calls'"),
    SERVER_REFUSED("tool_call_id", "it belongs in a message whose role is 'tool'"),
    SERVER_REFUSED("audio", "the model gives nothing but text"),
    SERVER_REFUSED("refusal", "put the text in 'content'"),
    {"name", server_read_text, IN_MESSAGE(name)},
    {"reasoning_content", server_read_text, IN_MESSAGE(reasoning)},
    SERVER_HARMLESS("annotations"),
    SERVER_HARMLESS("parsed"),
    {0},
};

static const server_field callless_message_fields[] = {
    SERVER_ONLY("tool_calls", "only the assistant's message in a chat has calls", "[]"),
    {.more = message_fields},
};

static const server_field text_message_fields[] = {
    {"content", server_read_content, IN_MESSAGE(content), .is_required = true},
    {.more = callless_message_fields},
};

static const server_field user_message_fields[] = {
    {"content", server_read_user_content, offsetof(entry, message), .is_required = true},
    {.more = callless_message_fields},
};

static const server_field *fields_for_role(const json_t *message) {
    return takt_json_member_is(message, "role", "user") ? user_message_fields : text_message_fields;
}

static const server_field calling_message_fields[] = {
    {"content", server_read_content, IN_MESSAGE(content)},
    {"tool_calls", read_tool_calls, IN_MESSAGE(calls)},
    {.more = message_fields},
};

static const server_field tool_message_fields[] = {
    {"tool_call_id", server_read_text, offsetof(entry, call_id), .is_required = true},
    {"content", server_read_content, IN_MESSAGE(content), .is_required = true},
    SERVER_HARMLESS("role"),
    SERVER_HARMLESS("name"),
    {0},
};

static bool make_room(server_call *call, server_conversation *conversation, size_t count) {
    conversation->messages = server_take(call, count, sizeof *conversation->messages);
    return conversation->messages != NULL;
}

static void add_message(server_conversation *conversation, server_message message) {
    conversation->messages[conversation->message_count++] = message;
}

static bool read_message(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    const takt_text role = takt_json_member_text(value, "role");
    if (takt_text_is(role, "tool"))
        return read_result(call, tool_message_fields, value, slot);
    const bool has_calls = takt_text_is(role, "assistant") &&
                           json_array_size(json_object_get(value, "tool_calls")) > 0;
    entry given = {0};
    if (!server_read_object(call, has_calls ? calling_message_fields : fields_for_role(value),
                            value, &given))
        return false;
    add_message(slot, given.message);
    return true;
}

bool server_read_messages(server_call *call, const server_field *field, json_t *value, void *slot) {
    if (json_array_size(value) == 0)
        return server_fail_value(call, "a list of at least one message");
    return make_room(call, slot, json_array_size(value)) &&
           server_read_items(call, field, value, read_message, slot, 0);
}

/* ---- The input of a response ---- */

#define ITEM_FIELDS SERVER_HARMLESS("type"), SERVER_HARMLESS("id"), SERVER_HARMLESS("status")

static bool read_message_item(server_call *call, json_t *value, entry *given) {
    const server_field fields[] = {
        SERVER_ONLY("type", "the server has no other items", "message", "reasoning",
                    "function_call", "function_call_output"),
        SERVER_HARMLESS("id"),
        SERVER_HARMLESS("status"),
        SERVER_HARMLESS("phase"),
        {.more = fields_for_role(value)},
    };
    return server_read_object(call, fields, value, given);
}

static const server_field reasoning_item_fields[] = {
    {"content", server_read_content, IN_MESSAGE(reasoning)},
    SERVER_REFUSED("encrypted_content", "reasoning is sent back as 'content'"),
    SERVER_HARMLESS("summary"),
    ITEM_FIELDS,
    {0},
};

static const server_field call_item_fields[] = {
    {"call_id", server_read_text, IN_CALL(id), .is_required = true},
    SERVER_REFUSED("namespace", "tools have only names"),
    SERVER_ONLY("caller", "only the model calls tools", "{\"type\":\"direct\"}"),
    ITEM_FIELDS,
    {.more = function_fields},
};

static const server_field result_item_fields[] = {
    {"call_id", server_read_text, offsetof(entry, call_id), .is_required = true},
    {"output", server_read_content, IN_MESSAGE(content), .is_required = true},
    SERVER_REFUSED("namespace", "tools have only names"),
    SERVER_ONLY("caller", "only the model calls tools", "{\"type\":\"direct\"}"),
    SERVER_HARMLESS("name"),
    ITEM_FIELDS,
    {0},
};

typedef struct input_reader {
    server_conversation *conversation;
    entry next; /* Reasoning is an item of its own, and belongs to the message after it. */
    bool is_assistants_turn; /* A call now joins the last message. */
} input_reader;

static void add_next(input_reader *reader) {
    reader->is_assistants_turn = strcmp(reader->next.message.role, "assistant") == 0;
    add_message(reader->conversation, reader->next.message);
    reader->next = (entry){0};
}

static bool read_call_item(server_call *call, json_t *value, input_reader *reader) {
    if (!reader->is_assistants_turn) {
        reader->next.message.role = "assistant";
        add_next(reader);
    }
    return append_call(call, call_item_fields, value, &last_message(reader->conversation)->calls);
}

static bool read_item(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    input_reader *reader = slot;
    if (server_has_type(value, "function_call"))
        return read_call_item(call, value, reader);
    reader->is_assistants_turn = false;
    if (server_has_type(value, "function_call_output"))
        return read_result(call, result_item_fields, value, reader->conversation);
    if (server_has_type(value, "reasoning"))
        return server_read_object(call, reasoning_item_fields, value, &reader->next);
    if (!read_message_item(call, value, &reader->next))
        return false;
    add_next(reader);
    return true;
}

bool server_read_input(server_call *call, const server_field *field, json_t *value, void *slot) {
    input_reader reader = {.conversation = slot};
    if (!make_room(call, slot, takt_max(json_array_size(value), 1)))
        return false;
    if (json_is_string(value))
        add_message(slot, (server_message){.role = "user", .content = takt_json_text(value)});
    if (json_is_array(value) && !server_read_items(call, field, value, read_item, &reader, 0))
        return false;
    if (reader.conversation->message_count == 0 || reader.next.message.reasoning.bytes)
        return server_fail_value(call, "a string, or a list that ends with a message or a result");
    return true;
}
