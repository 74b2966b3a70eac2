#include "server/media/media.h"

#include <stdio.h>

#include "base/json.h"
#include "server/http/pool.h"
#include "server/request/choosing.h"
#include "server/state.h"

/* ---- Lifting ---- */

static server_mark mark_of(size_t index, server_input_kind kind) {
    server_mark mark;
    snprintf(mark.text, sizeof mark.text, "(attachment %zu: a %s)", index + 1,
             kind == SERVER_PICTURES ? "picture" : "recording");
    return mark;
}

bool server_lift(server_lifting *lifting, server_attachment attachment, server_mark *mark,
                 server_fault *fault) {
    if (lifting->count == SERVER_MAX_ATTACHMENTS)
        return server_fail(fault, SERVER_INVALID_VALUE, NULL,
                           "a request may have at most %d pictures and recordings",
                           SERVER_MAX_ATTACHMENTS);
    *mark = mark_of(lifting->count, attachment.kind);
    lifting->attachments[lifting->count++] = attachment;
    return true;
}

server_media *server_media_of(server_lifting *lifting) {
    const size_t list_bytes = lifting->count * sizeof(server_attachment);
    server_media *media = server_pool_take(sizeof *media + list_bytes);
    if (!media)
        return NULL;
    media->upload = lifting->upload;
    lifting->upload = (server_upload){0};
    media->holders = 1;
    media->count = media->left_count = lifting->count;
    memcpy(media->attachments, lifting->attachments, list_bytes);
    return media;
}

void server_media_release(server_media *media) {
    if (!media || atomic_fetch_sub(&media->holders, 1) > 1)
        return;
    for (size_t i = 0; i < media->count; i++) {
        takt_picture_free(media->attachments[i].picture);
        server_writer_clear(&media->attachments[i].segments);
    }
    server_model_release(media->served);
    server_model_release(media->shadow);
    server_model_release(media->listener);
    server_writer_clear(&media->prompt);
    server_upload_free(&media->upload);
    server_pool_free(media);
}

/* ---- For a handler ---- */

static size_t count_of(const server_media *media, server_input_kind kind) {
    size_t count = 0;
    for (size_t i = 0; media && i < media->count; i++)
        count += media->attachments[i].kind == kind;
    return count;
}

bool server_media_has(const server_media *media, server_input_kind kind) {
    return count_of(media, kind) > 0;
}

server_attachment *server_claim(server_call *call, const json_t *value, server_input_kind kind) {
    for (size_t i = 0; call->media && i < call->media->count; i++) {
        server_attachment *attachment = &call->media->attachments[i];
        if (attachment->kind != kind || !takt_text_is(takt_json_text(value), mark_of(i, kind).text))
            continue;
        attachment->is_claimed = true;
        memcpy(attachment->param, call->field, sizeof attachment->param);
        return attachment;
    }
    return NULL;
}

static bool choose_listener(server_call *call) {
    server_media *media = call->media;
    if (!server_media_has(media, SERVER_SPEECH) || media->listener)
        return true;
    if (!call->served->source.is_speech)
        return server_choose_listener(call, &media->listener);
    media->listener = server_model_hold(call->served);
    return true;
}

/* The call's body ends with the handler. */
static bool copy_hearing(server_call *call, const takt_transcription_options *hearing) {
    server_media *media = call->media;
    media->hearing = *hearing;
    if (hearing->language) {
        snprintf(media->language, sizeof media->language, "%s", hearing->language);
        media->hearing.language = media->language;
    }
    server_put_bytes(&media->prompt, hearing->prompt);
    media->hearing.prompt = server_writer_text(&media->prompt);
    return !media->prompt.is_cut || server_fail_buffers(&call->fault);
}

static void note(server_writer *notes, const server_media *media) {
    double seconds = 0;
    for (size_t i = 0; i < media->count; i++)
        seconds += media->attachments[i].seconds;
    if (server_media_has(media, SERVER_PICTURES))
        server_put_format(notes, ",\"pictures\":%zu", count_of(media, SERVER_PICTURES));
    if (server_media_has(media, SERVER_SPEECH))
        server_put_format(notes, ",\"recordings\":%zu,\"audio_seconds\":%.3f",
                          count_of(media, SERVER_SPEECH), seconds);
}

bool server_await_media(server_call *call, const takt_transcription_options *hearing,
                        uint32_t deadline_ms) {
    server_media *media = call->media;
    if (!media)
        return true;
    if (media->is_awaited) {
        note(&call->exchange->notes, media);
        return true;
    }
    if (!choose_listener(call) || !copy_hearing(call, hearing))
        return false;
    takt_server *server = call->exchange->server;
    if (server->decoder.open_count >= server->options->places)
        return server_fail(&call->fault, SERVER_QUEUE_FULL, NULL,
                           "the queue of pictures and recordings is full");
    media->is_awaited = true;
    media->served = server_model_hold(call->served);
    media->shadow = call->shadow ? server_model_hold(call->shadow) : NULL;
    media->deadline_ns = server_deadline_ns(call->exchange, deadline_ms);
    call->awaits_media = true;
    server_decoder_add(&server->decoder, media);
    return false;
}
