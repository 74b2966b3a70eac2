/* Whisper's way through a long recording: hear a window, keep the segments that ended in it, and
 * start the next window where they did. It all runs in short steps on the reader's thread. */
#include "speech/transcription.h"

#include "engine/answer_text.h"
#include "engine/model.h"
#include "engine/options.h"
#include "engine/submit.h"

/* A window is tried again, this much warmer each time, up to a temperature of 1. */
#define WARMING 0.2F
/* Text that needed more is too doubtful to show to the model again. */
#define MOST_TRUSTED_TEMPERATURE 0.5F

/* Even a poll works this long, or a recording would take a call for each step. */
enum { LEAST_WORK_MS = 5 };

static const takt_markers *markers_of(const takt_transcription *t) {
    return &t->steering.markers;
}

/* ---- Hearing a window ---- */

static takt_status prepare(takt_transcription *t, takt_error *error) {
    if (takt_window_is_past_end(&t->window)) {
        t->info.done_seconds = t->info.seconds;
        t->stage = TAKT_SPEECH_ENDED;
        return TAKT_OK;
    }
    bool is_ready = false;
    TAKT_TRY(takt_window_prepare(&t->window, &is_ready, error));
    t->info.done_seconds = takt_window_seconds_at(&t->window, 0);
    t->attempt_count = 0;
    if (is_ready)
        t->stage = TAKT_SPEECH_ASKING;
    return TAKT_OK;
}

static float next_temperature(const takt_transcription *t) {
    return t->temperature + WARMING * (float)t->attempt_count;
}

static takt_status ask(takt_transcription *t, takt_error *error) {
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    takt_speech_prompt_show(&t->prompt, markers_of(t), &options);
    options.temperature = next_temperature(t);
    options.seed = t->seed;
    options.choice = t->request_count++;
    options.priority = t->priority;
    options.logprobs = true;
    options.reuse_prefix = false;
    options.draft_depth = 0;
    t->attempt = (takt_attempt){.tokens = t->attempt.tokens, .temperature = options.temperature};
    t->event_count = 0;
    t->stage = TAKT_SPEECH_LISTENING;

    /* Its keys and values depend on the recording, so no other request may find them. */
    const takt_hearing hearing = {t->window.spectrogram, takt_steer, &t->steering};
    takt_mutex_lock(&t->mutex);
    const takt_status status =
        takt_request_submit_uncached(t->model, &options, &hearing, &t->request, error);
    takt_mutex_unlock(&t->mutex);
    return status;
}

void takt_transcription_hang_up(takt_transcription *transcription) {
    takt_mutex_lock(&transcription->mutex);
    takt_request *request = transcription->request;
    transcription->request = NULL;
    takt_mutex_unlock(&transcription->mutex);
    takt_request_free_and_wait(request);
}

static void judge(takt_transcription *t) {
    const takt_markers *markers = markers_of(t);
    t->attempt.no_speech_probability = t->steering.no_speech_probability;
    if (takt_attempt_is_of_no_speech(&t->attempt)) {
        takt_window_move_on(&t->window, TAKT_MAX_WINDOW_FRAMES);
        t->stage = TAKT_SPEECH_PREPARING;
        return;
    }

    const float merit = takt_attempt_merit(&t->attempt, markers);
    if (t->attempt_count == 0 || merit > takt_attempt_merit(&t->best, markers)) {
        const takt_attempt worse = t->best;
        t->best = t->attempt;
        t->attempt = worse;
    }
    t->attempt_count++;
    const bool may_warm = next_temperature(t) < 1.001F;
    t->span = (takt_span){0};
    t->stage = merit < 0 && may_warm ? TAKT_SPEECH_ASKING : TAKT_SPEECH_TELLING;
}

static void take_token(takt_transcription *t, const takt_event *event) {
    takt_attempt *attempt = &t->attempt;
    const size_t index = t->event_count++;
    if (index == 0)
        attempt->language = event->token;
    if (index < takt_preamble_tokens(markers_of(t)))
        return;
    attempt->logprob_sum += event->logprob;
    if (event->token != markers_of(t)->end)
        attempt->tokens[attempt->count++] = event->token;
}

static takt_status listen_once(takt_transcription *t, uint32_t timeout_ms, takt_error *error) {
    const takt_event *event = NULL;
    TAKT_TRY(takt_request_next(t->request, timeout_ms, &event, error));
    if (event->kind == TAKT_EVENT_TOKEN)
        take_token(t, event);
    /* A loop would go on to the end of the context. */
    if (event->kind == TAKT_EVENT_END || takt_attempt_loops(&t->attempt, markers_of(t))) {
        takt_transcription_hang_up(t);
        judge(t);
    }
    return TAKT_OK;
}

/* ---- Telling its segments ---- */

static takt_text text_of_span(takt_transcription *t) {
    takt_answer_text pieces = {0};
    size_t size = 0;
    for (size_t i = t->span.first; i < t->span.end; i++) {
        const takt_token token = t->best.tokens[i];
        const takt_text bytes = takt_bpe_token_text(t->model->tokenizer.bpe, token);
        if (token < markers_of(t)->end)
            size += takt_answer_text_add(&pieces, bytes, t->text + size);
    }
    size += takt_answer_text_flush(&pieces, t->text + size);
    return (takt_text){t->text, size};
}

