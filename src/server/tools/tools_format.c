/* Writing tools: as JSON, and as the format that holds an answer to calls of them. */
#include <stdio.h>

#include "server/tools/tools.h"

void server_put_parameters(server_writer *out, const server_tool *tool, size_t flags) {
    if (json_object_size(tool->parameters) == 0) {
        server_put(out,
                   "{\"type\": \"object\", \"properties\": {}, \"additionalProperties\": false}");
        return;
    }
    server_put(out, server_has_type(tool->parameters, "object") ? "{" : "{\"type\": \"object\", ");
    server_put_dumped(out, tool->parameters, flags | JSON_EMBED);
    server_put(out, "}");
}

void server_put_function(server_writer *out, const server_tool *tool, size_t flags) {
    server_put(out, "\"name\": ");
    server_put_string(out, tool->name);
    server_put(out, ", \"description\": ");
    server_put_string(out, tool->description);
    server_put(out, ", \"parameters\": ");
    server_put_parameters(out, tool, flags);
}

uint32_t server_most_calls(const server_call *call, const server_tools *tools) {
    const bool is_parallel = call->served->tool_syntax.is_parallel &&
                             tools->allows_parallel != SERVER_OFF && !tools->is_named;
    return is_parallel ? SERVER_MAX_TOOL_CALLS : 1;
}

/* ---- The format ---- */

static bool may_call(const server_tools *tools, const server_tool *tool) {
    return tool->is_chosen || !tools->has_chosen;
}

static void put_member(server_writer *out, const char *name, const char *text) {
    server_put_format(out, ",\"%s\":", name);
    server_put_string(out, takt_text_of(text));
}

static void put_call(server_writer *out, const server_tool_syntax *syntax,
                     const server_tool *tool) {
    server_put(out, "{\"start\":\"");
    server_put_escaped(out, takt_text_of(syntax->before_name));
    server_put_escaped(out, tool->name);
    server_put_escaped(out, takt_text_of(syntax->before_arguments));
    server_put(out, "\",\"schema\":");
    server_put_parameters(out, tool, JSON_COMPACT);
    server_put(out, "}");
}

static void put_source(server_writer *out, const server_call *call, const server_tools *tools,
                       const server_format *otherwise) {
    const server_tool_syntax *syntax = &call->served->tool_syntax;
    server_put(out, "{\"calls\":[");
    const char *comma = "";
    for (size_t i = 0; i < tools->count; i++) {
        if (!may_call(tools, &tools->items[i]))
            continue;
        server_put(out, comma);
        put_call(out, syntax, &tools->items[i]);
        comma = ",";
    }
    server_put_format(out, "],\"most\":%u", server_most_calls(call, tools));
    put_member(out, "end", syntax->end);
    put_member(out, "separator", syntax->separator);
    put_member(out, "trigger", syntax->trigger);
    if (tools->mode == SERVER_TOOLS_AUTO) {
        server_put(out, ",\"otherwise\":");
        server_put_bytes(out, otherwise->kind == TAKT_FORMAT_TEXT ? takt_text_of("\"text\"")
                                                                  : otherwise->source);
    }
    server_put(out, "}");
}

/* Where the model may choose, a call must not pass for an answer in the format, or the reverse. */
static bool check_alternative(server_call *call, const server_format *format) {
    if (format->kind == TAKT_FORMAT_TEXT)
        return true;
    if (format->kind != TAKT_FORMAT_JSON_SCHEMA)
        return server_fail(&call->fault, SERVER_UNSUPPORTED, format->field,
                           "'%s' must be JSON while the model may call tools", format->field);
    if (call->served->tool_syntax.is_bare_json)
        return server_fail(&call->fault, SERVER_UNSUPPORTED, format->field,
                           "this model's calls are bare JSON, which cannot be told from an answer "
                           "in '%s'; set 'tool_choice' to 'none' or 'required'",
                           format->field);
    return true;
}

static bool check_tool(server_call *call, const server_tools *tools, size_t index) {
    char field[SERVER_PARAM_BYTES];
    snprintf(field, sizeof field, "tools[%zu]%s.parameters", index,
             tools->are_nested ? ".function" : "");
    server_writer writer = {0};
    server_put_parameters(&writer, &tools->items[index], JSON_COMPACT);
    takt_text schema;
    return server_keep(call, &writer, &schema) &&
           server_check_format(call, field, TAKT_FORMAT_JSON_SCHEMA, schema);
}

/* Lays the call's fault to the first tool that is refused on its own, if one is. */
static void find_refused_tool(server_call *call, const server_tools *tools) {
    for (size_t i = 0; i < tools->count; i++)
        if (may_call(tools, &tools->items[i]) && !check_tool(call, tools, i))
            return;
}

bool server_hold_to_calls(server_call *call, const server_tools *tools, server_format *format) {
    if (tools->mode == SERVER_TOOLS_NONE)
        return true;
    if (tools->mode == SERVER_TOOLS_AUTO && !check_alternative(call, format))
        return false;
    server_writer source = {0};
    put_source(&source, call, tools, format);
    *format = (server_format){
        .kind = TAKT_FORMAT_CALLS,
        .field = "tools",
        .allows_prose = tools->mode == SERVER_TOOLS_AUTO && format->kind == TAKT_FORMAT_TEXT,
    };
    if (!server_keep(call, &source, &format->source))
        return false;
    if (server_check_format(call, format->field, format->kind, format->source))
        return true;
    if (!server_fault_classes[call->fault.kind].passes)
        find_refused_tool(call, tools);
    return false;
}
