/* A transcription's options, and its memory. */
#include "engine/answer_text.h"
#include "engine/model.h"
#include "engine/options.h"
#include "speech/transcription.h"

void takt_transcription_options_init(takt_transcription_options *options, size_t struct_size) {
    const takt_transcription_options defaults = {
        .sample_rate = TAKT_RECORDING_RATE,
        .channels = 1,
        .most_seconds = TAKT_UNLIMITED,
    };
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
}

/* ---- Checks ---- */

static size_t frames_of(const takt_model *model) {
    return TAKT_TIMESTAMP_FRAMES * (size_t)model->config.tower.positions;
}

static takt_status check_model(const takt_model *model, takt_error *error) {
    if (!model->info.takes_speech)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "this %s model takes no speech; transcribing needs a Whisper model",
                         model->info.architecture);
    if (frames_of(model) > TAKT_MAX_WINDOW_FRAMES ||
        model->config.tower.bands > TAKT_MAX_SPEECH_BANDS)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "the model hears %zu frames of %zu bands, and the limits are %d and %d",
                         frames_of(model), (size_t)model->config.tower.bands,
                         TAKT_MAX_WINDOW_FRAMES, TAKT_MAX_SPEECH_BANDS);
    /* Its answer would be cut short, which would lose words with no sign of it. */
    if (model->plan.context_tokens < model->info.trained_context_tokens)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "transcribing needs the model's whole context of %u tokens, and it has %u",
                         model->info.trained_context_tokens, model->plan.context_tokens);
    return TAKT_OK;
}

static takt_status check_options(const takt_transcription_options *options, takt_error *error) {
    if ((options->path != NULL) + (options->file.bytes != NULL) + (options->samples != NULL) != 1)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "a transcription needs exactly one of a path, a file and samples");
    if (options->samples && (options->channels == 0 || options->sample_count % options->channels))
        return takt_fail(error, TAKT_ERR_ARGUMENT, "%zu samples cannot be shared among %u channels",
                         options->sample_count, options->channels);
    TAKT_TRY(takt_check_range("temperature", options->temperature, 0, TAKT_MAX_TEMPERATURE, error));
    TAKT_TRY(takt_check_range("priority", options->priority, -TAKT_MAX_PRIORITY, TAKT_MAX_PRIORITY,
                              error));
    return takt_check_range("most_seconds", options->most_seconds, 1, TAKT_UNLIMITED, error);
}

/* ---- Memory ---- */

/* No size past a budget's, so that sums of it cannot overflow. */
static size_t copy_bytes(const takt_transcription_options *options) {
    const size_t most = SIZE_MAX / 16;
    if (options->samples)
        return takt_min(options->sample_count, most) * sizeof(float);
    return options->path ? strlen(options->path) + 1 : takt_min(options->file.size, most);
}

static size_t lay_out(takt_transcription *t, const takt_model *model,
                      const takt_transcription_options *options, void *block) {
    takt_layout layout = {block};
    takt_layout_take(&layout, 1, sizeof *t);
    const size_t context = model->plan.context_tokens;
    const size_t text_bytes = context * takt_bpe_longest_token_bytes(model->tokenizer.bpe);
    takt_window_lay_out(&t->window, model->config.tower.bands, frames_of(model), &layout);
    takt_speech_prompt_lay_out(&t->prompt, context, &layout);
    t->attempt.tokens = takt_layout_take(&layout, context, sizeof(takt_token));
    t->best.tokens = takt_layout_take(&layout, context, sizeof(takt_token));
    t->text = takt_layout_take(&layout, TAKT_ANSWER_PIECE_BYTES(text_bytes), 1);
    t->copy = takt_layout_take(&layout, copy_bytes(options), 1);
    return takt_round_up(layout.bytes, TAKT_OS_PAGE_BYTES);
}

/* All at once, so that one that has started never runs short. */
static takt_status reserve(takt_model *model, size_t bytes, takt_error *error) {
    takt_budget *budget = &model->media_budget;
    if (bytes > budget->limit_bytes)
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "transcribing this recording needs %zu MiB, and the model's media memory "
                         "is %zu MiB",
                         takt_mib(bytes), budget->limit_bytes / TAKT_MIB);

    const size_t places = model->plan.streams + model->queue_requests;
    if (atomic_fetch_add(&model->open_transcriptions, 1) >= places) {
        atomic_fetch_sub(&model->open_transcriptions, 1);
        return takt_fail(error, TAKT_ERR_BUSY,
                         "the model's streams and queue are full, with %zu transcriptions", places);
    }
    if (!takt_budget_reserve(budget, bytes)) {
        atomic_fetch_sub(&model->open_transcriptions, 1);
        return takt_fail(error, TAKT_ERR_BUSY,
                         "transcribing this recording needs %zu MiB, and others have all but %zu "
                         "MiB of the model's media memory",
                         takt_mib(bytes), takt_budget_free(budget) / TAKT_MIB);
    }
    atomic_fetch_add(&model->references, 1);
    return TAKT_OK;
}

