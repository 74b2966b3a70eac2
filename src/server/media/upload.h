/* A body that holds pictures or recordings, in one piece. One that is past the limit for text has
 * room of its own, beside the pool's: see server_pool_borrow(). */
#ifndef TAKT_SERVER_MEDIA_UPLOAD_H
#define TAKT_SERVER_MEDIA_UPLOAD_H

#include "server/http/fault.h"
#include "server/server.h"

typedef struct server_upload {
    char *bytes;
    size_t size;
    size_t borrowed_bytes; /* From its first bytes' arrival until it is freed. */
} server_upload;

/* What all the uploads that are open may hold together. */
size_t server_upload_room_bytes(const server_options *options);
size_t server_largest_body_bytes(const server_options *options);

/* Empties `body` into an upload that has no bytes yet. False if there is no room. */
bool server_upload_fill(server_upload *upload, server_writer *body);
/* Does nothing to one that is zeroed. */
void server_upload_free(server_upload *upload);

/* A quick look, for whether JSON may have a picture or a recording. */
bool server_may_have_media(struct evbuffer *json);

/* Returns false. `body`, which may be NULL, is as much as has come. */
bool server_fail_body_size(server_fault *fault, takt_server *server, struct evbuffer *body);

#endif
