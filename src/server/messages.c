/* Reading messages. */
#include "server/conversation.h"

typedef struct message_text {
    const char *role;
    takt_text content;
    takt_text name;
    takt_text reasoning;
} message_text;

/* ---- Content ---- */

static const server_field part_fields[] = {
    {"type", server_read_only, .is_required = true, .why = "the model takes nothing but text",
     .words = SERVER_WORDS("text", "input_text", "output_text", "reasoning_text")},
    {"text", server_read_text, .is_required = true},
    SERVER_HARMLESS("prompt_cache_breakpoint"),
    /* These come along when a client sends a reply back as history. */
    SERVER_HARMLESS("annotations"),
    SERVER_HARMLESS("logprobs"),
    SERVER_HARMLESS("parsed"),
    {0},
};

static bool read_part(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    return server_read_object(call, part_fields, value, slot);
}

static bool join(server_call *call, const takt_text *parts, size_t count, takt_text *joined) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    char *bytes = server_take(call, size, 1);
    if (!bytes)
        return false;
    *joined = (takt_text){bytes, size};
    for (size_t i = 0; i < count; i++) {
        memcpy(bytes, parts[i].bytes, parts[i].size);
        bytes += parts[i].size;
    }
    return true;
}

bool server_read_content(server_call *call, const server_field *field, json_t *value, void *slot) {
    if (json_is_string(value))
        return server_read_text(call, field, value, slot);
    if (!json_is_array(value))
        return server_fail_value(call, "a string or a list of text parts");
    takt_text *parts = server_take(call, json_array_size(value), sizeof *parts);
    return parts && server_read_items(call, field, value, read_part, parts, sizeof *parts) &&
           join(call, parts, json_array_size(value), slot);
}

/* ---- Messages ---- */

#define NO_TOOLS "there is no tool calling"

static const server_field message_fields[] = {
    {"role", server_read_word, offsetof(message_text, role), .is_required = true,
     .words = SERVER_WORDS("system", "developer", "user", "assistant")},
    SERVER_ONLY("tool_calls", NO_TOOLS, "[]"),
    SERVER_REFUSED("function_call", NO_TOOLS),
    SERVER_REFUSED("tool_call_id", NO_TOOLS),
    SERVER_REFUSED("audio", "the model takes nothing but text"),
    SERVER_REFUSED("refusal", "put the text in 'content'"),
    {"content", server_read_content, offsetof(message_text, content), .is_required = true},
    {"name", server_read_text, offsetof(message_text, name)},
    {"reasoning_content", server_read_text, offsetof(message_text, reasoning)},
    SERVER_HARMLESS("annotations"),
    SERVER_HARMLESS("parsed"),
    {0},
};

static bool set_member(json_t *members, const char *name, takt_text text) {
    return !text.bytes ||
           json_object_set_new(members, name, json_stringn(text.bytes, text.size)) == 0;
}

/* Members that takt_message has no field for reach the template as JSON. */
static bool keep_members(server_call *call, const message_text *given, takt_message *message) {
    if (!given->name.bytes && !given->reasoning.bytes)
        return true;
    json_t *members = json_object();
    if (set_member(members, "name", given->name) &&
        set_member(members, "reasoning_content", given->reasoning))
        message->members_json = server_dump(call, members);
    else
        server_fault_set(&call->fault, SERVER_FAILED, NULL, "out of memory");
    json_decref(members);
    return message->members_json != NULL;
}

static bool add_message(server_call *call, server_conversation *conversation,
                        const message_text *given) {
    takt_message *message = &conversation->messages[conversation->count++];
    /* Few templates know OpenAI's newer name for the role. */
    message->role = strcmp(given->role, "developer") == 0 ? "system" : given->role;
    message->content = given->content;
    return keep_members(call, given, message);
}

static bool make_room(server_call *call, server_conversation *conversation, size_t count) {
    takt_message *room = server_take(call, 1 + count, sizeof *room);
    if (room)
        conversation->messages = room + 1;
    return room != NULL;
}

static bool read_message(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    message_text given = {0};
    return server_read_object(call, message_fields, value, &given) &&
           add_message(call, slot, &given);
}

bool server_read_messages(server_call *call, const server_field *field, json_t *value, void *slot) {
    if (json_array_size(value) == 0)
        return server_fail_value(call, "a list of at least one message");
    return make_room(call, slot, json_array_size(value)) &&
           server_read_items(call, field, value, read_message, slot, 0);
}

/* ---- The input of a response ---- */

static const server_field item_fields[] = {
    SERVER_ONLY("type", NO_TOOLS, "message", "reasoning"),
    SERVER_HARMLESS("id"),
    SERVER_HARMLESS("status"),
    SERVER_HARMLESS("phase"),
    {.more = message_fields},
};

static const server_field reasoning_fields[] = {
    {"content", server_read_content, offsetof(message_text, reasoning)},
    SERVER_REFUSED("encrypted_content", "reasoning is sent back as 'content'"),
    SERVER_HARMLESS("type"),
    SERVER_HARMLESS("id"),
    SERVER_HARMLESS("status"),
    SERVER_HARMLESS("summary"),
    {0},
};

typedef struct input_reader {
    server_conversation *conversation;
    message_text next; /* Reasoning is an item of its own, and belongs to the message after it. */
} input_reader;

static bool read_item(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    input_reader *reader = slot;
    if (server_has_type(value, "reasoning"))
        return server_read_object(call, reasoning_fields, value, &reader->next);
    message_text given = reader->next;
    reader->next = (message_text){0};
    return server_read_object(call, item_fields, value, &given) &&
           add_message(call, reader->conversation, &given);
}

bool server_read_input(server_call *call, const server_field *field, json_t *value, void *slot) {
    input_reader reader = {.conversation = slot};
    if (!make_room(call, slot, takt_max(json_array_size(value), 1)))
        return false;
    if (json_is_string(value))
        return add_message(call, slot,
                           &(message_text){.role = "user", .content = server_text_of(value)});
    if (json_is_array(value) && !server_read_items(call, field, value, read_item, &reader, 0))
        return false;
    if (reader.conversation->count == 0 || reader.next.reasoning.bytes)
        return server_fail_value(call, "a string, or a list that ends with a message");
    return true;
}