static void release(takt_model *model, size_t bytes) {
    takt_budget_release(&model->media_budget, bytes);
    atomic_fetch_sub(&model->open_transcriptions, 1);
    takt_model_free(model);
}

static takt_status create(takt_model *model, const takt_transcription_options *options,
                          takt_transcription **out, takt_error *error) {
    takt_transcription measured;
    const size_t bytes = lay_out(&measured, model, options, NULL);
    TAKT_TRY(reserve(model, bytes + TAKT_RECORDING_BYTES, error));
    takt_transcription *t = takt_os_pages_take(bytes);
    if (!t) {
        release(model, bytes + TAKT_RECORDING_BYTES);
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for a transcription");
    }
    t->model = model;
    t->block_bytes = lay_out(t, model, options, t);
    t->recording_budget.limit_bytes = TAKT_RECORDING_BYTES;
    takt_mutex_init(&t->mutex);
    *out = t;
    return TAKT_OK;
}

void takt_transcription_free(takt_transcription *transcription) {
    if (!transcription)
        return;
    takt_model *model = transcription->model;
    const size_t bytes = transcription->block_bytes;
    takt_transcription_hang_up(transcription);
    takt_recording_close(transcription->window.recording);
    takt_mutex_destroy(&transcription->mutex);
    takt_os_pages_free(transcription, bytes);
    release(model, bytes + TAKT_RECORDING_BYTES);
}

/* ---- The start ---- */

static takt_status set_task(takt_transcription *t, const takt_transcription_options *options,
                            takt_error *error) {
    const takt_bpe *bpe = t->model->tokenizer.bpe;
    const takt_config *config = &t->model->config;
    takt_steering *steering = &t->steering;
    const takt_markers *markers = &steering->markers;
    TAKT_TRY(takt_markers_find(&steering->markers, bpe, config->shape.vocabulary, error));
    if (options->translate && !markers->is_multilingual)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the model knows only English, so it cannot translate");
    steering->task = options->translate ? markers->translate : markers->transcribe;
    steering->suppressed = config->suppressed.tokens;
    steering->suppressed_count = config->suppressed.count;

    steering->language = TAKT_NO_TOKEN;
    if (options->language)
        TAKT_TRY(takt_markers_find_language(markers, bpe, options->language, &steering->language,
                                            error));
    t->language = takt_markers_language_code(bpe, steering->language);
    if (!markers->is_multilingual)
        t->info.language = "en";
    else if (options->language)
        t->info.language = t->language.text;
    return takt_speech_prompt_give(&t->prompt, &t->model->tokenizer, markers, options->prompt,
                                   error);
}

static takt_status open_recording(takt_transcription *t, const takt_transcription_options *options,
                                  takt_error *error) {
    const size_t bytes = copy_bytes(options);
    takt_recording_source source = {0};
    if (options->samples) {
        source.samples = memcpy(t->copy, options->samples, bytes);
        source.frame_count = options->sample_count / options->channels;
        source.rate = options->sample_rate;
        source.channels = options->channels;
    } else if (options->path) {
        source.path = memcpy(t->copy, options->path, bytes);
    } else {
        source.file = (takt_text){memcpy(t->copy, options->file.bytes, bytes), bytes};
    }
    const uint32_t most_seconds =
        options->most_seconds == TAKT_UNLIMITED ? 0 : options->most_seconds;
    return takt_recording_open(source, most_seconds, &t->recording_budget, &t->window.recording,
                               error);
}

static takt_status fill(takt_transcription *t, const takt_transcription_options *options,
                        takt_error *error) {
    t->temperature = options->temperature;
    t->seed = options->seed;
    t->priority = options->priority;
    TAKT_TRY(set_task(t, options, error));
    TAKT_TRY(open_recording(t, options, error));
    t->info.seconds = takt_recording_seconds(t->window.recording);
    takt_spectrograph_init(&t->window.spectrograph, t->model->config.tower.bands,
                           frames_of(t->model));
    return TAKT_OK;
}

takt_status takt_transcription_start(takt_model *model, const takt_transcription_options *options,
                                     takt_transcription **out, takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    TAKT_REQUIRE(model, error);
    TAKT_REQUIRE(options, error);
    takt_transcription_options known;
    takt_transcription_options_init(&known, sizeof known);
    TAKT_TRY(takt_struct_read(&known, sizeof known, options, "takt_transcription_options", error));
    TAKT_TRY(check_model(model, error));
    TAKT_TRY(check_options(&known, error));

    takt_transcription *transcription = NULL;
    TAKT_TRY(create(model, &known, &transcription, error));
    const takt_float_modes host_modes = takt_float_modes_reset();
    const takt_status status = fill(transcription, &known, error);
    takt_float_modes_restore(host_modes);
    if (status == TAKT_OK)
        *out = transcription;
    else
        takt_transcription_free(transcription);
    return status;
}
