/* Each function of takt.h has a stub here, and a row in the table at the end. A stub passes on the
 * arguments, and attaches any memory of the library's that the host will read. */
#include "worker/functions.h"

#include "worker/heartbeat.h"
#include "worker/parcel.h"
#include "worker/progress.h"

#define POINTER(at) (call->block->arguments[at].pointer)
#define SIZE(at)    (call->block->arguments[at].size)
#define NUMBER(at)  (call->block->arguments[at].number)
#define INTEGER(at) (call->block->arguments[at].integer)
#define REAL(at)    (call->block->arguments[at].real)
#define TEXT(at)    (call->block->arguments[at].text)
#define RESULT      (call->block->result)

static void attach_string(takt_call *call, const char *string) {
    if (string)
        takt_wire_attach(call, string, strlen(string) + 1);
}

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

static void run_version(takt_call *call) {
    RESULT.constant = takt_version();
    attach_string(call, RESULT.constant);
}

static void run_status_text(takt_call *call) {
    RESULT.constant = takt_status_text(NUMBER(0));
    attach_string(call, RESULT.constant);
}

static void run_runtime_options_init(takt_call *call) {
    takt_runtime_options_init(POINTER(0), SIZE(1));
}

static void run_runtime_create(takt_call *call) {
    takt_runtime **runtime = POINTER(1);
    RESULT.number = takt_runtime_create(POINTER(0), runtime, POINTER(2));
    if (RESULT.number == TAKT_OK)
        takt_heartbeat_watch(*runtime);
}

static void run_runtime_free(takt_call *call) {
    takt_heartbeat_watch(NULL);
    takt_runtime_free(POINTER(0));
}

static void run_runtime_get_info(takt_call *call) {
    const takt_runtime_info *info = takt_runtime_get_info(POINTER(0));
    RESULT.constant = info;
    takt_wire_attach(call, info, sizeof *info);
    attach_string(call, info->isa);
    attach_string(call, info->cache_folder);
    attach_string(call, info->gpu);
}

static void run_runtime_wait(takt_call *call) {
    RESULT.number = takt_runtime_wait(POINTER(0), POINTER(1), NUMBER(2));
}

static void run_runtime_wake(takt_call *call) {
    takt_runtime_wake(POINTER(0));
}

static void run_runtime_stalled_ms(takt_call *call) {
    RESULT.number = takt_runtime_stalled_ms(POINTER(0));
}

static void run_gpu_info_init(takt_call *call) {
    takt_gpu_info_init(POINTER(0), SIZE(1));
}

static void run_gpu_describe(takt_call *call) {
    takt_gpu_info *info = POINTER(1);
    RESULT.number = takt_gpu_describe(NUMBER(0), info, POINTER(2));
    if (RESULT.number == TAKT_OK)
        attach_string(call, info->lacks);
}

static void run_runtime_device_status(takt_call *call) {
    RESULT.number = takt_runtime_device_status(POINTER(0), POINTER(1));
}

static void run_model_options_init(takt_call *call) {
    takt_model_options_init(POINTER(0), SIZE(1));
}

static void run_plan_init(takt_call *call) {
    takt_plan_init(POINTER(0), SIZE(1));
}

static void run_model_plan(takt_call *call) {
    RESULT.number = takt_model_plan(POINTER(0), POINTER(1), POINTER(2), POINTER(3), POINTER(4));
}

static void run_model_load(takt_call *call) {
    RESULT.number = takt_model_load(POINTER(0), POINTER(1), POINTER(2), POINTER(3), POINTER(4));
}

static void run_model_free(takt_call *call) {
    takt_model_free(POINTER(0));
}

static void run_model_get_info(takt_call *call) {
    const takt_model_info *info = takt_model_get_info(POINTER(0));
    RESULT.constant = info;
    takt_wire_attach(call, info, sizeof *info);
    takt_wire_attach(call, info->plan, sizeof *info->plan);
    attach_string(call, info->architecture);
    attach_string(call, info->weights);
    attach_string(call, info->cache_note);
}

static void run_stats_init(takt_call *call) {
    takt_stats_init(POINTER(0), SIZE(1));
}

static void run_model_get_stats(takt_call *call) {
    RESULT.number = takt_model_get_stats(POINTER(0), POINTER(1), POINTER(2));
}

static void run_model_save_prefixes(takt_call *call) {
    RESULT.number = takt_model_save_prefixes(POINTER(0), POINTER(1), SIZE(2), POINTER(3));
}

static void run_model_restore_prefixes(takt_call *call) {
    RESULT.number = takt_model_restore_prefixes(POINTER(0), POINTER(1), POINTER(2), POINTER(3));
}

static void run_rates_init(takt_call *call) {
    takt_rates_init(POINTER(0), SIZE(1));
}

