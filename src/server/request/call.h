/* A request as its handler sees it, and memory that lasts as long as the handler runs. */
#ifndef TAKT_SERVER_REQUEST_CALL_H
#define TAKT_SERVER_REQUEST_CALL_H

#include "base/memory.h"
#include "server/http/exchange.h"
#include "server/media/media.h"

/* What a handler works with. The body and the arena last only until it returns. */
struct server_call {
    server_exchange *exchange;
    server_model *served;     /* Once one is chosen. Whatever outlasts the call must hold it. */
    server_model *shadow;     /* Likewise, or NULL. */
    uint64_t parked_until_ns; /* 0 unless it is to be made again. */
    server_media *media;      /* NULL if the body has none. */
    bool awaits_media;        /* It is to be made again once they are decoded. */
    json_t *body;             /* Of a POST. Always an object. */
    takt_arena arena;
    char field[SERVER_PARAM_BYTES]; /* The path of the field that is being read. */
    server_writer reply;
    const char *content_type; /* Of the reply, unless that is JSON. */
    server_fault fault;
};

/* Returns false with the call's fault. Otherwise a GET's handler has sent its reply. A POST's runs
 * on a reader's thread and sends nothing: it fills the call's reply, or starts some work. */
typedef bool server_handler(server_call *call);

/* True if the handler's false is no refusal, since the call is to be made again. */
static inline bool server_is_put_off(const server_call *call) {
    return call->parked_until_ns != 0 || call->awaits_media;
}

/* Zeroed room in the call's arena, or NULL with the call's fault. */
void *server_take(server_call *call, size_t count, size_t item_size);
/* A value as JSON text in the call's arena, or NULL with the call's fault. */
const char *server_dump(server_call *call, const json_t *value);
/* Moves what was written to the call's arena, and ends it with a NUL. */
bool server_keep(server_call *call, server_writer *writer, takt_text *text);
/* The same for the members of an object, which get their braces. With none, `*json` is NULL. */
bool server_keep_object(server_call *call, server_writer *members, const char **json);

#endif
