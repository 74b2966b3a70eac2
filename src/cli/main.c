/* Finds the command, runs it, and turns its outcome into one line and an exit status. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/complete.h"
#include "cli/interrupt.h"
#include "cli/manual.h"
#include "cli/output.h"
#include "cli/service.h"
#include "cli/system.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_WRONG_USAGE = 2 };

static const cli_command *const commands[] = {
    &cli_run_command,        &cli_chat_command,  &cli_serve_command,    &cli_transcribe_command,
    &cli_pull_command,       &cli_plan_command,  &cli_quantize_command, &cli_tokenize_command,
    &cli_perplexity_command, &cli_train_command, &cli_classify_command, &cli_extract_command,
    &cli_embed_command,      &cli_bench_command, &cli_doctor_command,   NULL,
};

static void print_overview(void) {
    printf("takt runs small language models on a machine that has another job.\n\n"
           "Usage: takt COMMAND [ARGUMENTS] [OPTIONS]\n\n"
           "Commands:\n");
    for (size_t i = 0; commands[i]; i++)
        printf("  %-12s%s\n", commands[i]->name, commands[i]->summary);
    printf("\nA MODEL is a GGUF file, a Hugging Face folder, or a hub name such as OWNER/NAME.\n"
           "'takt COMMAND --help' lists a command's options. 'takt --version' prints the version.\n"
           "\nExample:\n"
           "  takt run HuggingFaceTB/SmolLM2-360M-Instruct \"Why do bearings overheat?\"\n");
}

static takt_status find_command(const char *name, const cli_command **command, takt_error *error) {
    for (size_t i = 0; commands[i]; i++) {
        *command = commands[i];
        if (strcmp(name, commands[i]->name) == 0)
            return TAKT_OK;
    }
    return cli_fail_usage(error, "'%s' is not a command; see 'takt --help'", name);
}

static takt_status print_help(char **words, takt_error *error) {
    if (!*words) {
        print_overview();
        return TAKT_OK;
    }
    const cli_command *command = NULL;
    TAKT_TRY(find_command(*words, &command, error));
    cli_print_help(cli_take_subcommand(command, words + 1));
    return TAKT_OK;
}

static takt_status run_command(const char *name, char **words, takt_error *error) {
    const cli_command *command = NULL;
    TAKT_TRY(find_command(name, &command, error));
    command = cli_take_subcommand(command, words);
    cli_arguments arguments;
    takt_status status = cli_arguments_parse(&arguments, command, words, error);
    if (status == TAKT_OK && cli_given(&arguments, &cli_help_option))
        cli_print_help(command);
    else if (status == TAKT_OK)
        status = command->run(&arguments, error);
    cli_arguments_free(&arguments);
    return status;
}

static takt_status dispatch(int argc, char **argv, takt_error *error) {
    if (argc < 2)
        return cli_fail_usage(error, "a command is missing; see 'takt --help'");
    const char *first = argv[1];
    if (strcmp(first, "help") == 0 || strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
        return print_help(argv + 2, error);
    if (strncmp(first, CLI_COMPLETE, strlen(CLI_COMPLETE)) == 0) {
        cli_print_completions(commands, argv + 2, first + strlen(CLI_COMPLETE));
        return TAKT_OK;
    }
    const bool wants_manual = strcmp(first, "--manual") == 0;
    if (!wants_manual && strcmp(first, "--version") != 0)
        return run_command(first, argv + 2, error);
    if (argc > 2)
        return cli_fail_usage(error, "%s takes no arguments", first);
    if (wants_manual)
        cli_print_manual(commands);
    else
        printf("takt %s\n", takt_version());
    return TAKT_OK;
}

static int report_failure(takt_status status, const takt_error *error) {
    cli_note("%s", error->message);
    return status == TAKT_ERR_ARGUMENT ? EXIT_WRONG_USAGE : EXIT_FAILED;
}

static int run_program(int argc, char **argv) {
    takt_error error = {0};
    takt_status status = dispatch(argc, argv, &error);
    if (status == TAKT_OK)
        status = cli_flush(&error);
    /* An interrupt is the cause of whatever else went wrong. */
    if (cli_interrupted())
        status = cli_fail_interrupted(&error);
    return status == TAKT_OK ? EXIT_DONE : report_failure(status, &error);
}

int main(int argc, char **argv) {
    cli_catch_interrupts();
    takt_error error = {0};
    int exit_status = EXIT_DONE;
    takt_status status = cli_system_start(&argc, &argv, &error);
    if (status == TAKT_OK)
        status = cli_service_host(run_program, argc, argv, &exit_status, &error);
    return status == TAKT_OK ? exit_status : report_failure(status, &error);
}