static void run_model_measure_rates(takt_call *call) {
    RESULT.number = takt_model_measure_rates(POINTER(0), POINTER(1), POINTER(2));
}

static void run_quantize_options_init(takt_call *call) {
    takt_quantize_options_init(POINTER(0), SIZE(1));
}

static void run_quantize(takt_call *call) {
    RESULT.number = takt_quantize(POINTER(0), POINTER(1), POINTER(2), POINTER(3), POINTER(4));
}

static void run_isa_name(takt_call *call) {
    RESULT.constant = takt_isa_name(NUMBER(0));
    attach_string(call, RESULT.constant);
}

static void run_runtime_check(takt_call *call) {
    RESULT.number = takt_runtime_check(POINTER(0), POINTER(1));
}

static void run_checkup_init(takt_call *call) {
    takt_checkup_init(POINTER(0), SIZE(1));
}

static void run_model_check(takt_call *call) {
    RESULT.number = takt_model_check(POINTER(0), POINTER(1), POINTER(2));
}

static void run_tokenizer_load(takt_call *call) {
    RESULT.number = takt_tokenizer_load(POINTER(0), POINTER(1), POINTER(2), POINTER(3));
}

static void run_tokenizer_free(takt_call *call) {
    takt_tokenizer_free(POINTER(0));
}

static void run_model_tokenizer(takt_call *call) {
    RESULT.pointer = takt_model_tokenizer(POINTER(0));
}

static void run_tokenize(takt_call *call) {
    RESULT.number =
        takt_tokenize(POINTER(0), TEXT(1), NUMBER(2), POINTER(3), SIZE(4), POINTER(5), POINTER(6));
}

static void run_chat_init(takt_call *call) {
    takt_chat_init(POINTER(0), SIZE(1));
}

static void run_chat_render(takt_call *call) {
    RESULT.number =
        takt_chat_render(POINTER(0), POINTER(1), POINTER(2), SIZE(3), POINTER(4), POINTER(5));
}

static void run_chat_tokenize(takt_call *call) {
    RESULT.number =
        takt_chat_tokenize(POINTER(0), POINTER(1), POINTER(2), SIZE(3), POINTER(4), POINTER(5));
}

static void run_token_text(takt_call *call) {
    RESULT.text = takt_token_text(POINTER(0), INTEGER(1));
    takt_wire_attach(call, RESULT.text.bytes, RESULT.text.size);
}

static void run_picture_load(takt_call *call) {
    RESULT.number = takt_picture_load(POINTER(0), TEXT(1), NUMBER(2), POINTER(3), POINTER(4));
}

static void run_picture_free(takt_call *call) {
    takt_picture_free(POINTER(0));
}

static void run_picture_get_info(takt_call *call) {
    const takt_picture_info *info = takt_picture_get_info(POINTER(0));
    RESULT.constant = info;
    takt_wire_attach(call, info, sizeof *info);
}

static void run_model_prepare_format(takt_call *call) {
    RESULT.number = takt_model_prepare_format(POINTER(0), NUMBER(1), TEXT(2), POINTER(3));
}

static void run_request_options_init(takt_call *call) {
    takt_request_options_init(POINTER(0), SIZE(1), POINTER(2));
}

static void run_request_submit(takt_call *call) {
    RESULT.number = takt_request_submit(POINTER(0), POINTER(1), POINTER(2), POINTER(3));
}

static void run_request_next(takt_call *call) {
    const takt_event **out = POINTER(2);
    RESULT.number = takt_request_next(POINTER(0), NUMBER(1), out, POINTER(3));
    if (RESULT.number != TAKT_OK)
        return;
    const takt_event *event = *out;
    takt_wire_attach(call, event, sizeof *event);
    takt_wire_attach(call, event->text.bytes, event->text.size);
    takt_wire_attach(call, event->top, event->top_count * sizeof *event->top);
    const takt_result *result = event->result;
    if (!result)
        return;
    takt_wire_attach(call, result, sizeof *result);
    takt_wire_attach(call, result->embedding, result->dimensions * sizeof *result->embedding);
}

static void run_request_cancel(takt_call *call) {
    takt_request_cancel(POINTER(0));
}

static void run_request_free(takt_call *call) {
    takt_request_free(POINTER(0));
}

static void run_transcription_options_init(takt_call *call) {
    takt_transcription_options_init(POINTER(0), SIZE(1));
}

static void run_transcription_start(takt_call *call) {
    RESULT.number = takt_transcription_start(POINTER(0), POINTER(1), POINTER(2), POINTER(3));
}

