/* POST /v1/classify and /v1/extract */
#include <math.h>

#include "remote/question.h"
#include "server/http/pool.h"
#include "server/request/fields.h"
#include "server/routes/routes.h"
#include "server/state.h"

/* A text, from its submission until its answer is written. */
typedef struct climber {
    remote_question question; /* Its job is NULL once there is an answer. */
    char *kept_text;          /* For the remote rung. */
    server_writer answer;
} climber;

typedef struct text_batch {
    server_task *served;
    bool is_list;
    size_t answers[TAKT_RUNG_COUNT];
    size_t unsure_answers;
    size_t count;
    climber climbers[];
} text_batch;

/* ---- Answers ---- */

static const char *json_of(bool value) {
    return value ? "true" : "false";
}

static void put_finding(server_writer *out, const takt_task *task, const takt_verdict *verdict) {
    if (!takt_task_get_info(task)->labels) {
        server_put(out, "\"fields\":");
        server_put(out, verdict->fields ? verdict->fields : "null");
    } else if (verdict->label) {
        server_put(out, "\"label\":");
        server_put_string(out, takt_text_of(verdict->label));
    } else {
        server_put(out, "\"label\":null");
    }
    server_put_format(out, ",\"rung\":\"%s\",\"confidence\":", takt_rung_name(verdict->rung));
    if (isnan(verdict->confidence))
        server_put(out, "null");
    else
        server_put_format(out, "%.6g", (double)verdict->confidence);
    server_put_format(out, ",\"sure\":%s", json_of(verdict->is_sure));
}

/* Writes the members of its answer, and frees its job. `remark` goes on from the verdict's why. */
static void settle(const server_exchange *exchange, text_batch *batch, climber *text,
                   const takt_verdict *verdict, const char *remark) {
    server_writer *out = &text->answer;
    put_finding(out, batch->served->task, verdict);
    server_put(out, ",\"why\":\"");
    server_put_escaped(out, takt_text_of(verdict->why));
    server_put_format(out, "%s\",\"ms\":%.3f", remark,
                      takt_milliseconds(takt_os_now_ns() - exchange->arrived_ns));
    batch->answers[verdict->rung]++;
    batch->unsure_answers += !verdict->is_sure;
    takt_job_free(text->question.job);
    text->question.job = NULL;
}

/* Not `why`, which may quote the text. */
static void note_outcome(server_writer *notes, const text_batch *batch) {
    server_put(notes, ",\"task\":");
    server_put_string(notes, takt_text_of(takt_task_get_info(batch->served->task)->name));
    const char *opening = ",\"rungs\":{";
    for (takt_rung rung = TAKT_RUNG_NONE; rung <= TAKT_RUNG_REMOTE; rung++) {
        if (batch->answers[rung] == 0)
            continue;
        server_put_format(notes, "%s\"%s\":%zu", opening, takt_rung_name(rung),
                          batch->answers[rung]);
        opening = ",";
    }
    server_put_format(notes, "},\"unsure\":%zu", batch->unsure_answers);
}

static void put_reply(server_writer *out, text_batch *batch) {
    server_put(out, "{\"task\":");
    server_put_string(out, takt_text_of(takt_task_get_info(batch->served->task)->name));
    server_put(out, batch->is_list ? ",\"results\":[{" : ",");
    for (size_t i = 0; i < batch->count; i++) {
        server_put(out, i > 0 ? "},{" : "");
        server_put_moved(out, &batch->climbers[i].answer);
    }
    server_put(out, batch->is_list ? "}]}" : "}");
}

/* ---- On the loop ---- */

static void cancel(server_exchange *exchange) {
    text_batch *batch = exchange->work.state;
    for (size_t i = 0; i < batch->count; i++) {
        climber *text = &batch->climbers[i];
        remote_question_cancel(&text->question);
        if (text->question.job) {
            takt_job_free(text->question.job);
            batch->served->climbing_jobs--;
        }
        server_pool_free(text->kept_text);
        server_writer_clear(&text->answer);
    }
    server_pool_free(batch);
    exchange->work = (server_work){0};
}

/* True once the text has its answer. */
static bool climb(server_exchange *exchange, text_batch *batch, climber *text) {
    remote_question *question = &text->question;
    const takt_verdict *verdict = NULL;
    if (!question->job)
        return true;
    /* A verdict is news, and comes by the job's deadline. */
    if (takt_job_wait(question->job, 0, &verdict, NULL) != TAKT_OK)
        return false;
    if (!remote_question_advance(question)) {
        server_work_due(exchange, remote_question_due_ns(question));
        return false;
    }
    settle(exchange, batch, text, verdict, "");
    batch->served->climbing_jobs--;
    return true;
}

static void advance(server_exchange *exchange) {
    text_batch *batch = exchange->work.state;
    bool is_whole = true;
    for (size_t i = 0; i < batch->count; i++)
        is_whole &= climb(exchange, batch, &batch->climbers[i]);
    if (!is_whole)
        return;
    server_writer body = {0};
    put_reply(&body, batch);
    note_outcome(&exchange->notes, batch);
    cancel(exchange);
    server_send_json(exchange, &body);
}

static const server_work_kind climbing = {.advance = advance, .cancel = cancel};

