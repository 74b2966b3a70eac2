#include "cli/records/verdicts.h"

#include <stdlib.h>

#include "cli/interrupt.h"
#include "cli/records/columns.h"
#include "cli/records/summary.h"
#include "remote/question.h"

enum {
    /* How often a wait looks for an interrupt, or for a rung whose time is up. */
    INTERRUPT_CHECK_MS = 50,
    REMOTE_CHECK_MS = 2,
    /* Of the parsed schema, a verdict's fields and a row's true ones. */
    FIELDS_JSON_BYTES = TAKT_MAX_ROW_JSON_BYTES + 1024 * 1024,
};

const cli_option cli_summary_option = {
    "summary", "FILE", "Also write the accuracy, latency and rungs' shares as JSON", CLI_PATH};
const cli_option cli_deadline_option = {
    "deadline-ms", "N", "Time limit for a row (default: the task's, or 60000 for a MODEL)",
    CLI_INTEGER, .most = INT32_MAX};
const cli_option cli_private_option = {"private", NULL, "Send no text to the remote rung",
                                       CLI_FLAG};

typedef struct judging {
    const cli_arguments *arguments;
    cli_batch batch;
    cli_ladder ladder;
    takt_job_options job_options;
    cli_columns columns;
    cli_summary summary;
    cli_sink summary_sink;
} judging;

/* ---- A row. Its flight's handle is a remote_question, which holds the job. ---- */

/* Never waits. */
static bool advance(remote_question *question) {
    const takt_verdict *verdict = NULL;
    return takt_job_wait(question->job, 0, &verdict, NULL) == TAKT_OK &&
           remote_question_advance(question);
}

static void free_question(void *handle) {
    remote_question *question = handle;
    if (!question)
        return;
    remote_question_cancel(question);
    takt_job_free(question->job);
    free(question);
}

static takt_status start_row(void *user, cli_flight *flight, takt_error *error) {
    judging *j = user;
    takt_job *job = NULL;
    j->job_options.text = flight->row->text;
    const takt_status status = takt_job_submit(j->ladder.task, &j->job_options, &job, error);
    if (status == TAKT_ERR_LIMIT) {
        takt_error_set(&flight->refusal, status, "%s; see --max-text", error->message);
        return TAKT_OK;
    }
    TAKT_TRY(status);

    remote_question *question = flight->handle = malloc(sizeof *question);
    if (!question) {
        takt_job_free(job);
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    }
    *question = (remote_question){
        .client = j->ladder.remote,
        .task = j->ladder.task,
        .job = job,
        .text = flight->row->text,
        .deadline_ns = takt_time_after(flight->start_ns, j->job_options.deadline_ms),
        .is_private = cli_given(j->arguments, &cli_private_option),
    };
    flight->is_slow = !advance(question);
    return TAKT_OK;
}

/* The time of the rows behind this one runs too, so they go to the remote rung meanwhile. */
static void wait_a_little(judging *j, remote_question *question, uint64_t *seen) {
    const takt_verdict *verdict = NULL;
    if (!j->ladder.remote) {
        takt_job_wait(question->job, INTERRUPT_CHECK_MS, &verdict, NULL);
        return;
    }
    takt_runtime_wait(j->ladder.session.runtime, seen, REMOTE_CHECK_MS);
    for (size_t i = 0; i < j->batch.count; i++)
        if (cli_batch_flight(&j->batch, i)->handle)
            advance(cli_batch_flight(&j->batch, i)->handle);
}

/* A deadline runs from submission, and rows in flight slow each other. So there is one more of
 * them while they have time to spare, and half as many as soon as they have little. */
static void adjust_width(judging *j, const takt_verdict *verdict) {
    cli_batch *batch = &j->batch;
    const double deadline_ms = j->job_options.deadline_ms;
    if (!verdict->met_deadline || verdict->elapsed_ms > deadline_ms / 2)
        batch->width = takt_divide_up(batch->width, 2);
    else if (verdict->rung >= TAKT_RUNG_ONNX && verdict->elapsed_ms < deadline_ms / 4)
        batch->width = takt_min(batch->width + 1, batch->streams);
}

