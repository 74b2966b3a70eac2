#include "server/generation/lines.h"

#include <float.h>

#include "server/generation/parts.h"

static void add_line(server_conversation *conversation, takt_message line, bool begins_turn) {
    conversation->begins_turn[conversation->line_count] = begins_turn;
    conversation->lines[conversation->line_count++] = line;
}

/* ---- For a template that knows tools ---- */

static void put_member(server_writer *members, const char *name, takt_text text) {
    if (!text.bytes)
        return;
    server_put_comma(members);
    server_put_format(members, "\"%s\":", name);
    server_put_string(members, text);
}

/* Templates expect the arguments as an object, where the API has a string. */
static void put_calls_member(server_writer *members, const server_past_call *calls) {
    server_put_comma(members);
    server_put(members, "\"tool_calls\":[");
    for (const server_past_call *past = calls; past; past = past->next) {
        server_put(members, "{\"id\":");
        server_put_string(members, past->id);
        server_put(members, ",\"type\":\"function\",\"function\":{\"name\":");
        server_put_string(members, past->name);
        server_put(members, ",\"arguments\":");
        server_put_bytes(members, past->arguments);
        server_put(members, past->next ? "}}," : "}}]");
    }
}

static bool add_results(server_call *call, server_conversation *conversation,
                        const server_past_call *calls) {
    for (const server_past_call *past = calls; past; past = past->next) {
        server_writer members = {0};
        put_member(&members, "tool_call_id", past->id);
        put_member(&members, "name", past->name);
        takt_message line = {"tool", past->result};
        if (!server_keep_object(call, &members, &line.members_json))
            return false;
        add_line(conversation, line, false);
    }
    return true;
}

/* ---- For one that does not ---- */

static bool describe_tools(server_call *call, const server_tools *tools, takt_message *system) {
    const server_tool_syntax *syntax = &call->served->tool_syntax;
    server_writer text = {0};
    server_put_bytes(&text, system->content);
    server_put(&text, system->content.size > 0 ? "\n\n" : "");
    server_put_format(&text,
                      "To call a function, write:\n%sfunction_name%s{\"parameter\": \"value\"}%s\n"
                      "These are the functions:\n<tools>\n",
                      syntax->before_name, syntax->before_arguments, syntax->end);
    for (size_t i = 0; i < tools->count; i++) {
        server_put(&text, "{");
        server_put_function(&text, &tools->items[i], JSON_REAL_PRECISION(DBL_DIG));
        server_put(&text, "}\n");
    }
    /* A small model heeds most what it read last, and calls too readily if that is the example. */
    server_put(&text, "</tools>\n\nCall a function if the user's request needs it. If the request "
                      "has nothing to do with these functions, just answer it.");
    return server_keep(call, &text, &system->content);
}

static bool spell_calls(server_call *call, const server_past_call *calls, takt_text *content) {
    const server_tool_syntax *syntax = &call->served->tool_syntax;
    server_writer text = {0};
    server_put_bytes(&text, *content);
    for (const server_past_call *past = calls; past; past = past->next) {
        server_put(&text, server_writer_size(&text) > 0 ? syntax->separator : "");
        server_put(&text, syntax->before_name);
        server_put_bytes(&text, past->name);
        server_put(&text, syntax->before_arguments);
        server_put_bytes(&text, past->arguments);
        server_put(&text, syntax->end);
    }
    return server_keep(call, &text, content);
}

/* In one message, since some templates insist that the user and the assistant alternate. In words,
 * since a model that was not trained on tags around results takes to writing them itself. */
static bool add_spelt_results(server_call *call, server_conversation *conversation,
                              const server_past_call *calls) {
    server_writer text = {0};
    for (const server_past_call *past = calls; past; past = past->next) {
        server_put(&text, "The function ");
        server_put_bytes(&text, past->name);
        server_put(&text, " returned: ");
        server_put_bytes(&text, past->result);
        server_put(&text, "\n");
    }
    /* Without this, a small model takes the message for a new request and calls something else. */
    server_put(&text,
               "\nTell me the outcome in plain words, unless my request needs another call.");
    takt_message line = {"user"};
    if (!server_keep(call, &text, &line.content))
        return false;
    add_line(conversation, line, false);
    return true;
}

/* ---- Either way ---- */

static bool spells_tools(const server_call *call) {
    return call->served->tool_syntax.origin == SERVER_SYNTAX_TAKT;
}

/* Templates pair calls with results by their order, so a gap would pair them wrongly. */
static bool check_calls(server_call *call, const char *field, const server_past_call *calls) {
    if (!server_check_tool_syntax(call, field))
        return false;
    if (calls->next && !call->served->tool_syntax.is_parallel)
        return server_fail(&call->fault, SERVER_UNSUPPORTED, field,
                           "this model's chat template takes one call in a turn, and '%s' has more",
                           field);
    for (const server_past_call *past = calls; past; past = past->next)
        if (!past->result.bytes)
            return server_fail(&call->fault, SERVER_INVALID_VALUE, field,
                               "the call '%.64s' in '%s' is not followed by its result",
                               past->id.bytes, field);
    return true;
}

static bool add_message(server_call *call, server_order *order, const server_message *message) {
    server_conversation *conversation = &order->conversation;
    const server_past_call *calls = message->calls;
    if (calls && !check_calls(call, order->prompt_field, calls))
        return false;
    /* Few templates know OpenAI's newer name for the role. */
    const char *role = strcmp(message->role, "developer") == 0 ? "system" : message->role;
    takt_message line = {role, message->content};
    if (calls && spells_tools(call) && !spell_calls(call, calls, &line.content))
        return false;

    server_writer members = {0};
    if (message->parts && !server_write_parts(call, conversation, message, &line.content, &members))
        return false;
    put_member(&members, "name", message->name);
    put_member(&members, "reasoning_content", message->reasoning);
    if (calls && !spells_tools(call))
        put_calls_member(&members, calls);
    if (!server_keep_object(call, &members, &line.members_json))
        return false;
    add_line(conversation, line, strcmp(role, "user") == 0);
    if (!calls)
        return true;
    conversation->involves_tools = true;
    return spells_tools(call) ? add_spelt_results(call, conversation, calls)
                              : add_results(call, conversation, calls);
}

static bool is_instruction(const server_message *message) {
    return strcmp(message->role, "system") == 0 || strcmp(message->role, "developer") == 0;
}

bool server_write_lines(server_call *call, server_order *order) {
    server_conversation *conversation = &order->conversation;
    const bool offers_tools = order->tools.mode != SERVER_TOOLS_NONE;
    if (offers_tools && !server_check_tool_syntax(call, "tools"))
        return false;
    conversation->involves_tools = offers_tools;

    const size_t most = 1 + conversation->message_count + conversation->result_count;
    conversation->lines = server_take(call, most, sizeof *conversation->lines);
    conversation->begins_turn = server_take(call, most, sizeof *conversation->begins_turn);
    if (!conversation->lines || !conversation->begins_turn)
        return false;

    const bool describes = offers_tools && spells_tools(call);
    if (conversation->instructions.bytes || (describes && !is_instruction(conversation->messages)))
        add_line(conversation, (takt_message){"system", conversation->instructions}, false);
    for (size_t i = 0; i < conversation->message_count; i++)
        if (!add_message(call, order, &conversation->messages[i]))
            return false;
    return !describes || describe_tools(call, &order->tools, &conversation->lines[0]);
}
