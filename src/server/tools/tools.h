/* The tools that a request offers, and which of them the answer may or must call. */
#ifndef TAKT_SERVER_TOOLS_TOOLS_H
#define TAKT_SERVER_TOOLS_TOOLS_H

#include "server/generation/format.h"

typedef struct server_tool {
    takt_text name;
    takt_text description;
    json_t *parameters; /* A schema, or NULL for none. */
    bool is_chosen;     /* By a tool_choice that names some. */
} server_tool;

typedef enum server_tool_mode {
    SERVER_TOOLS_NONE,
    SERVER_TOOLS_AUTO,
    SERVER_TOOLS_REQUIRED,
} server_tool_mode;

typedef struct server_tools {
    /* Chat completions put a function's fields in an object of their own. Responses do not. */
    bool are_nested;
    server_tool *items;
    size_t count;
    server_tool_mode mode; /* Never more than NONE without tools. */
    bool has_chosen;
    bool is_named; /* One function, to be called once. */
    server_switch allows_parallel;
} server_tools;

server_read_fn server_read_tools;       /* server_tools */
server_read_fn server_read_tool_choice; /* server_tools, once the tools are read. */
server_read_fn server_read_tool_name;   /* takt_text */

/* Refuses the field if the model has no way to call tools. */
bool server_check_tool_syntax(server_call *call, const char *field);

/* A function's name, description and parameters, with no braces around them. The flags are
 * jansson's. */
void server_put_function(server_writer *out, const server_tool *tool, size_t flags);
/* Its schema, which allows nothing but an object. */
void server_put_parameters(server_writer *out, const server_tool *tool, size_t flags);

/* The most calls that the answer may have. */
uint32_t server_most_calls(const server_call *call, const server_tools *tools);

/* Makes the format one of calls, if there may be any. What it was then holds an answer that has
 * none. */
bool server_hold_to_calls(server_call *call, const server_tools *tools, server_format *format);

#endif