static takt_status finish_row(void *user, cli_flight *flight, takt_error *error) {
    judging *j = user;
    remote_question *question = flight->handle;
    const takt_verdict refusal = {.met_deadline = true, .why = flight->refusal.message};
    const takt_verdict *verdict = &refusal;
    if (question) {
        for (uint64_t seen = 0; !advance(question); wait_a_little(j, question, &seen))
            if (cli_interrupted())
                return cli_fail_interrupted(error);
        TAKT_TRY(takt_job_wait(question->job, 0, &verdict, error));
    }
    if (flight->is_slow)
        adjust_width(j, verdict);

    cli_marks marks;
    takt_error fault;
    if (cli_columns_write(&j->columns, &j->batch.writer, flight->row, verdict, &marks, &fault) !=
        TAKT_OK)
        cli_table_reject(j->batch.table, flight->row->line, "%s", fault.message);
    cli_summary_add(&j->summary, verdict, marks);
    return TAKT_OK;
}

/* ---- The command ---- */

static takt_status open_summary(judging *j, takt_error *error) {
    const char *path = cli_string(j->arguments, &cli_summary_option, NULL);
    if (!path)
        return TAKT_OK;
    if (strcmp(path, "-") == 0 && !j->batch.writer.sink.is_file)
        return cli_fail_usage(error, "the rows go to stdout, so --summary - needs --output");
    TAKT_TRY(cli_batch_check_output(&j->batch, &cli_summary_option, error));
    return cli_sink_open(&j->summary_sink, path, error);
}

static takt_status report(judging *j, uint64_t start_ns, takt_error *error) {
    cli_summary *summary = &j->summary;
    summary->has_fields = takt_task_get_info(j->ladder.task)->schema != NULL;
    summary->bad_rows = cli_table_get_info(j->batch.table)->bad_rows;
    summary->seconds = takt_milliseconds(takt_os_now_ns() - start_ns) / 1000;
    takt_task_stats_init(&summary->stats, sizeof summary->stats);
    TAKT_TRY(takt_task_get_stats(j->ladder.task, &summary->stats, error));

    if (!cli_given(j->arguments, &cli_quiet_option) &&
        !cli_given(j->arguments, &cli_one_text_option))
        cli_summary_print(summary);
    if (!cli_given(j->arguments, &cli_summary_option))
        return TAKT_OK;
    return cli_summary_write_json(summary, &j->summary_sink, error);
}

static takt_status judge(judging *j, cli_ladder_request *request, takt_error *error) {
    cli_batch *batch = &j->batch;
    const cli_labels labels = request->wants_labels ? CLI_LABELS_OPTIONAL : CLI_LABELS_IGNORED;
    TAKT_TRY(cli_ladder_check_output(j->arguments, &cli_rows_output_option, error));
    TAKT_TRY(cli_ladder_check_output(j->arguments, &cli_summary_option, error));
    TAKT_TRY(cli_batch_open(batch, j->arguments, labels, false, error));
    TAKT_TRY(open_summary(j, error));

    request->streams = batch->streams;
    request->other_bytes =
        sizeof *j + cli_batch_bytes(batch) + (request->wants_labels ? 0 : FIELDS_JSON_BYTES);
    TAKT_TRY(cli_ladder_open(&j->ladder, request, error));
    takt_job_options *options = &j->job_options;
    takt_job_options_init(options, sizeof *options, j->ladder.task);
    options->deadline_ms = cli_count(j->arguments, &cli_deadline_option, options->deadline_ms);

    cli_columns_begin(&j->columns, takt_task_get_info(j->ladder.task), &batch->writer,
                      cli_table_get_info(batch->table));
    const cli_work work = {request->wants_labels ? "classifying" : "extracting", j, start_row,
                           finish_row, free_question};
    batch->width = 1;
    const uint64_t start_ns = takt_os_now_ns();
    TAKT_TRY(cli_batch_run(batch, &work, error));
    return report(j, start_ns, error);
}

takt_status cli_give_verdicts(cli_ladder_request request, takt_error *error) {
    judging *j = takt_os_pages_take(sizeof *j);
    if (!j)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    j->arguments = request.arguments;
    takt_status status = judge(j, &request, error);
    status = cli_sink_close(&j->summary_sink, status, error);
    status = cli_batch_close(&j->batch, status, error);
    cli_columns_free(&j->columns);
    cli_ladder_close(&j->ladder);
    takt_os_pages_free(j, sizeof *j);
    return status;
}
