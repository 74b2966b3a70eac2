/* What a client asks to have generated, whichever route it came by. It points into the call. */
#ifndef TAKT_SERVER_GENERATION_ORDER_H
#define TAKT_SERVER_GENERATION_ORDER_H

#include "server/request/prompt.h"
#include "server/tools/tools.h"

/* A call of a tool in an earlier turn. */
typedef struct server_past_call {
    takt_text id;
    takt_text name;
    takt_text arguments; /* A JSON object. */
    takt_text result;    /* No bytes until it is read. */
    struct server_past_call *next;
} server_past_call;

typedef struct server_part {
    takt_text text;
    server_attachment *attachment; /* NULL for text. */
    const char *detail;
} server_part;

/* A tool's result is no message of its own here: it is kept with its call. */
typedef struct server_message {
    const char *role;
    takt_text content;
    server_part *parts; /* A user's, in place of the content. Or NULL. */
    size_t part_count;
    takt_text name;
    takt_text reasoning;
    server_past_call *calls;
} server_message;

typedef struct server_conversation {
    server_message *messages;
    size_t message_count;
    size_t result_count;
    takt_text instructions;   /* A system message to go before them. */
    json_t *variables;        /* Of the template. */
    server_switch thinks;     /* The variable enable_thinking. */
    const char *effort;       /* The variable reasoning_effort. */
    server_switch continues;  /* The last message. */
    server_switch opens_turn; /* Of the assistant. */
    const char *truncation;

    /* What all that comes to. */
    takt_message *lines;
    bool *begins_turn; /* For each line: whether the user wrote it. */
    size_t line_count;
    takt_picture *pictures[SERVER_MAX_ATTACHMENTS]; /* NULL for one that later ones crowd out. */
    size_t picture_lines[SERVER_MAX_ATTACHMENTS];
    size_t picture_count;
    bool involves_tools;
    takt_chat chat; /* Of the lines that are not dropped. */
    size_t dropped_messages;
    size_t dropped_pictures;
} server_conversation;

typedef struct server_order {
    takt_request_options options; /* All but the prompt and the format. */
    server_format format;
    server_tools tools;
    uint32_t samples; /* Of each prompt. */
    bool is_streamed;
    bool streams_usage;
    bool has_seed;
    bool uses_caches;
    bool echoes;
    bool is_private; /* It must not leave the machine. */

    /* The prompt is the conversation, unless there are prompts. */
    const char *prompt_field;
    server_conversation conversation;
    server_prompt prompts[SERVER_MAX_CHOICES];
    size_t prompt_count;
} server_order;

#define SERVER_IN_ORDER(member) offsetof(server_order, member)

/* The model's defaults. */
void server_order_init(server_order *order, const server_call *call, const char *prompt_field);

/* The ends of the routes' tables. The first goes on with the second. */
extern const server_field server_conversation_fields[];
extern const server_field server_sampling_fields[];

/* Its slot is the order. Of two limits, the lower holds. */
server_read_fn server_read_token_limit;
#define SERVER_TOKEN_LIMIT(name) {name, server_read_token_limit, .most = INT32_MAX}

#define SERVER_RESPONSE_FORMAT                                                                     \
    {"response_format", server_read_response_format, SERVER_IN_ORDER(format)}

#endif
