/* A job, from its caller's side. */
#include <math.h>

#include "base/utf8.h"
#include "engine/options.h"
#include "tasks/ladder.h"

enum { LEAST_RULES_MS = 5 };

void takt_job_options_init(takt_job_options *options, size_t struct_size, const takt_task *task) {
    const takt_job_options defaults = {.deadline_ms =
                                           task ? task->info.deadline_ms : TAKT_UNLIMITED};
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
}

static takt_status check_options(const takt_task *task, const takt_job_options *options,
                                 takt_error *error) {
    const takt_text text = options->text;
    if (!text.bytes && text.size > 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the text is NULL but has a size");
    if (text.size > task->info.text_bytes)
        return takt_fail(error, TAKT_ERR_LIMIT, "the text has %zu bytes, and the limit is %u",
                         text.size, task->info.text_bytes);
    const size_t valid_bytes = takt_utf8_valid_bytes(text);
    if (valid_bytes < text.size)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the text is not valid UTF-8 at byte %zu",
                         valid_bytes);
    return takt_check_range("priority", options->priority, -TAKT_MAX_PRIORITY, TAKT_MAX_PRIORITY,
                            error);
}

/* The job is its caller's alone until it climbs. */
static takt_job *take_place(takt_task *task) {
    takt_mutex_lock(&task->mutex);
    takt_job *job = NULL;
    for (size_t i = 0; i < task->job_count && !job; i++)
        if (task->jobs[i].state == TAKT_JOB_FREE)
            job = &task->jobs[i];
    if (job) {
        job->state = TAKT_JOB_DONE;
        job->serial = ++task->serials;
        task->stats.open_jobs++;
    }
    takt_mutex_unlock(&task->mutex);
    return job;
}

static void fill_place(takt_job *job, const takt_job_options *options, uint64_t submitted_ns) {
    const takt_spec *spec = &job->task->spec;
    job->options = *options;
    job->options.text.bytes = job->text_room;
    if (options->text.size > 0)
        memcpy(job->text_room, options->text.bytes, options->text.size);
    job->submitted_ns = submitted_ns;
    job->deadline_ns = takt_time_after(submitted_ns, options->deadline_ms);
    job->rung = TAKT_RUNG_CLASSIFIER;
    job->why[0] = '\0';
    job->verdict = (takt_verdict){
        .label = spec->default_label == TAKT_NO_LABEL ? NULL : spec->labels[spec->default_label],
        .fields = spec->default_fields,
        .met_deadline = true,
        .why = job->why,
    };
}

static void run_fast_rungs(takt_job *job) {
    takt_fast_rungs *fast = &job->task->fast;
    const takt_float_modes host_modes = takt_float_modes_reset();
    takt_mutex_lock(&fast->mutex);
    takt_finding finding = {0};
    if (fast->rules) {
        /* They always have a moment, which is ample for a short text. */
        const uint64_t least_ns = takt_time_after(takt_os_now_ns(), LEAST_RULES_MS);
        const uint64_t ends_ns = takt_max(job->deadline_ns, least_ns);
        takt_rules_apply(fast->rules, job->options.text, ends_ns, &finding);
        job->verdict.met_deadline = takt_os_now_ns() < ends_ns;
        takt_ladder_weigh(job, TAKT_RUNG_RULES, &finding);
    }
    /* Even if the rules are sure: drift is measured on every text, as it was in training. */
    if (fast->classifier)
        takt_classifier_rung_apply(fast, job->options.text, &finding);
    if (fast->classifier && !job->verdict.is_sure)
        takt_ladder_weigh(job, TAKT_RUNG_CLASSIFIER, &finding);
    takt_mutex_unlock(&fast->mutex);
    takt_float_modes_restore(host_modes);
}

takt_status takt_job_submit(takt_task *task, const takt_job_options *options, takt_job **out,
                            takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    TAKT_REQUIRE(task, error);
    TAKT_REQUIRE(options, error);
    const uint64_t submitted_ns = takt_os_now_ns();
    takt_job_options known;
    takt_job_options_init(&known, sizeof known, task);
    TAKT_TRY(takt_struct_read(&known, sizeof known, options, "takt_job_options", error));
    TAKT_TRY(check_options(task, &known, error));
    takt_job *job = take_place(task);
    if (!job)
        return takt_fail(error, TAKT_ERR_BUSY, "all %zu of the task's jobs are open",
                         task->job_count);
    atomic_fetch_add(&task->references, 1);
    fill_place(job, &known, submitted_ns);
    run_fast_rungs(job);

    takt_mutex_lock(&task->mutex);
    job->state = TAKT_JOB_CLIMBING;
    takt_ladder_climb(job);
    takt_mutex_unlock(&task->mutex);
    *out = job;
    return TAKT_OK;
}

