#include "server/media/decoder.h"

#include <stdio.h>

#include "base/limits.h"
#include "server/media/base64.h"
#include "server/media/segments.h"
#include "server/state.h"

/* Neither a deadline nor room that comes free is news, so work that waits looks again. */
enum { RETRY_MS = 10 };

static server_attachment *current(server_media *media) {
    return &media->attachments[media->left_count - 1];
}

/* ---- Faults ---- */

static void fail(server_media *media, const takt_error *error) {
    const char *param = error->status == TAKT_ERR_ARGUMENT ? NULL : current(media)->param;
    media->has_failed = true;
    if (error->status == TAKT_ERR_BUDGET)
        server_fault_set(&media->fault, SERVER_TOO_LARGE, param, "%s; see --media-memory",
                         error->message);
    else if (error->status == TAKT_ERR_BUSY)
        server_fault_set(&media->fault, SERVER_QUEUE_FULL, param, "%s", error->message);
    else
        server_fail_library(&media->fault, param, error);
}

static bool get_file(server_media *media, takt_text *file) {
    server_attachment *attachment = current(media);
    if (attachment->is_base64 && !server_decode_base64(attachment)) {
        media->has_failed = true;
        return server_fail(&media->fault, SERVER_INVALID_VALUE, attachment->param,
                           "'%s' is not valid base64", attachment->param);
    }
    *file = (takt_text){attachment->bytes, attachment->size};
    return true;
}

/* ---- Pictures ---- */

/* Then it is the request's own pictures that leave no room, and trying again would not help. */
static bool is_alone(const server_decoder *decoder, const server_media *media) {
    const takt_stats stats = server_model_stats(media->served);
    return media->picture_count > 0 && decoder->open_count == 1 &&
           stats.running_requests + stats.waiting_requests == 0;
}

static void load_picture(server_decoder *decoder, server_media *media) {
    takt_model *model = media->served->model;
    const bool is_full = media->picture_count == TAKT_MAX_PICTURES ||
                         media->picture_tokens >= takt_model_get_info(model)->plan->context_tokens;
    if (is_full) {
        media->left_count--;
        return;
    }
    const uint64_t start_ns = takt_os_now_ns();
    server_attachment *attachment = current(media);
    takt_text file;
    if (!get_file(media, &file))
        return;
    takt_error error;
    if (takt_picture_load(model, file, attachment->detail, &attachment->picture, &error) !=
        TAKT_OK) {
        if (error.status == TAKT_ERR_BUSY && is_alone(decoder, media))
            error.status = TAKT_ERR_BUDGET;
        fail(media, &error);
        return;
    }
    media->picture_count++;
    media->picture_tokens += takt_picture_get_info(attachment->picture)->tokens;
    media->left_count--;
    decoder->pictures++;
    decoder->picture_ns += takt_os_now_ns() - start_ns;
}

/* ---- Recordings. Each of these returns whether it got any further. ---- */

static bool start_hearing(server_media *media) {
    takt_transcription_options options = media->hearing;
    if (!get_file(media, &options.file))
        return true;
    takt_error error;
    const takt_status status =
        takt_transcription_start(media->listener->model, &options, &media->transcription, &error);
    if (status == TAKT_ERR_BUSY)
        return false;
    if (status != TAKT_OK)
        fail(media, &error);
    /* The library has a copy, and the upload's room is for the next. */
    if (media->left_count == 1)
        server_upload_free(&media->upload);
    return true;
}

static void end_hearing(server_decoder *decoder, server_media *media) {
    server_attachment *attachment = current(media);
    const takt_transcription_info *info = takt_transcription_get_info(media->transcription);
    attachment->seconds = info->seconds;
    snprintf(attachment->language, sizeof attachment->language, "%s",
             info->language ? info->language : "");
    takt_transcription_free(media->transcription);
    media->transcription = NULL;
    media->left_count--;
    decoder->recordings++;
    decoder->recording_ms += (uint64_t)(attachment->seconds * 1000);
}

