/* A new command is a file that defines one of these, and a row in the table in main.c. */
#ifndef TAKT_CLI_COMMANDS_H
#define TAKT_CLI_COMMANDS_H

#include "cli/arguments.h"

extern const cli_command cli_run_command;
extern const cli_command cli_chat_command;
extern const cli_command cli_serve_command;
extern const cli_command cli_transcribe_command;
extern const cli_command cli_classify_command;
extern const cli_command cli_extract_command;
extern const cli_command cli_embed_command;
extern const cli_command cli_pull_command;
extern const cli_command cli_plan_command;
extern const cli_command cli_doctor_command;
extern const cli_command cli_quantize_command;
extern const cli_command cli_tokenize_command;
extern const cli_command cli_perplexity_command;
extern const cli_command cli_train_command;
extern const cli_command cli_bench_command;

extern const cli_command cli_bench_consistency_command;
extern const cli_command cli_bench_report_command;
extern const cli_command cli_bench_compare_command;
extern const cli_command cli_bench_list_command;
extern const cli_command cli_bench_speed_command;

#endif
