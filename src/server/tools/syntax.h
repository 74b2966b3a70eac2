/* How a model writes a call of a tool. It is read off the model's chat template, by rendering
 * sample calls, so no model is known by name. */
#ifndef TAKT_SERVER_TOOLS_SYNTAX_H
#define TAKT_SERVER_TOOLS_SYNTAX_H

#include "base/error.h"

typedef enum server_syntax_origin {
    SERVER_SYNTAX_NONE,     /* Tools are refused. */
    SERVER_SYNTAX_TEMPLATE, /* The template writes tools, calls and results. */
    SERVER_SYNTAX_TAKT,     /* It ignores tools, so they are written into messages as text. */
} server_syntax_origin;

enum { SERVER_MARKER_BYTES = 64 };

typedef struct server_tool_syntax {
    server_syntax_origin origin;
    takt_error obstacle; /* Why there is none. */

    /* A call is these three, with the name and the arguments between them. */
    char before_name[SERVER_MARKER_BYTES];
    char before_arguments[SERVER_MARKER_BYTES];
    char end[SERVER_MARKER_BYTES];

    char trigger[SERVER_MARKER_BYTES]; /* As much of `before_name` as tells a call from text. */
    bool is_bare_json;                 /* With no marker around it. */
    bool is_parallel;                  /* A turn can have several calls. */
    char separator[SERVER_MARKER_BYTES];
} server_tool_syntax;

void server_learn_tool_syntax(takt_tokenizer *tokenizer, const char *date,
                              server_tool_syntax *syntax);

/* The origin as JSON: "template", "takt" or null. */
const char *server_tool_syntax_json(const server_tool_syntax *syntax);

#endif