/* ---- The request ---- */

typedef struct task_request {
    takt_text task;
    takt_text *texts;
    size_t text_count;
    bool is_list;
    uint32_t deadline_ms; /* TAKT_UNLIMITED leaves it to the task. */
    int32_t priority;
    bool is_private;
} task_request;

static bool read_input(server_call *call, const server_field *field, json_t *value, void *slot) {
    task_request *request = slot;
    const uint32_t most = call->exchange->server->options->task_jobs;
    request->is_list = json_is_array(value);
    request->text_count = request->is_list ? json_array_size(value) : 1;
    if (request->is_list ? request->text_count == 0 || request->text_count > most
                         : !json_is_string(value))
        return server_fail_value(call, "a string, or a list of 1 to %u", most);
    request->texts = server_take(call, request->text_count, sizeof(takt_text));
    if (!request->texts)
        return false;
    if (!request->is_list)
        return server_read_text(call, field, value, request->texts);
    return server_read_items(call, field, value, server_read_text, request->texts,
                             sizeof(takt_text));
}

static const server_field fields[] = {
    {"task", server_read_text, offsetof(task_request, task)},
    {"input", read_input, .is_required = true},
    SERVER_DEADLINE_FIELD(offsetof(task_request, deadline_ms)),
    SERVER_PRIORITY_FIELD(offsetof(task_request, priority)),
    {"private", server_read_flag, offsetof(task_request, is_private)},
    {0},
};

static void name_text(server_call *call, const task_request *request, size_t index) {
    if (request->is_list)
        snprintf(call->field, sizeof call->field, "input[%zu]", index);
    else
        snprintf(call->field, sizeof call->field, "input");
}

/* All of them first, so that no text of a request that is refused has been judged. */
static bool check_texts(server_call *call, const task_request *request, uint32_t most_bytes) {
    for (size_t i = 0; i < request->text_count; i++) {
        if (request->texts[i].size <= most_bytes)
            continue;
        name_text(call, request, i);
        return server_fail_value(call, "at most %u bytes; see --task-text", most_bytes);
    }
    return true;
}

static bool keep_text(server_call *call, climber *text, takt_text original) {
    if (!text->question.client || text->question.is_private)
        return true;
    text->kept_text = server_pool_take(original.size);
    if (!text->kept_text)
        return server_fail_buffers(&call->fault);
    memcpy(text->kept_text, original.bytes, original.size);
    text->question.text = (takt_text){text->kept_text, original.size};
    return true;
}

/* A task has one job more than may climb, so an overloaded one still gives its lowest rungs. */
static bool submit(server_call *call, const task_request *request, text_batch *batch,
                   size_t index) {
    const server_exchange *exchange = call->exchange;
    server_task *served = batch->served;
    climber *text = &batch->climbers[index];
    text->question = (remote_question){
        .client = exchange->server->remote,
        .task = served->task,
        .deadline_ns = server_deadline_ns(exchange, request->deadline_ms),
        .is_private = request->is_private,
    };
    const bool may_climb = served->climbing_jobs < exchange->server->options->task_jobs;
    takt_job_options options;
    takt_job_options_init(&options, sizeof options, served->task);
    options.text = request->texts[index];
    options.deadline_ms = may_climb ? server_ms_until(text->question.deadline_ns) : 0;
    options.cache_scope = exchange->cache_scope;
    options.priority = request->priority;

    takt_error error;
    if (takt_job_submit(served->task, &options, &text->question.job, &error) != TAKT_OK) {
        name_text(call, request, index);
        return server_fail_library(&call->fault, call->field, &error);
    }
    const takt_verdict *verdict = NULL;
    const bool has_verdict = takt_job_wait(text->question.job, 0, &verdict, NULL) == TAKT_OK;
    if (has_verdict && (verdict->is_sure || !may_climb)) {
        settle(exchange, batch, text, verdict,
               verdict->is_sure ? "" : "; overloaded: all of the task's jobs were in use");
        return true;
    }
    served->climbing_jobs++;
    return keep_text(call, text, options.text);
}

static bool answer(server_call *call, bool has_labels) {
    task_request request = {.deadline_ms = TAKT_UNLIMITED};
    if (!server_read_object(call, fields, call->body, &request))
        return false;
    server_task *served = server_find_task(call, request.task, has_labels);
    if (!served || !check_texts(call, &request, takt_task_get_info(served->task)->text_bytes))
        return false;
    if (request.deadline_ms == TAKT_UNLIMITED)
        request.deadline_ms = takt_task_get_info(served->task)->deadline_ms;

    text_batch *batch = server_pool_take(sizeof *batch + request.text_count * sizeof(climber));
    if (!batch)
        return server_fail_buffers(&call->fault);
    *batch = (text_batch){served, request.is_list, .count = request.text_count};
    call->exchange->work = (server_work){&climbing, batch};
    for (size_t i = 0; i < request.text_count; i++) {
        if (!submit(call, &request, batch, i)) {
            cancel(call->exchange);
            return false;
        }
    }
    return true;
}

bool server_answer_classify(server_call *call) {
    return answer(call, true);
}

bool server_answer_extract(server_call *call) {
    return answer(call, false);
}
