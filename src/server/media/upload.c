#include "server/media/upload.h"

#include "server/http/pool.h"
#include "server/state.h"

#define PICTURE_KEY   "\"image_url\""
#define RECORDING_KEY "\"input_audio\""

size_t server_largest_body_bytes(const server_options *options) {
    return options->body_bytes + options->upload_bytes;
}

/* So that the largest does not shut out every other. */
size_t server_upload_room_bytes(const server_options *options) {
    const size_t largest_bytes = SERVER_MAX_HEADER_BYTES + server_largest_body_bytes(options);
    return options->upload_bytes > 0 ? largest_bytes + largest_bytes / 4 : 0;
}

/* malloc() would keep a large block after it is freed. */
bool server_upload_fill(server_upload *upload, server_writer *body) {
    const size_t size = server_writer_size(body);
    upload->size = takt_max(size, 1);
    upload->bytes = upload->borrowed_bytes > 0 ? takt_os_pages_take(upload->size)
                                               : server_pool_take(upload->size);
    if (upload->bytes)
        evbuffer_remove(body->bytes, upload->bytes, size);
    return upload->bytes != NULL;
}

void server_upload_free(server_upload *upload) {
    if (upload->borrowed_bytes > 0)
        takt_os_pages_free(upload->bytes, upload->size);
    else
        server_pool_free(upload->bytes);
    server_pool_repay(upload->borrowed_bytes);
    *upload = (server_upload){0};
}

/* `end` may be NULL. */
static bool mentions(struct evbuffer *body, const char *word, const struct evbuffer_ptr *end) {
    return evbuffer_search_range(body, word, strlen(word), NULL, end).pos >= 0;
}

bool server_may_have_media(struct evbuffer *json) {
    return mentions(json, PICTURE_KEY, NULL) || mentions(json, RECORDING_KEY, NULL);
}

/* A server of text has no room for a real photo, but a higher limit is not what its client needs.
 * NULL unless the body seems to have media that no model takes. */
static const char *unwanted_media(server_roster *roster, struct evbuffer *body) {
    enum { SEARCHED_BYTES = 256 * 1024 };
    struct evbuffer_ptr end;
    const size_t size = takt_min(evbuffer_get_length(body), SEARCHED_BYTES);
    if (evbuffer_ptr_set(body, &end, size, EVBUFFER_PTR_SET) != 0)
        return NULL;
    if (mentions(body, PICTURE_KEY, &end) && !server_roster_takes(roster, SERVER_PICTURES))
        return "the request has a picture, and no model of this server takes pictures";
    const bool has_recording =
        mentions(body, RECORDING_KEY, &end) || mentions(body, ": form-data;", &end);
    return has_recording && !server_roster_takes(roster, SERVER_SPEECH) ? SERVER_NO_SPEECH : NULL;
}

bool server_fail_body_size(server_fault *fault, takt_server *server, struct evbuffer *body) {
    const server_options *options = server->options;
    const char *reason = body && server->has_started ? unwanted_media(&server->roster, body) : NULL;
    if (reason)
        return server_fail(fault, SERVER_UNSUPPORTED, NULL, "%s", reason);
    if (options->upload_bytes == 0)
        return server_fail(fault, SERVER_TOO_LARGE, NULL,
                           "the body is over the limit of %zu bytes; see --max-body",
                           options->body_bytes);
    return server_fail(fault, SERVER_TOO_LARGE, NULL,
                       "the body is over the limit of %zu bytes, and %zu more of pictures and "
                       "recordings; see --max-body and --max-upload",
                       options->body_bytes, options->upload_bytes);
}