static void leave_window(takt_transcription *t) {
    const bool is_doubtful = t->best.temperature > MOST_TRUSTED_TEMPERATURE ||
                             takt_attempt_merit(&t->best, markers_of(t)) < 0;
    if (is_doubtful)
        takt_speech_prompt_forget(&t->prompt);
    takt_window_move_on(&t->window, takt_attempt_resume_frame(&t->best, t->span));
    t->stage = TAKT_SPEECH_PREPARING;
}

static void tell(takt_transcription *t, const takt_segment **segment) {
    const takt_attempt *best = &t->best;
    if (!takt_attempt_next_span(best, markers_of(t), &t->span)) {
        leave_window(t);
        return;
    }
    const takt_span span = t->span;
    const takt_text text = text_of_span(t);
    if (takt_is_blank(text) || !takt_window_has_sound(&t->window, span.start_frame, span.end_frame))
        return;

    if (!t->info.language) {
        t->steering.language = best->language;
        t->language = takt_markers_language_code(t->model->tokenizer.bpe, best->language);
        t->info.language = t->language.text;
    }
    takt_speech_prompt_add(&t->prompt, best->tokens + span.first, span.end - span.first);
    t->segment = (takt_segment){
        .text = text,
        .start_seconds = takt_window_seconds_at(&t->window, span.start_frame),
        .end_seconds = takt_window_seconds_at(&t->window, span.end_frame),
        .mean_logprob = takt_attempt_mean_logprob(best),
        .no_speech_probability = best->no_speech_probability,
        .temperature = best->temperature,
    };
    t->info.done_seconds = t->segment.end_seconds;
    *segment = &t->segment;
}

/* ---- The reader's calls ---- */

static uint32_t ms_until(uint64_t deadline_ns) {
    if (deadline_ns == TAKT_NEVER)
        return TAKT_UNLIMITED;
    const uint64_t left_ns = deadline_ns - takt_min(deadline_ns, takt_os_now_ns());
    return (uint32_t)takt_divide_up(left_ns, TAKT_NS_PER_MS);
}

static takt_status work(takt_transcription *t, uint32_t timeout_ms, const takt_segment **segment,
                        takt_error *error) {
    const uint64_t start_ns = takt_os_now_ns();
    const uint64_t deadline_ns = takt_time_after(start_ns, timeout_ms);
    const uint64_t rest_ns = takt_max(deadline_ns, takt_time_after(start_ns, LEAST_WORK_MS));
    for (size_t steps = 0; !atomic_load(&t->is_cancelled); steps++) {
        if (*segment || t->stage == TAKT_SPEECH_ENDED)
            return TAKT_OK;
        if (t->stage == TAKT_SPEECH_PREPARING && steps > 0 && takt_os_now_ns() >= rest_ns) {
            /* No request will bring news, and a caller may be about to wait for some. */
            takt_runtime_wake(t->model->runtime);
            return TAKT_ERR_TIMEOUT;
        }
        if (t->stage == TAKT_SPEECH_PREPARING)
            TAKT_TRY(prepare(t, error));
        else if (t->stage == TAKT_SPEECH_ASKING)
            TAKT_TRY(ask(t, error));
        else if (t->stage == TAKT_SPEECH_LISTENING)
            TAKT_TRY(listen_once(t, ms_until(deadline_ns), error));
        else
            tell(t, segment);
    }
    *segment = NULL;
    return takt_fail(error, TAKT_ERR_CANCELLED, "the transcription was cancelled");
}

takt_status takt_transcription_next(takt_transcription *transcription, uint32_t timeout_ms,
                                    const takt_segment **segment, takt_error *error) {
    TAKT_REQUIRE(segment, error);
    *segment = NULL;
    TAKT_REQUIRE(transcription, error);
    takt_transcription *t = transcription;
    if (t->failure == TAKT_OK) {
        const takt_float_modes host_modes = takt_float_modes_reset();
        const takt_status status = work(t, timeout_ms, segment, &t->fault);
        takt_float_modes_restore(host_modes);
        if (status == TAKT_OK)
            return TAKT_OK;
        if (status == TAKT_ERR_TIMEOUT)
            return takt_fail(error, status, "no segment came within %u ms", timeout_ms);
        t->failure = status;
        takt_transcription_hang_up(t);
    }
    return takt_fail(error, t->failure, "%s", t->fault.message);
}

const takt_transcription_info *
takt_transcription_get_info(const takt_transcription *transcription) {
    return transcription ? &transcription->info : NULL;
}

void takt_transcription_cancel(takt_transcription *transcription) {
    if (!transcription)
        return;
    atomic_store(&transcription->is_cancelled, true);
    takt_mutex_lock(&transcription->mutex);
    takt_request_cancel(transcription->request);
    takt_mutex_unlock(&transcription->mutex);
    takt_runtime_wake(transcription->model->runtime);
}
