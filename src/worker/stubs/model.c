/* The stubs for models and their self-check. */
#include "worker/stubs/stubs.h"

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

static const takt_stub stubs[] = {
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
};

const takt_stub_table takt_model_stubs = {stubs, TAKT_COUNT(stubs)};
