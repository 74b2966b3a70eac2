/* Text on its way out, in the pool. JSON is written as it is made: a tree of a long answer's
 * logprobs would take many times the memory, and printing it at the end would stall the loop. */
#ifndef TAKT_SERVER_HTTP_WRITER_H
#define TAKT_SERVER_HTTP_WRITER_H

#include <event2/buffer.h>
#include <jansson.h>

#include "base/common.h"

/* Starts zeroed. Writing cannot fail: whoever sends the text looks at `is_cut` first. */
typedef struct server_writer {
    struct evbuffer *bytes;
    bool is_cut;   /* The pool was short, so something is missing. */
    bool is_vital; /* A few lines that are written however short the pool is. */
} server_writer;

size_t server_writer_size(const server_writer *writer);
/* Empties the writer, which can then be used again. */
void server_writer_clear(server_writer *writer);

/* All that it holds, in one piece, until it is next changed. */
takt_text server_writer_text(server_writer *writer);
void server_writer_keep_last(server_writer *writer, size_t size);

void server_put(server_writer *out, const char *string);
void server_put_bytes(server_writer *out, takt_text text);
/* For numbers and names of ours, up to 512 bytes in all. */
void server_put_format(server_writer *out, const char *format, ...) TAKT_PRINTF(2, 3);
/* Starts an item of a list that is all that `out` holds. */
void server_put_comma(server_writer *out);

/* The inside of a JSON string. A byte that is not part of a character reads \xe6. */
void server_put_escaped(server_writer *out, takt_text text);
void server_put_string(server_writer *out, takt_text text);
/* A comma and a member that is a string, unless that is empty. */
void server_put_member(server_writer *out, const char *name, takt_text value);
/* NULL is written as null. */
void server_put_json(server_writer *out, const json_t *value);
/* The same, in the layout that jansson's flags give. */
void server_put_dumped(server_writer *out, const json_t *value, size_t flags);
/* Enough digits to read back as the same float. */
void server_put_float(server_writer *out, float value);

void server_put_copy(server_writer *out, const server_writer *from);
/* Takes no more memory, and leaves `from` empty. */
void server_put_moved(server_writer *out, server_writer *from);

#endif
