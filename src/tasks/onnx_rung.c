#include "tasks/onnx_rung.h"

#include <math.h>

#include "kernels/scalar_math.h"
#include "tasks/ladder.h"

#define LOADING "the task's ONNX rung"

/* Makes logits of cosines. It is the factor with which sentence encoders are usually trained. */
static const float cosine_scale = 20;

typedef struct takt_onnx_rung {
    takt_task *task;
    takt_thread thread;
    bool has_thread;
    takt_encoder *encoder;
    size_t dimensions;
    size_t *labels;   /* A classifier's: the task's label for each of its own. */
    float *centroids; /* An encoder's: a unit vector for each of the task's labels. */
    float *values;
    float *scores;
    char *text_room;
} onnx_rung;

/* ---- Scoring ---- */

static float dot(const float *a, const float *b, size_t count) {
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void score_labels(onnx_rung *rung, size_t label_count) {
    memset(rung->scores, 0, label_count * sizeof *rung->scores);
    for (size_t i = 0; rung->labels && i < rung->dimensions; i++)
        rung->scores[rung->labels[i]] += rung->values[i];
    for (size_t label = 0; rung->centroids && label < label_count; label++) {
        const float *centroid = rung->centroids + label * rung->dimensions;
        rung->scores[label] =
            takt_expf(cosine_scale * dot(centroid, rung->values, rung->dimensions));
    }
}

static void classify(onnx_rung *rung, takt_text text, takt_finding *finding) {
    const takt_status status =
        takt_encoder_run(rung->encoder, text, rung->values, rung->dimensions, NULL, &finding->note);
    if (status != TAKT_OK)
        return;
    const size_t label_count = rung->task->spec.label_count;
    score_labels(rung, label_count);
    size_t best = 0;
    float total = 0;
    for (size_t label = 0; label < label_count; label++) {
        total += rung->scores[label];
        if (rung->scores[label] > rung->scores[best])
            best = label;
    }
    *finding = (takt_finding){true, best, NULL, rung->scores[best] / total};
}

static void *run(void *argument) {
    onnx_rung *rung = argument;
    takt_task *task = rung->task;
    takt_mutex_lock(&task->mutex);
    while (!task->is_stopping) {
        const takt_ticket ticket = takt_ladder_take(task, TAKT_RUNG_ONNX);
        if (!ticket.job) {
            takt_condition_wait(&task->changed, &task->mutex);
            continue;
        }
        const takt_text text = takt_ticket_text(ticket, rung->text_room);
        takt_mutex_unlock(&task->mutex);
        takt_finding finding = {0};
        classify(rung, text, &finding);
        takt_mutex_lock(&task->mutex);
        takt_ladder_deliver(ticket, &finding);
    }
    takt_mutex_unlock(&task->mutex);
    return NULL;
}

/* ---- Loading ---- */

static takt_status map_labels(onnx_rung *rung, const char *const *names, takt_error *error) {
    const takt_spec *spec = &rung->task->spec;
    rung->labels = takt_arena_alloc(&rung->task->arena, rung->dimensions, sizeof *rung->labels);
    if (!rung->labels)
        return takt_fail_memory(error, LOADING);
    for (size_t i = 0; i < rung->dimensions; i++) {
        const json_t *mapped = json_object_get(spec->onnx.label_names, names[i]);
        const char *name = mapped ? json_string_value(mapped) : names[i];
        rung->labels[i] = takt_spec_find_label(spec, takt_text_of(name));
        if (rung->labels[i] == TAKT_NO_LABEL)
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "%s has no label for the ONNX model's \"%.100s\": map it to one in "
                             "\"onnx\": {\"labels\": {...}}",
                             spec->top.place, names[i]);
    }
    return TAKT_OK;
}

