/* Loading and unloading a task, and its statistics. */
#include "tasks/task.h"

#include "engine/options.h"
#include "tasks/model_rung.h"
#include "tasks/onnx_rung.h"

#define LOADING "the task"

enum {
    ALL_RUNGS = (1 << TAKT_RUNG_COUNT) - 1,
    /* This folder's code, and what the stacks of two threads come to. */
    OWN_BYTES = 384 * 1024,
    OFFER_BYTES = 256 * 1024,
};

void takt_task_options_init(takt_task_options *options, size_t struct_size) {
    const takt_task_options defaults = {.jobs = 16, .rungs = ALL_RUNGS, .text_bytes = 8192};
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
}

/* ---- Loading ---- */

static takt_status read_spec(takt_task *task, const char *path, const takt_task_options *options,
                             takt_error *error) {
    takt_classifier **classifier = &task->fast.classifier;
    bool is_classifier = false;
    if (!options->json)
        TAKT_TRY(takt_classifier_recognize(path, &is_classifier, error));
    if (!is_classifier) {
        TAKT_TRY(takt_spec_read(&task->spec, path, options->json, &task->arena, error));
        if (options->classifier)
            task->spec.classifier_path = options->classifier;
        return TAKT_OK;
    }
    if (options->classifier)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "%s is a classifier, so it takes no other",
                         path);
    TAKT_TRY(takt_classifier_load(path, &task->arena, classifier, error));
    TAKT_TRY(takt_spec_of_classifier(&task->spec, path, takt_classifier_get_info(*classifier),
                                     &task->arena, error));
    task->spec.classifier_path = path;
    return TAKT_OK;
}

static uint32_t rungs_of(const takt_spec *spec) {
    const bool has[TAKT_RUNG_COUNT] = {
        [TAKT_RUNG_RULES] = json_array_size(spec->rules) > 0,
        [TAKT_RUNG_CLASSIFIER] = spec->classifier_path != NULL,
        [TAKT_RUNG_ONNX] = spec->onnx.path != NULL,
        [TAKT_RUNG_MODEL] = spec->instruction != NULL,
        [TAKT_RUNG_REMOTE] = !spec->is_private,
    };
    uint32_t rungs = 0;
    for (size_t rung = 0; rung < TAKT_RUNG_COUNT; rung++)
        rungs |= (uint32_t)has[rung] << rung;
    return rungs;
}

static takt_status describe(takt_task *task, const takt_task_options *options, takt_error *error) {
    const takt_spec *spec = &task->spec;
    if (!spec->labels && (spec->classifier_path || spec->onnx.path))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s has a schema, but a classifier or an ONNX model gives only labels",
                         spec->top.place);
    if (!takt_prompt_build(&task->prompt, spec, &task->arena))
        return takt_fail_memory(error, LOADING);
    task->info = (takt_task_info){
        .name = spec->name,
        .labels = spec->labels,
        .label_count = (uint32_t)spec->label_count,
        .rungs = rungs_of(spec) & options->rungs,
        .schema = spec->check.source,
        .model = spec->model,
        .messages = task->prompt.messages,
        .message_count = (uint32_t)task->prompt.count,
        .deadline_ms = spec->deadline_ms,
        .text_bytes = options->text_bytes,
        .is_private = spec->is_private,
    };
    return TAKT_OK;
}

static bool make_places(takt_task *task, size_t count) {
    task->jobs = takt_arena_alloc(&task->arena, count, sizeof *task->jobs);
    char *texts = takt_arena_alloc(&task->arena, count, task->info.text_bytes);
    takt_fields *fields =
        takt_arena_alloc(&task->arena, task->spec.labels ? 0 : count, sizeof *fields);
    if (!task->jobs || !texts || !fields)
        return false;
    task->job_count = count;
    for (size_t i = 0; i < count; i++) {
        takt_job *job = &task->jobs[i];
        job->task = task;
        job->text_room = texts + i * task->info.text_bytes;
        job->fields = task->spec.labels ? NULL : &fields[i];
    }
    return true;
}

static takt_status open_rungs(takt_task *task, const takt_task_options *options,
                              takt_error *error) {
    takt_fast_rungs *fast = &task->fast;
    takt_arena *arena = &task->arena;
    if (takt_task_uses(task, TAKT_RUNG_RULES))
        TAKT_TRY(takt_rules_open(&task->spec, options->text_bytes, arena, &fast->rules, error));
    if (!takt_task_uses(task, TAKT_RUNG_CLASSIFIER))
        fast->classifier = NULL;
    else if (!fast->classifier)
        TAKT_TRY(takt_classifier_load(task->spec.classifier_path, arena, &fast->classifier, error));
    if (fast->classifier)
        TAKT_TRY(takt_classifier_rung_open(fast, &task->spec, options->text_bytes, arena, error));
    if (takt_task_uses(task, TAKT_RUNG_ONNX))
        TAKT_TRY(takt_onnx_rung_open(task, options->onnx_library, error));
    if (takt_task_uses(task, TAKT_RUNG_MODEL))
        TAKT_TRY(takt_model_rung_open(task, error));
    return TAKT_OK;
}

