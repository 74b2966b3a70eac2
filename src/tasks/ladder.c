#include "tasks/ladder.h"

#include <math.h>
#include <stdarg.h>

#include "base/utf8.h"

static const char *const rung_names[TAKT_RUNG_COUNT] = {"none", "rules", "classifier",
                                                        "onnx", "model", "remote"};

const char *takt_rung_name(takt_rung rung) {
    return (size_t)rung < TAKT_RUNG_COUNT ? rung_names[rung] : "unknown";
}

/* ---- Verdicts ---- */

static void explain(takt_job *job, const char *format, ...) TAKT_PRINTF(2, 3);

static void explain(takt_job *job, const char *format, ...) {
    takt_error part;
    va_list arguments;
    va_start(arguments, format);
    /* This makes it as safe to print as errors are. */
    takt_error_vset(&part, TAKT_OK, format, arguments);
    va_end(arguments);

    const size_t used = strlen(job->why);
    const takt_text fitting = {part.message,
                               takt_min(strlen(part.message), sizeof job->why - 1 - used)};
    const size_t size = takt_utf8_valid_bytes(fitting);
    memcpy(job->why + used, part.message, size);
    job->why[used + size] = '\0';
}

/* Rounded down, so that no confidence looks like the threshold that it missed. Not through "%f",
 * which would follow the host's locale. */
static void explain_share(takt_job *job, const char *before, float share) {
    const int hundredths = (int)(share * 100 + 1e-4F);
    explain(job, "%s%d.%02d", before, hundredths / 100, hundredths % 100);
}

static void explain_finding(takt_job *job, takt_rung rung, const takt_finding *finding) {
    const takt_spec *spec = &job->task->spec;
    explain(job, "%s%s: ", job->why[0] ? "; " : "", rung_names[rung]);
    if (finding->has_answer) {
        if (spec->labels)
            explain(job, "\"%s\"", spec->labels[finding->label]);
        else
            explain(job, "fields");
        if (isnan(finding->confidence))
            explain(job, " with no confidence given");
        else
            explain_share(job, " at ", finding->confidence);
        if (finding->confidence < spec->thresholds[rung])
            explain_share(job, ", under ", spec->thresholds[rung]);
    }
    const bool needs_comma = finding->has_answer && finding->note.message[0];
    explain(job, "%s%s", needs_comma ? ", " : "", finding->note.message);
}

/* Rungs' confidences are not alike, so each counts as a share of its own threshold. A tie goes to
 * the higher rung. */
static bool is_best_yet(const takt_job *job, takt_rung rung, float confidence) {
    const takt_verdict *best = &job->verdict;
    const float *thresholds = job->task->spec.thresholds;
    return best->rung == TAKT_RUNG_NONE || isnan(confidence) || isnan(best->confidence) ||
           confidence / thresholds[rung] >= best->confidence / thresholds[best->rung];
}

void takt_ladder_weigh(takt_job *job, takt_rung rung, const takt_finding *finding) {
    explain_finding(job, rung, finding);
    if (!finding->has_answer || !is_best_yet(job, rung, finding->confidence))
        return;
    const takt_spec *spec = &job->task->spec;
    takt_verdict *verdict = &job->verdict;
    verdict->rung = rung;
    verdict->confidence = finding->confidence;
    verdict->is_sure = finding->confidence >= spec->thresholds[rung];
    if (spec->labels) {
        verdict->label = spec->labels[finding->label];
    } else {
        memcpy(job->fields->text, finding->fields, strlen(finding->fields) + 1);
        verdict->fields = job->fields->text;
    }
}

/* ---- Climbing ---- */

static void pass_over(takt_job *job, takt_rung rung, const char *reason) {
    takt_finding finding = {0};
    takt_finding_note(&finding, "%s", reason);
    takt_ladder_weigh(job, rung, &finding);
}