static void run_transcription_next(takt_call *call) {
    const takt_segment **out = POINTER(2);
    RESULT.number = takt_transcription_next(POINTER(0), NUMBER(1), out, POINTER(3));
    const takt_segment *segment = *out;
    if (!segment)
        return;
    takt_wire_attach(call, segment, sizeof *segment);
    takt_wire_attach(call, segment->text.bytes, segment->text.size);
}

static void run_transcription_get_info(takt_call *call) {
    const takt_transcription_info *info = takt_transcription_get_info(POINTER(0));
    RESULT.constant = info;
    takt_wire_attach(call, info, sizeof *info);
    attach_string(call, info->language);
}

static void run_transcription_cancel(takt_call *call) {
    takt_transcription_cancel(POINTER(0));
}

static void run_transcription_free(takt_call *call) {
    takt_transcription_free(POINTER(0));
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

static void run_progress_answer(takt_call *call) {
    takt_progress_answer(POINTER(0), NUMBER(1) != 0);
}

static void run_parcel_create(takt_call *call) {
    RESULT.pointer = takt_parcel_create(SIZE(0));
}

static void run_parcel_add(takt_call *call) {
    RESULT.constant = takt_parcel_add(POINTER(0), TEXT(1));
}

static void run_parcel_free(takt_call *call) {
    takt_parcel_free(POINTER(0));
}

static const struct {
    const char *name;
    void (*run)(takt_call *call);
} functions[] = {
    {"takt_version", run_version},
    {"takt_status_text", run_status_text},
    {"takt_runtime_options_init", run_runtime_options_init},
    {"takt_runtime_create", run_runtime_create},
    {"takt_runtime_free", run_runtime_free},
    {"takt_runtime_get_info", run_runtime_get_info},
    {"takt_runtime_wait", run_runtime_wait},
    {"takt_runtime_wake", run_runtime_wake},
    {"takt_runtime_stalled_ms", run_runtime_stalled_ms},
    {"takt_gpu_info_init", run_gpu_info_init},
    {"takt_gpu_describe", run_gpu_describe},
    {"takt_runtime_device_status", run_runtime_device_status},
    {"takt_model_options_init", run_model_options_init},
    {"takt_plan_init", run_plan_init},
    {"takt_model_plan", run_model_plan},
    {"takt_model_load", run_model_load},
    {"takt_model_free", run_model_free},
    {"takt_model_get_info", run_model_get_info},
    {"takt_stats_init", run_stats_init},
    {"takt_model_get_stats", run_model_get_stats},
    {"takt_model_save_prefixes", run_model_save_prefixes},
    {"takt_model_restore_prefixes", run_model_restore_prefixes},
    {"takt_rates_init", run_rates_init},
    {"takt_model_measure_rates", run_model_measure_rates},
    {"takt_quantize_options_init", run_quantize_options_init},
    {"takt_quantize", run_quantize},
    {"takt_isa_name", run_isa_name},
    {"takt_runtime_check", run_runtime_check},
    {"takt_checkup_init", run_checkup_init},
    {"takt_model_check", run_model_check},
    {"takt_tokenizer_load", run_tokenizer_load},
    {"takt_tokenizer_free", run_tokenizer_free},
    {"takt_model_tokenizer", run_model_tokenizer},
    {"takt_tokenize", run_tokenize},
    {"takt_chat_init", run_chat_init},
    {"takt_chat_render", run_chat_render},
    {"takt_chat_tokenize", run_chat_tokenize},
    {"takt_token_text", run_token_text},
    {"takt_picture_load", run_picture_load},
    {"takt_picture_free", run_picture_free},
    {"takt_picture_get_info", run_picture_get_info},
    {"takt_model_prepare_format", run_model_prepare_format},
    {"takt_request_options_init", run_request_options_init},
    {"takt_request_submit", run_request_submit},
    {"takt_request_next", run_request_next},
    {"takt_request_cancel", run_request_cancel},
    {"takt_request_free", run_request_free},
    {"takt_transcription_options_init", run_transcription_options_init},
    {"takt_transcription_start", run_transcription_start},
    {"takt_transcription_next", run_transcription_next},
    {"takt_transcription_get_info", run_transcription_get_info},
    {"takt_transcription_cancel", run_transcription_cancel},
    {"takt_transcription_free", run_transcription_free},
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
    {"takt_progress_answer", run_progress_answer},
    {"takt_parcel_create", run_parcel_create},
    {"takt_parcel_add", run_parcel_add},
    {"takt_parcel_free", run_parcel_free},
};

void takt_functions_list(takt_buffer *names) {
    for (size_t i = 0; i < TAKT_COUNT(functions); i++)
        takt_buffer_append(names, functions[i].name, strlen(functions[i].name) + 1);
}

void takt_functions_run(takt_call *call) {
    if (call->function >= TAKT_COUNT(functions))
        takt_worker_quit("a call names no function");
    functions[call->function].run(call);
}