static takt_status add_to_centroid(onnx_rung *rung, size_t label, const char *text,
                                   takt_error *error) {
    takt_error cause;
    const takt_status status = takt_encoder_run(rung->encoder, takt_text_of(text), rung->values,
                                                rung->dimensions, NULL, &cause);
    if (status != TAKT_OK)
        return takt_fail(error, status, "cannot embed \"%.60s\": %s", text, cause.message);
    for (size_t i = 0; i < rung->dimensions; i++)
        rung->centroids[label * rung->dimensions + i] += rung->values[i];
    return TAKT_OK;
}

/* A label stands for the mean of its name, its description and its examples. */
static takt_status embed_labels(onnx_rung *rung, takt_error *error) {
    const takt_spec *spec = &rung->task->spec;
    rung->centroids =
        takt_arena_alloc(&rung->task->arena, spec->label_count, rung->dimensions * sizeof(float));
    if (!rung->centroids)
        return takt_fail_memory(error, LOADING);
    for (size_t i = 0; i < spec->example_count; i++)
        TAKT_TRY(add_to_centroid(rung, spec->examples[i].label, spec->examples[i].text, error));
    for (size_t label = 0; label < spec->label_count; label++) {
        TAKT_TRY(add_to_centroid(rung, label, spec->labels[label], error));
        if (spec->descriptions[label])
            TAKT_TRY(add_to_centroid(rung, label, spec->descriptions[label], error));
        float *centroid = rung->centroids + label * rung->dimensions;
        const float length = sqrtf(dot(centroid, centroid, rung->dimensions));
        for (size_t i = 0; i < rung->dimensions && length > 0; i++)
            centroid[i] /= length;
    }
    return TAKT_OK;
}

static takt_status load_encoder(onnx_rung *rung, const char *library, takt_error *error) {
    takt_task *task = rung->task;
    const takt_onnx_spec *onnx = &task->spec.onnx;
    takt_encoder_options options;
    takt_encoder_options_init(&options, sizeof options);
    options.max_tokens = onnx->max_tokens;
    options.provider = onnx->provider;
    options.library = library;
    if (onnx->provider_options) {
        const size_t size = json_dumpb(onnx->provider_options, NULL, 0, JSON_ENCODE_ANY);
        char *json = takt_arena_alloc(&task->arena, size + 1, 1);
        if (!json)
            return takt_fail_memory(error, LOADING);
        json_dumpb(onnx->provider_options, json, size, JSON_ENCODE_ANY);
        options.provider_options_json = json;
    }
    return takt_encoder_load(task->runtime, onnx->path, &options, &rung->encoder, error);
}

takt_status takt_onnx_rung_open(takt_task *task, const char *library, takt_error *error) {
    takt_arena *arena = &task->arena;
    onnx_rung *rung = takt_arena_alloc(arena, 1, sizeof *rung);
    if (!rung)
        return takt_fail_memory(error, LOADING);
    rung->task = task;
    task->onnx = rung;
    TAKT_TRY(load_encoder(rung, library, error));

    const takt_encoder_info *info = takt_encoder_get_info(rung->encoder);
    task->info.memory_bytes += info->memory_bytes;
    rung->dimensions = info->dimensions;
    rung->values = takt_arena_alloc(arena, rung->dimensions, sizeof *rung->values);
    rung->scores = takt_arena_alloc(arena, task->spec.label_count, sizeof *rung->scores);
    rung->text_room = takt_arena_alloc(arena, task->info.text_bytes, 1);
    if (!rung->values || !rung->scores || !rung->text_room)
        return takt_fail_memory(error, LOADING);
    TAKT_TRY(info->labels ? map_labels(rung, info->labels, error) : embed_labels(rung, error));

    TAKT_TRY(takt_runtime_start_thread(task->runtime, &rung->thread, run, rung, error));
    rung->has_thread = true;
    return TAKT_OK;
}

void takt_onnx_rung_close(takt_task *task) {
    onnx_rung *rung = task->onnx;
    if (!rung)
        return;
    if (rung->has_thread)
        takt_thread_join(rung->thread);
    takt_encoder_free(rung->encoder);
}
