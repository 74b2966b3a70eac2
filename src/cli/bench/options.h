/* The options of `takt bench` and its subcommands, and the lists and times that they take. */
#ifndef TAKT_CLI_BENCH_OPTIONS_H
#define TAKT_CLI_BENCH_OPTIONS_H

#include "base/memory.h"
#include "cli/generation.h"
#include "cli/output.h"
#include "cli/records/table.h"
#include "cli/session.h"

extern const cli_option cli_url_option, cli_pid_option, cli_key_option, cli_ca_file_option,
    cli_wait_option, cli_model_file_option, cli_extra_option, cli_asked_task_option,
    cli_loads_option;
extern const cli_option cli_workload_option, cli_input_option, cli_concurrency_option,
    cli_rate_option, cli_depths_option, cli_cache_option;
extern const cli_option cli_duration_option, cli_requests_option, cli_rounds_option,
    cli_warm_up_option, cli_window_option;
extern const cli_option cli_answer_option, cli_endless_option, cli_plain_option, cli_timeout_option;
extern const cli_option cli_background_option, cli_background_memory_option,
    cli_no_neighbour_option, cli_control_option;
extern const cli_option cli_require_option, cli_label_option, cli_database_option, cli_csv_option,
    cli_html_option;

#define CLI_BENCH_CASE_OPTIONS                                                                     \
    &cli_workload_option, &cli_input_option, &cli_concurrency_option, &cli_rate_option,            \
        &cli_depths_option, &cli_cache_option, &cli_duration_option
#define CLI_BENCH_SERVER_OPTIONS                                                                   \
    &cli_url_option, &cli_pid_option, &cli_key_option, &cli_ca_file_option, &cli_wait_option,      \
        &cli_model_file_option, &cli_extra_option
#define CLI_BENCH_TASK_OPTIONS &cli_asked_task_option, CLI_TABLE_OPTIONS, &cli_label_column_option
#define CLI_BENCH_ENGINE_OPTIONS                                                                   \
    CLI_MODEL_OPTIONS, &cli_context_option, &cli_step_option, &cli_draft_model_option
#define CLI_BENCH_MANNER_OPTIONS                                                                   \
    &cli_answer_option, &cli_endless_option, &cli_temperature_option, &cli_plain_option,           \
        &cli_no_think_option, &cli_timeout_option
#define CLI_BENCH_REPORT_OPTIONS                                                                   \
    &cli_database_option, &cli_json_option, &cli_csv_option, &cli_html_option, &cli_quiet_option

enum { CLI_MAX_LIST_ITEMS = 32 };

typedef struct cli_list {
    const char *items[CLI_MAX_LIST_ITEMS];
    size_t count;
} cli_list;

/* Adds the parts of a text between its commas. `what` is for messages. */
takt_status cli_list_split(cli_list *list, const char *text, const char *what, takt_arena *arena,
                           takt_error *error);
/* From every use of an option, or if there is none, from `otherwise` unless that is NULL. */
takt_status cli_list_read(cli_list *list, const cli_arguments *arguments, const cli_option *option,
                          const char *otherwise, takt_arena *arena, takt_error *error);

/* Reads a time such as 500ms or 2h. It may be 0 only if the option's `least` is. */
takt_status cli_duration_read(uint64_t *ns, const cli_arguments *arguments,
                              const cli_option *option, const char *otherwise, takt_error *error);

const char *cli_database_path(const cli_arguments *arguments);

#endif
