/* Cuts an answer into reasoning, text and calls of tools, as it arrives. The answer's format has
 * seen to it that a call is well formed, so this has only to find where each part begins. */
#ifndef TAKT_SERVER_TOOLS_SPLITTER_H
#define TAKT_SERVER_TOOLS_SPLITTER_H

#include "server/http/writer.h"
#include "server/tools/syntax.h"

typedef enum server_piece_kind {
    SERVER_PIECE_REASONING,
    SERVER_PIECE_TEXT,
    SERVER_PIECE_CALL, /* A new one. The text is its tool's whole name. */
    SERVER_PIECE_ARGUMENTS,
} server_piece_kind;

typedef struct server_piece {
    server_piece_kind kind;
    takt_text text; /* Whole UTF-8, and never empty. */
} server_piece;

typedef enum server_split_place {
    SERVER_IN_PLAIN_TEXT, /* No call can follow. */
    SERVER_AT_START,      /* Calls come now or never. */
    SERVER_IN_PROSE,      /* Calls may come at any point. */
    SERVER_BEFORE_NAME,
    SERVER_IN_ARGUMENTS,
} server_split_place;

/* Zeroed, it finds no calls. */
typedef struct server_splitter {
    const server_tool_syntax *syntax;
    server_split_place place;
    server_writer held; /* What may yet turn out to be a marker. */
    uint32_t call_count;

    /* Of the arguments. */
    uint32_t depth;
    bool is_in_string;
    bool is_escaped;
} server_splitter;

typedef void server_piece_fn(void *user, server_piece piece);

/* Gives `take` the pieces that the event completes. */
void server_split(server_splitter *splitter, const takt_event *event, server_piece_fn *take,
                  void *user);

#endif
