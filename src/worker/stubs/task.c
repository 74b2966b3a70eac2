/* The stubs for encoders, tasks and jobs. */
#include "worker/stubs/stubs.h"

static void attach_strings(takt_call *call, const char *const *strings, size_t count) {
    if (!strings)
        return;
    takt_wire_attach(call, (const void *)strings, count * sizeof *strings);
    for (size_t i = 0; i < count; i++)
        attach_string(call, strings[i]);
}

static void attach_verdict(takt_call *call, const takt_verdict *verdict) {
    if (!verdict)
        return;
    takt_wire_attach(call, verdict, sizeof *verdict);
    attach_string(call, verdict->label);
    attach_string(call, verdict->fields);
    attach_string(call, verdict->why);
}

static void run_encoder_options_init(takt_call *call) {
    takt_encoder_options_init(POINTER(0), SIZE(1));
}

static void run_encoder_load(takt_call *call) {
    RESULT.number = takt_encoder_load(POINTER(0), POINTER(1), POINTER(2), POINTER(3), POINTER(4));
}

static void run_encoder_free(takt_call *call) {
    takt_encoder_free(POINTER(0));
}

static void run_onnxruntime_version(takt_call *call) {
    const char **version = POINTER(1);
    RESULT.number = takt_onnxruntime_version(POINTER(0), version, POINTER(2));
    attach_string(call, *version);
}

static void run_encoder_get_info(takt_call *call) {
    const takt_encoder_info *info = takt_encoder_get_info(POINTER(0));
    RESULT.constant = info;
    takt_wire_attach(call, info, sizeof *info);
    attach_string(call, info->provider);
    attach_string(call, info->runtime_version);
    attach_strings(call, info->labels, info->dimensions);
}

static void run_encoder_run(takt_call *call) {
    RESULT.number =
        takt_encoder_run(POINTER(0), TEXT(1), POINTER(2), SIZE(3), POINTER(4), POINTER(5));
}

static void run_rung_name(takt_call *call) {
    RESULT.constant = takt_rung_name(NUMBER(0));
    attach_string(call, RESULT.constant);
}

static void run_task_options_init(takt_call *call) {
    takt_task_options_init(POINTER(0), SIZE(1));
}

static void run_task_load(takt_call *call) {
    RESULT.number = takt_task_load(POINTER(0), POINTER(1), POINTER(2), POINTER(3), POINTER(4));
}

static void run_task_free(takt_call *call) {
    takt_task_free(POINTER(0));
}

static void run_task_set_model(takt_call *call) {
    RESULT.number = takt_task_set_model(POINTER(0), POINTER(1), POINTER(2));
}

static void run_task_get_info(takt_call *call) {
    const takt_task_info *info = takt_task_get_info(POINTER(0));
    RESULT.constant = info;
    takt_wire_attach(call, info, sizeof *info);
    attach_string(call, info->name);
    attach_strings(call, info->labels, info->label_count);
    attach_string(call, info->schema);
    attach_string(call, info->model);
    /* Last, since the host takes the first copy of an address: a text may be a label, less NUL. */
    takt_wire_attach(call, info->messages, info->message_count * sizeof *info->messages);
    for (size_t i = 0; i < info->message_count; i++) {
        const takt_message *message = &info->messages[i];
        attach_string(call, message->role);
        attach_string(call, message->members_json);
        takt_wire_attach(call, message->content.bytes, message->content.size);
    }
}

static void run_task_stats_init(takt_call *call) {
    takt_task_stats_init(POINTER(0), SIZE(1));
}

static void run_task_get_stats(takt_call *call) {
    RESULT.number = takt_task_get_stats(POINTER(0), POINTER(1), POINTER(2));
}

static void run_job_options_init(takt_call *call) {
    takt_job_options_init(POINTER(0), SIZE(1), POINTER(2));
}

static void run_job_submit(takt_call *call) {
    RESULT.number = takt_job_submit(POINTER(0), POINTER(1), POINTER(2), POINTER(3));
}

static void run_job_wait(takt_call *call) {
    const takt_verdict **verdict = POINTER(2);
    RESULT.number = takt_job_wait(POINTER(0), NUMBER(1), verdict, POINTER(3));
    attach_verdict(call, *verdict);
}

static void run_task_run(takt_call *call) {
    const takt_verdict **verdict = POINTER(3);
    RESULT.number = takt_task_run(POINTER(0), TEXT(1), POINTER(2), verdict, POINTER(4));
    attach_verdict(call, *verdict);
}

static void run_job_offer(takt_call *call) {
    RESULT.number = takt_job_offer(POINTER(0), TEXT(1), REAL(2), POINTER(3), POINTER(4));
}

static void run_job_free(takt_call *call) {
    takt_job_free(POINTER(0));
}

static const takt_stub stubs[] = {
    {"takt_encoder_options_init", run_encoder_options_init},
    {"takt_encoder_load", run_encoder_load},
    {"takt_encoder_free", run_encoder_free},
    {"takt_onnxruntime_version", run_onnxruntime_version},
    {"takt_encoder_get_info", run_encoder_get_info},
    {"takt_encoder_run", run_encoder_run},
    {"takt_rung_name", run_rung_name},
    {"takt_task_options_init", run_task_options_init},
    {"takt_task_load", run_task_load},
    {"takt_task_free", run_task_free},
    {"takt_task_set_model", run_task_set_model},
    {"takt_task_get_info", run_task_get_info},
    {"takt_task_stats_init", run_task_stats_init},
    {"takt_task_get_stats", run_task_get_stats},
    {"takt_job_options_init", run_job_options_init},
    {"takt_job_submit", run_job_submit},
    {"takt_job_wait", run_job_wait},
    {"takt_task_run", run_task_run},
    {"takt_job_offer", run_job_offer},
    {"takt_job_free", run_job_free},
};

const takt_stub_table takt_task_stubs = {stubs, TAKT_COUNT(stubs)};