/* What dependencies take from the heap while jobs run. */
static takt_status reserve_own_bytes(takt_task *task, takt_error *error) {
    task->offer_budget.limit_bytes = task->spec.labels ? 0 : OFFER_BYTES;
    /* Offered fields are held twice, to put them in order. */
    size_t bytes = OWN_BYTES + 2 * task->offer_budget.limit_bytes;
    if (takt_task_uses(task, TAKT_RUNG_RULES))
        bytes += takt_rules_heap_bytes(task->info.text_bytes);
    if (!takt_budget_reserve(&task->runtime->budget, bytes))
        return takt_fail_memory(error, LOADING);
    task->reserved_bytes = bytes;
    return TAKT_OK;
}

static takt_status fill(takt_task *task, const char *path, const takt_task_options *options,
                        takt_error *error) {
    TAKT_TRY(read_spec(task, path, options, error));
    TAKT_TRY(describe(task, options, error));
    TAKT_TRY(reserve_own_bytes(task, error));
    if (!make_places(task, options->jobs))
        return takt_fail_memory(error, LOADING);
    TAKT_TRY(open_rungs(task, options, error));
    task->info.memory_bytes +=
        task->reserved_bytes + task->arena.held_bytes + task->spec.document.charged_bytes;
    return TAKT_OK;
}

static takt_task *create(takt_runtime *runtime) {
    takt_arena arena = {.budget = &runtime->budget};
    takt_task *task = takt_arena_alloc(&arena, 1, sizeof *task);
    if (!task)
        return NULL;
    takt_runtime_retain(runtime);
    task->runtime = runtime;
    task->references = 1;
    task->arena = arena;
    takt_mutex_init(&task->mutex);
    takt_mutex_init(&task->fast.mutex);
    takt_condition_init(&task->changed);
    return task;
}

takt_status takt_task_load(takt_runtime *runtime, const char *path,
                           const takt_task_options *options, takt_task **out, takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    TAKT_REQUIRE(runtime, error);
    TAKT_REQUIRE(path, error);
    takt_task_options known;
    takt_task_options_init(&known, sizeof known);
    TAKT_TRY(takt_struct_read(&known, sizeof known, options, "takt_task_options", error));
    TAKT_TRY(takt_check_range("jobs", known.jobs, 1, TAKT_MAX_JOBS, error));
    TAKT_TRY(takt_check_range("text_bytes", known.text_bytes, 1, TAKT_MAX_RECORD_BYTES, error));

    takt_task *task = create(runtime);
    if (!task)
        return takt_fail_memory(error, LOADING);
    const takt_float_modes host_modes = takt_float_modes_reset();
    const takt_status status = fill(task, path, &known, error);
    takt_float_modes_restore(host_modes);
    if (status == TAKT_OK)
        *out = task;
    else
        takt_task_free(task);
    return status;
}

void takt_task_free(takt_task *task) {
    if (!task || atomic_fetch_sub(&task->references, 1) > 1)
        return;
    takt_runtime *runtime = task->runtime;
    takt_mutex_lock(&task->mutex);
    task->is_stopping = true;
    takt_condition_wake_all(&task->changed);
    takt_mutex_unlock(&task->mutex);
    takt_runtime_wake(runtime);

    takt_onnx_rung_close(task);
    takt_model_rung_close(task);
    takt_rules_close(task->fast.rules);
    takt_spec_close(&task->spec);
    takt_condition_destroy(&task->changed);
    takt_mutex_destroy(&task->fast.mutex);
    takt_mutex_destroy(&task->mutex);
    takt_budget_release(&runtime->budget, task->reserved_bytes);
    takt_arena_release(&task->arena);
    takt_runtime_free(runtime);
}

/* ---- What it tells ---- */

const takt_task_info *takt_task_get_info(const takt_task *task) {
    return task ? &task->info : NULL;
}

void takt_task_stats_init(takt_task_stats *stats, size_t struct_size) {
    const takt_task_stats empty = {0};
    takt_struct_write(stats, struct_size, &empty, sizeof empty);
}

takt_status takt_task_get_stats(takt_task *task, takt_task_stats *stats, takt_error *error) {
    TAKT_REQUIRE(task, error);
    TAKT_REQUIRE(stats, error);
    takt_task_stats known;
    TAKT_TRY(takt_struct_read(&known, sizeof known, stats, "takt_task_stats", error));
    takt_mutex_lock(&task->mutex);
    known = task->stats;
    takt_mutex_unlock(&task->mutex);

    takt_fast_rungs *fast = &task->fast;
    takt_mutex_lock(&fast->mutex);
    takt_recent lengths = fast->lengths;
    takt_recent confidences = fast->confidences;
    takt_mutex_unlock(&fast->mutex);
    const takt_classifier_info trained =
        fast->classifier ? *takt_classifier_get_info(fast->classifier) : (takt_classifier_info){0};
    known.length_drift = takt_drift_between(&lengths, trained.lengths);
    known.confidence_drift = takt_drift_between(&confidences, trained.confidences);
    takt_struct_write(stats, stats->struct_size, &known, sizeof known);
    return TAKT_OK;
}
