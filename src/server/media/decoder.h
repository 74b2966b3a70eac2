/* A thread that decodes pictures and transcribes recordings, since both are slow. In each round
 * every recording gets a few milliseconds, and one picture is decoded: that of the most urgent
 * request. */
#ifndef TAKT_SERVER_MEDIA_DECODER_H
#define TAKT_SERVER_MEDIA_DECODER_H

#include "server/media/media.h"
#include "server/thread.h"

typedef struct server_decoder {
    takt_server *server;
    server_thread thread;
    server_media *arrivals; /* Under the thread's mutex. Oldest first. */

    atomic_size_t open_count; /* Of requests. */
    _Atomic uint64_t pictures;
    _Atomic uint64_t picture_ns;
    _Atomic uint64_t recordings;
    _Atomic uint64_t recording_ms;
} server_decoder;

takt_status server_decoder_open(server_decoder *decoder, takt_server *server, takt_error *error);
/* Once the reader has stopped, and before it is closed. Does nothing to one that is zeroed. */
void server_decoder_close(server_decoder *decoder);

/* The caller and the decoder then both hold it. The reader is woken when it is done. */
void server_decoder_add(server_decoder *decoder, server_media *media);

#endif
