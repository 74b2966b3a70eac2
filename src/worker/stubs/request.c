/* The stubs for text, pictures, requests and speech. */
#include "worker/stubs/stubs.h"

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

static const takt_stub stubs[] = {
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
};

const takt_stub_table takt_request_stubs = {stubs, TAKT_COUNT(stubs)};
