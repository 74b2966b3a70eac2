/* The pictures and recordings of a request.
 *
 * A reader lifts them out of the body, which leaves JSON of the usual size with a short mark in the
 * place of each. The handler claims them as it reads its fields, and then gives up its turn. Once
 * the decoder is through with them, the handler is called again, and finds what they came to. */
#ifndef TAKT_SERVER_MEDIA_MEDIA_H
#define TAKT_SERVER_MEDIA_MEDIA_H

#include "server/media/upload.h"
#include "server/models/roster.h"

typedef struct server_call server_call;

typedef struct server_attachment {
    server_input_kind kind;
    char *bytes; /* In the upload. */
    size_t size;
    bool is_base64;   /* Still as it was between the quotes of its JSON string. */
    bool is_stripped; /* Of the start of a data URL. */
    bool is_claimed;
    char param[SERVER_PARAM_BYTES];

    takt_detail detail;
    takt_picture *picture; /* NULL if later ones already fill a request. */

    server_writer segments; /* For server_take_segment(). */
    double seconds;
    char language[8]; /* Empty if nothing was said. */
} server_attachment;

/* One block of the pool. */
typedef struct server_media {
    server_upload upload;
    atomic_int holders; /* The reader's job, and for a while the decoder. */

    /* Set by server_await_media(). The models are held. */
    bool is_awaited;
    server_model *served;
    server_model *shadow;
    server_model *listener;
    uint64_t deadline_ns;
    takt_transcription_options hearing;
    char language[32];
    server_writer prompt;

    /* The decoder's, until it is done. */
    atomic_bool is_done;
    struct server_media *next;
    size_t left_count; /* It starts with the last. */
    takt_transcription *transcription;
    size_t picture_count;
    size_t picture_tokens;
    bool has_failed;
    server_fault fault;

    size_t count;
    server_attachment attachments[];
} server_media;

/* ---- Lifting ---- */

/* What a body holds, on its way to a server_media. */
typedef struct server_lifting {
    server_upload upload;
    server_writer json;
    size_t count;
    server_attachment attachments[SERVER_MAX_ATTACHMENTS];
} server_lifting;

typedef struct server_mark {
    char text[48];
} server_mark;

/* Adds an attachment, and gives the string that stands for it. */
bool server_lift(server_lifting *lifting, server_attachment attachment, server_mark *mark,
                 server_fault *fault);

/* Takes the lifting's upload and attachments. NULL if the pool is short. */
server_media *server_media_of(server_lifting *lifting);
/* Stops the work, if it is not done. Does nothing to NULL. */
void server_media_release(server_media *media);

/* ---- For a handler ---- */

/* `media` may be NULL. */
bool server_media_has(const server_media *media, server_input_kind kind);

/* The attachment that the field's value stands for, or NULL. */
server_attachment *server_claim(server_call *call, const json_t *value, server_input_kind kind);

/* True if all is decoded. Otherwise the call has a fault, or will be made again. Of `hearing`, the
 * recording is left out. */
bool server_await_media(server_call *call, const takt_transcription_options *hearing,
                        uint32_t deadline_ms);

#endif
