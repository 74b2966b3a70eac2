#include "remote/question.h"

#include <math.h>

#include "remote/state.h"

/* ---- The request. jansson takes NULL for a value, and fails in turn. ---- */

/* OpenAI's schemas must be of an object, so a label goes in one. */
static json_t *schema_of_labels(const takt_task_info *info) {
    json_t *labels = json_array();
    for (size_t i = 0; i < info->label_count; i++)
        json_array_append_new(labels, json_string(info->labels[i]));
    return json_pack("{s:s, s:{s:{s:s, s:o}}, s:[s], s:b}", "type", "object", "properties", "label",
                     "type", "string", "enum", labels, "required", "label", "additionalProperties",
                     false);
}

/* OpenAI refuses a strict schema that has an optional property, as a task's may. */
static json_t *format_of(const takt_task_info *info) {
    const bool has_labels = info->labels != NULL;
    json_t *schema =
        has_labels ? schema_of_labels(info) : json_loads(info->schema, JSON_ALLOW_NUL, NULL);
    return json_pack("{s:s, s:{s:s, s:b, s:o}}", "type", "json_schema", "json_schema", "name",
                     "answer", "strict", has_labels, "schema", schema);
}

static void add_message(json_t *messages, const char *role, takt_text content) {
    const char *bytes = content.size > 0 ? content.bytes : "";
    json_array_append_new(messages,
                          json_pack("{s:s, s:s%}", "role", role, "content", bytes, content.size));
}

static json_t *body_of(const remote_question *question) {
    const takt_task_info *info = takt_task_get_info(question->task);
    json_t *messages = json_array();
    for (size_t i = 0; i < info->message_count; i++)
        add_message(messages, info->messages[i].role, info->messages[i].content);
    add_message(messages, "user", question->text);
    json_t *body =
        json_pack("{s:o, s:o}", "messages", messages, "response_format", format_of(info));
    if (!question->client->options.is_plain) {
        json_object_set_new(body, "temperature", json_integer(0));
        json_object_set_new(body, "logprobs", json_true());
    }
    return body;
}

/* ---- Asking ---- */

static bool give_up(remote_question *question, const char *note) {
    takt_job_offer(question->job, (takt_text){0}, NAN, note, NULL);
    return true;
}

static bool is_wanted(const remote_question *question) {
    const takt_verdict *verdict = NULL;
    return question->client && takt_task_get_info(question->task)->rungs & 1U << TAKT_RUNG_REMOTE &&
           takt_job_wait(question->job, 0, &verdict, NULL) == TAKT_OK && !verdict->is_sure;
}

static bool give_up_refused(remote_question *question) {
    remote_count_refusal(question->client, &question->refusal);
    return give_up(question, question->refusal.note);
}

/* Each of these returns whether the question is settled. */
static bool ask(remote_question *question) {
    if (!is_wanted(question))
        return true;
    const takt_task_info *info = takt_task_get_info(question->task);
    if (question->is_private || info->is_private)
        return give_up(question, "not asked, the text is private");
    /* A job's deadline is in whole milliseconds, so it may leave a part of one. */
    if (takt_os_now_ns() + TAKT_NS_PER_MS >= question->deadline_ns)
        return question->refusal.outcome == REMOTE_BUSY ? give_up_refused(question)
                                                        : give_up(question, "no time was left");

    const remote_request request = {info->labels ? REMOTE_LABEL : REMOTE_FIELDS,
                                    question->deadline_ns};
    question->call = remote_call_open(question->client, &request, &question->refusal);
    if (!question->call)
        return question->refusal.outcome != REMOTE_BUSY && give_up_refused(question);
    json_t *body = body_of(question);
    remote_call_send(question->call, body);
    json_decref(body);
    return false;
}

static bool hear(remote_question *question) {
    takt_text answer;
    const remote_result *result = remote_call_whole(question->call, &answer);
    if (!result)
        return false;
    if (result->outcome == REMOTE_ANSWERED)
        takt_job_offer(question->job, answer, result->confidence, NULL, NULL);
    else
        give_up(question, result->note);
    return true;
}

bool remote_question_advance(remote_question *question) {
    if (!question->is_settled && (question->call ? hear(question) : ask(question)))
        remote_question_cancel(question);
    return question->is_settled;
}

uint64_t remote_question_due_ns(const remote_question *question) {
    if (question->is_settled)
        return TAKT_NEVER;
    return question->call ? remote_call_due_ns(question->call) : question->deadline_ns;
}

void remote_question_cancel(remote_question *question) {
    remote_call_free(question->call);
    question->call = NULL;
    question->is_settled = true;
}