void takt_ladder_leave(takt_job *job) {
    job->state = TAKT_JOB_DONE;
    if (!job->has_alarm)
        return;
    job->has_alarm = false;
    takt_runtime_set_alarm(job->task->runtime, &job->alarm, TAKT_NEVER);
    takt_condition_wake_all(&job->task->changed);
    takt_runtime_wake(job->task->runtime);
}

static void enter_rung(takt_job *job, uint64_t now_ns) {
    takt_task *task = job->task;
    const uint64_t limit_ns = takt_time_after(now_ns, task->spec.limits_ms[job->rung]);
    job->rung_ends_ns = takt_min(job->deadline_ns, limit_ns);
    job->is_taken = false;
    job->has_alarm = true;
    takt_runtime_set_alarm(task->runtime, &job->alarm, job->rung_ends_ns);
    takt_condition_wake_all(&task->changed);
    /* While it has requests open, the model's rung waits for the runtime's news. */
    if (job->rung == TAKT_RUNG_MODEL)
        takt_runtime_wake(task->runtime);
}

void takt_ladder_climb(takt_job *job) {
    const takt_task *task = job->task;
    const uint64_t now_ns = takt_os_now_ns();
    while (!job->verdict.is_sure && job->rung < TAKT_RUNG_MODEL) {
        job->rung++;
        if (!takt_task_uses(task, job->rung))
            continue;
        if (job->rung == TAKT_RUNG_MODEL && !task->has_model) {
            pass_over(job, job->rung, "none is loaded");
        } else if (now_ns >= job->deadline_ns) {
            pass_over(job, job->rung, "no time was left");
        } else {
            enter_rung(job, now_ns);
            return;
        }
    }
    job->verdict.elapsed_ms = takt_milliseconds(now_ns - job->submitted_ns);
    takt_ladder_leave(job);
}

static void keep_time(takt_job *job, uint64_t now_ns) {
    if (job->state != TAKT_JOB_CLIMBING || now_ns < job->rung_ends_ns)
        return;
    const bool is_deadline = job->rung_ends_ns == job->deadline_ns;
    job->verdict.met_deadline &= !is_deadline;
    pass_over(job, job->rung, is_deadline ? "no answer by the deadline" : "no answer in its time");
    takt_ladder_climb(job);
}

uint64_t takt_ladder_keep_time(takt_task *task) {
    const uint64_t now_ns = takt_os_now_ns();
    uint64_t next_ns = TAKT_NEVER;
    for (size_t i = 0; i < task->job_count; i++) {
        takt_job *job = &task->jobs[i];
        keep_time(job, now_ns);
        if (job->state == TAKT_JOB_CLIMBING)
            next_ns = takt_min(next_ns, job->rung_ends_ns);
    }
    return next_ns;
}

/* ---- Slow rungs ---- */

static bool goes_before(const takt_job *a, const takt_job *b) {
    if (a->options.priority != b->options.priority)
        return a->options.priority > b->options.priority;
    return a->serial < b->serial;
}

takt_ticket takt_ladder_take(takt_task *task, takt_rung rung) {
    takt_ladder_keep_time(task);
    takt_job *first = NULL;
    for (size_t i = 0; i < task->job_count; i++) {
        takt_job *job = &task->jobs[i];
        const bool waits = job->state == TAKT_JOB_CLIMBING && job->rung == rung && !job->is_taken;
        if (waits && (!first || goes_before(job, first)))
            first = job;
    }
    if (!first)
        return (takt_ticket){0};
    first->is_taken = true;
    return (takt_ticket){first, first->serial, rung};
}

takt_text takt_ticket_text(takt_ticket ticket, char *room) {
    const takt_text text = ticket.job->options.text;
    memcpy(room, text.bytes, text.size);
    return (takt_text){room, text.size};
}

void takt_ladder_deliver(takt_ticket ticket, const takt_finding *finding) {
    /* A late finding is dropped even if nobody has asked yet, so that asking changes no verdict. */
    keep_time(ticket.job, takt_os_now_ns());
    if (!takt_ticket_holds(ticket))
        return;
    takt_ladder_weigh(ticket.job, ticket.rung, finding);
    takt_ladder_climb(ticket.job);
}