static bool hear(server_decoder *decoder, server_media *media) {
    if (!media->transcription)
        return start_hearing(media);
    const takt_segment *segment = NULL;
    takt_error error;
    const takt_status status = takt_transcription_next(media->transcription, 0, &segment, &error);
    if (status == TAKT_ERR_TIMEOUT)
        return false;
    server_writer *segments = &current(media)->segments;
    if (status != TAKT_OK)
        fail(media, &error);
    else if (segment)
        server_put_segment(segments, segment);
    else
        end_hearing(decoder, media);
    if (segments->is_cut) {
        media->has_failed = true;
        (void)server_fail_buffers(&media->fault);
    }
    return true;
}

/* ---- The thread ---- */

static bool is_over(const server_decoder *decoder, server_media *media) {
    /* A member that JSON repeats leaves an attachment that nothing stands for. */
    while (media->left_count > 0 && !current(media)->is_claimed)
        media->left_count--;
    if (media->has_failed || media->left_count == 0)
        return true;
    if (takt_os_now_ns() >= media->deadline_ns) {
        media->has_failed = true;
        server_fault_set(&media->fault, SERVER_DEADLINE, "deadline_ms",
                         "the deadline passed before '%s' was read", current(media)->param);
        return true;
    }
    const bool is_abandoned = media->holders == 1;
    return is_abandoned || decoder->thread.is_stopping;
}

static void finish(server_decoder *decoder, server_media *media) {
    takt_transcription_free(media->transcription);
    server_upload_free(&media->upload);
    decoder->open_count--;
    media->is_done = true;
    server_media_release(media);
    server_reader_wake(&decoder->server->reader);
}

/* The list is in order of priority, and then of arrival. While it is empty, this waits. */
static void admit(server_decoder *decoder, server_media **list) {
    takt_mutex_lock(&decoder->thread.mutex);
    while (!*list && !decoder->arrivals && !decoder->thread.is_stopping)
        takt_condition_wait(&decoder->thread.has_work, &decoder->thread.mutex);
    while (decoder->arrivals) {
        server_media *media = decoder->arrivals;
        decoder->arrivals = media->next;
        server_media **link = list;
        while (*link && (*link)->hearing.priority >= media->hearing.priority)
            link = &(*link)->next;
        media->next = *link;
        *link = media;
    }
    takt_mutex_unlock(&decoder->thread.mutex);
}

static bool take_turns(server_decoder *decoder, server_media **link) {
    bool got_further = false;
    bool has_loaded = false;
    while (*link) {
        server_media *media = *link;
        if (is_over(decoder, media)) {
            *link = media->next;
            finish(decoder, media);
            continue;
        }
        if (current(media)->kind == SERVER_SPEECH) {
            got_further |= hear(decoder, media);
        } else if (!has_loaded) {
            load_picture(decoder, media);
            got_further = has_loaded = true;
        }
        if (!is_over(decoder, media))
            link = &media->next;
    }
    return got_further;
}

static void *run_decoder(void *argument) {
    server_decoder *decoder = argument;
    server_media *open = NULL;
    uint64_t seen = 0;
    for (bool is_stopping = false; !is_stopping;) {
        is_stopping = decoder->thread.is_stopping;
        admit(decoder, &open);
        if (!take_turns(decoder, &open) && open)
            takt_runtime_wait(decoder->server->runtime, &seen, RETRY_MS);
    }
    return NULL;
}

void server_decoder_add(server_decoder *decoder, server_media *media) {
    media->holders++;
    decoder->open_count++;
    takt_mutex_lock(&decoder->thread.mutex);
    server_media **last = &decoder->arrivals;
    while (*last)
        last = &(*last)->next;
    *last = media;
    takt_condition_wake_all(&decoder->thread.has_work);
    takt_mutex_unlock(&decoder->thread.mutex);
    /* With other media open, that is what it waits for. */
    takt_runtime_wake(decoder->server->runtime);
}

takt_status server_decoder_open(server_decoder *decoder, takt_server *server, takt_error *error) {
    decoder->server = server;
    server_thread_open(&decoder->thread);
    return server_thread_start(&decoder->thread, run_decoder, decoder, error);
}

void server_decoder_close(server_decoder *decoder) {
    server_thread_stop(&decoder->thread);
    server_thread_close(&decoder->thread);
}