/* The caller keeps the time itself, so that no rung can make it late. */
takt_status takt_job_wait(takt_job *job, uint32_t timeout_ms, const takt_verdict **verdict,
                          takt_error *error) {
    TAKT_REQUIRE(verdict, error);
    *verdict = NULL;
    TAKT_REQUIRE(job, error);
    takt_task *task = job->task;
    const uint64_t timeout_ns = takt_time_after(takt_os_now_ns(), timeout_ms);

    takt_mutex_lock(&task->mutex);
    while (job->state == TAKT_JOB_CLIMBING) {
        const uint64_t now_ns = takt_os_now_ns();
        if (now_ns >= job->rung_ends_ns)
            takt_ladder_keep_time(task);
        else if (now_ns < timeout_ns)
            takt_condition_wait_until(&task->changed, &task->mutex,
                                      takt_min(timeout_ns, job->rung_ends_ns));
        else
            break;
    }
    const bool is_done = job->state == TAKT_JOB_DONE;
    takt_mutex_unlock(&task->mutex);

    if (!is_done)
        return takt_fail(error, TAKT_ERR_TIMEOUT, "no verdict came within %u ms", timeout_ms);
    *verdict = &job->verdict;
    return TAKT_OK;
}

takt_status takt_task_run(takt_task *task, takt_text text, takt_job **job,
                          const takt_verdict **verdict, takt_error *error) {
    TAKT_REQUIRE(job, error);
    *job = NULL;
    TAKT_REQUIRE(verdict, error);
    *verdict = NULL;
    takt_job_options options;
    takt_job_options_init(&options, sizeof options, task);
    options.text = text;
    TAKT_TRY(takt_job_submit(task, &options, job, error));
    return takt_job_wait(*job, TAKT_UNLIMITED, verdict, error);
}

/* ---- The caller's own rung ---- */

static takt_status read_offered_fields(takt_task *task, takt_text answer, takt_fields *fields) {
    takt_json json;
    if (answer.size > TAKT_MAX_FIELDS_BYTES ||
        takt_json_census_text(answer).depth > TAKT_MAX_GRAMMAR_DEPTH)
        return TAKT_ERR_FORMAT;
    TAKT_TRY(takt_json_parse(&json, answer, "the answer", &task->offer_budget, NULL));
    const takt_status status = takt_fields_write(&task->spec.check, json.root, fields);
    takt_json_free(&json);
    return status;
}

static void weigh_offer(takt_job *job, takt_text answer, float confidence, const char *note) {
    takt_task *task = job->task;
    takt_fields fields;
    takt_finding finding = {.fields = fields.text, .confidence = confidence};
    takt_finding_note(&finding, "%s", note ? note : answer.bytes ? "" : "no answer");
    if (answer.bytes && task->spec.labels) {
        finding.label = takt_spec_find_label(&task->spec, answer);
        finding.has_answer = finding.label != TAKT_NO_LABEL;
        if (!finding.has_answer)
            takt_finding_note(&finding, "its answer is not one of the labels");
    } else if (answer.bytes) {
        takt_mutex_lock(&task->fast.mutex);
        const takt_status status = read_offered_fields(task, answer, &fields);
        takt_mutex_unlock(&task->fast.mutex);
        finding.has_answer = status == TAKT_OK;
        if (status == TAKT_ERR_SYSTEM)
            takt_finding_note(&finding, "the system refused memory for checking its answer");
        else if (!finding.has_answer)
            takt_finding_note(&finding, "its answer does not meet the schema");
    }
    takt_ladder_weigh(job, TAKT_RUNG_REMOTE, &finding);
}

takt_status takt_job_offer(takt_job *job, takt_text answer, float confidence, const char *note,
                           takt_error *error) {
    const takt_verdict *verdict = NULL;
    TAKT_REQUIRE(job, error);
    if (takt_job_wait(job, 0, &verdict, NULL) != TAKT_OK)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the job has no verdict yet");
    if (!isnan(confidence))
        TAKT_TRY(takt_check_range("the confidence", confidence, 0, 1, error));
    weigh_offer(job, answer, confidence, note);
    job->verdict.elapsed_ms = takt_milliseconds(takt_os_now_ns() - job->submitted_ns);
    return TAKT_OK;
}

void takt_job_free(takt_job *job) {
    if (!job)
        return;
    takt_task *task = job->task;
    takt_mutex_lock(&task->mutex);
    if (job->state == TAKT_JOB_DONE) {
        task->stats.answers[job->verdict.rung]++;
        task->stats.unsure_answers += !job->verdict.is_sure;
        task->stats.deadlines += !job->verdict.met_deadline;
    }
    takt_ladder_leave(job);
    job->state = TAKT_JOB_FREE;
    task->stats.open_jobs--;
    takt_mutex_unlock(&task->mutex);
    takt_task_free(task);
}
