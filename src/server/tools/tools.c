/* Reading `tools` and `tool_choice`. */
#include "server/tools/tools.h"

#include "server/search.h"

bool server_check_tool_syntax(server_call *call, const char *field) {
    const server_tool_syntax *syntax = &call->served->tool_syntax;
    return syntax->origin != SERVER_SYNTAX_NONE ||
           server_fail(&call->fault, SERVER_UNSUPPORTED, field, "this model cannot call tools: %s",
                       syntax->obstacle.message);
}

static server_tool *find_tool(const server_tools *tools, takt_text name) {
    for (size_t i = 0; i < tools->count; i++)
        if (takt_text_equal(tools->items[i].name, name))
            return &tools->items[i];
    return NULL;
}

/* ---- Tools ---- */

bool server_read_tool_name(server_call *call, const server_field *field, json_t *value,
                           void *slot) {
    (void)field;
    const takt_text name = takt_json_text(value);
    *(takt_text *)slot = name;
    bool is_valid = name.size > 0 && name.size <= SERVER_MAX_TOOL_NAME_BYTES;
    for (size_t i = 0; is_valid && i < name.size; i++)
        is_valid = server_is_name_byte(name.bytes[i]);
    return is_valid || server_fail_value(call, "1 to %d ASCII letters, digits, '_', '-' and '.'",
                                         SERVER_MAX_TOOL_NAME_BYTES);
}

static bool read_kind(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)slot;
    takt_text kind;
    if (!server_read_text(call, field, value, &kind))
        return false;
    return takt_text_is(kind, "function") ||
           server_fail(&call->fault, SERVER_UNSUPPORTED, call->field,
                       "'%s' is '%.40s', but the only tools are functions", call->field,
                       kind.bytes);
}

static bool read_parameters(server_call *call, const server_field *field, json_t *value,
                            void *slot) {
    if (json_object_get(value, "type") && !server_has_type(value, "object"))
        return server_fail_value(call, "a schema whose 'type' is 'object'");
    return server_read_map(call, field, value, slot);
}

#define KIND {"type", read_kind, .is_required = true}

static const server_field function_fields[] = {
    {"name", server_read_tool_name, offsetof(server_tool, name), .is_required = true},
    {"description", server_read_text, offsetof(server_tool, description)},
    {"parameters", read_parameters, offsetof(server_tool, parameters)},
    /* Every schema is held to strictly. */
    SERVER_CHECKED("strict", server_read_flag),
    {0},
};

static const server_field nested_tool_fields[] = {
    KIND,
    {"function", server_read_nested, .is_required = true, .more = function_fields},
    {0},
};

static const server_field flat_tool_fields[] = {
    KIND,
    SERVER_ONLY("defer_loading", "every tool is in the prompt", "false"),
    SERVER_ONLY("allowed_callers", "only the model calls tools", "[\"direct\"]"),
    SERVER_REFUSED("output_schema", "describe the result in 'description'"),
    {.more = function_fields},
};

static bool read_tool(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    server_tools *tools = slot;
    server_tool tool = {0};
    if (!server_read_object(call, tools->are_nested ? nested_tool_fields : flat_tool_fields, value,
                            &tool))
        return false;
    if (find_tool(tools, tool.name))
        return server_fail_value(call, "the only tool with the name '%s'", tool.name.bytes);
    tools->items[tools->count++] = tool;
    return true;
}

bool server_read_tools(server_call *call, const server_field *field, json_t *value, void *slot) {
    server_tools *tools = slot;
    if (json_array_size(value) > SERVER_MAX_TOOLS)
        return server_fail_value(call, "at most %d tools", SERVER_MAX_TOOLS);
    tools->items = server_take(call, json_array_size(value), sizeof *tools->items);
    if (!tools->items || !server_read_items(call, field, value, read_tool, tools, 0))
        return false;
    tools->mode = tools->count > 0 ? SERVER_TOOLS_AUTO : SERVER_TOOLS_NONE;
    return true;
}

/* ---- The choice ---- */

static bool read_mode(server_call *call, const server_field *field, json_t *value, void *slot) {
    server_tools *tools = slot;
    const char *word = NULL;
    if (!server_read_word(call, field, value, (void *)&word))
        return false;
    if (strcmp(word, "none") == 0)
        tools->mode = SERVER_TOOLS_NONE;
    if (strcmp(word, "required") != 0)
        return true;
    tools->mode = SERVER_TOOLS_REQUIRED;
    return tools->count > 0 || server_fail_value(call, "'auto' or 'none', as there are no 'tools'");
}

static bool read_chosen_name(server_call *call, const server_field *field, json_t *value,
                             void *slot) {
    (void)field;
    server_tools *tools = slot;
    server_tool *tool = find_tool(tools, takt_json_text(value));
    if (!tool)
        return server_fail_value(call, "the name of one of the 'tools'");
    tool->is_chosen = true;
    tools->has_chosen = true;
    return true;
}

static const server_field name_fields[] = {
    {"name", read_chosen_name, .is_required = true},
    {0},
};

static const server_field nested_chosen_fields[] = {
    KIND,
    {"function", server_read_nested, .is_required = true, .more = name_fields},
    {0},
};

static const server_field flat_chosen_fields[] = {
    KIND,
    {.more = name_fields},
};

static bool read_chosen(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    const server_tools *tools = slot;
    return server_read_object(call, tools->are_nested ? nested_chosen_fields : flat_chosen_fields,
                              value, slot);
}

static bool read_allowed(server_call *call, const server_field *field, json_t *value, void *slot) {
    if (json_array_size(value) == 0)
        return server_fail_value(call, "a list of at least one tool");
    return server_read_items(call, field, value, read_chosen, slot, 0);
}

static const server_field allowed_fields[] = {
    {"tools", read_allowed, .is_required = true},
    {"mode", read_mode, .is_required = true, .words = SERVER_WORDS("auto", "required")},
    {0},
};

static const server_field nested_allowed_fields[] = {
    SERVER_HARMLESS("type"),
    {"allowed_tools", server_read_nested, .is_required = true, .more = allowed_fields},
    {0},
};

static const server_field flat_allowed_fields[] = {
    SERVER_HARMLESS("type"),
    {.more = allowed_fields},
};

bool server_read_tool_choice(server_call *call, const server_field *field, json_t *value,
                             void *slot) {
    server_tools *tools = slot;
    if (!json_is_object(value))
        return read_mode(call, field, value, tools);
    if (server_has_type(value, "allowed_tools"))
        return server_read_object(
            call, tools->are_nested ? nested_allowed_fields : flat_allowed_fields, value, tools);
    tools->mode = SERVER_TOOLS_REQUIRED;
    tools->is_named = true;
    return read_chosen(call, field, value, tools);
}
