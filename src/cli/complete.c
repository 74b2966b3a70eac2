#include "cli/complete.h"

#include <stdio.h>

/* Where the words before the cursor leave off. */
typedef struct place {
    const cli_option *awaited; /* The option whose value comes next, if any. */
    size_t operand_count;
    bool options_ended;
} place;

static bool is_option(const char *word) {
    return word[0] == '-' && word[1] != '\0';
}

/* Unlike the parser, this passes over mistakes: the line is not finished yet. */
static place find_place(const cli_command *command, char *const *words) {
    place here = {0};
    for (; *words; words++) {
        if (here.awaited) {
            here.awaited = NULL;
        } else if (here.options_ended || !is_option(*words)) {
            here.operand_count++;
        } else if (strcmp(*words, "--") == 0) {
            here.options_ended = true;
        } else {
            const cli_option *option = cli_find_option(command, takt_text_of(*words));
            here.awaited = option && option->kind != CLI_FLAG ? option : NULL;
        }
    }
    return here;
}

static void offer(const char *dashes, const char *name, const char *help, const char *partial) {
    char word[64];
    snprintf(word, sizeof word, "%s%s", dashes, name);
    if (strncmp(word, partial, strlen(partial)) == 0)
        printf("%s\t%s\n", word, help);
}

static void offer_commands(const cli_command *const *commands, const char *partial) {
    for (; commands && *commands; commands++)
        offer("", cli_last_word(*commands), (*commands)->summary, partial);
}

static void offer_options(const cli_command *command, const char *partial) {
    for (const cli_option *const *option = command->options; *option; option++)
        offer("--", (*option)->name, (*option)->help, partial);
    offer("--", cli_help_option.name, cli_help_option.help, partial);
}

/* `name` is what --help calls an operand or a value. */
static bool names_a_file(const char *name) {
    static const char *const file_names[] = {"MODEL", "FILE", "FOLDER", "PATH", "OUT"};
    for (size_t i = 0; name && i < TAKT_COUNT(file_names); i++)
        if (strstr(name, file_names[i]))
            return true;
    return false;
}

static void offer_value(const cli_option *option) {
    if (option && (cli_takes_path(option) || names_a_file(option->value_name)))
        puts("<files>");
}

static void offer_operand(const cli_command *command, size_t index, const char *partial) {
    if (index == 0)
        offer_commands(command->subcommands, partial);
    if (index < CLI_MAX_OPERANDS && names_a_file(command->operands[index]))
        puts("<files>");
}

static void offer_arguments(const cli_command *command, char *const *words, const char *partial) {
    const place here = find_place(command, words);
    const takt_text spelling = {partial, strcspn(partial, "=")};
    if (here.awaited)
        offer_value(here.awaited);
    else if (here.options_ended || partial[0] != '-')
        offer_operand(command, here.operand_count, partial);
    else if (partial[spelling.size] == '=')
        offer_value(cli_find_option(command, spelling));
    else
        offer_options(command, partial);
}

void cli_print_completions(const cli_command *const *commands, char **words, const char *partial) {
    if (!*words && partial[0] == '-') {
        offer("--", "help", "List the commands", partial);
        offer("--", "version", "Print the version", partial);
        offer("--", "manual", "Print the man page, as roff", partial);
        return;
    }
    const bool asks_for_help = *words && strcmp(*words, "help") == 0;
    if (asks_for_help)
        words++;
    if (!*words) {
        offer_commands(commands, partial);
        return;
    }
    while (*commands && strcmp(*words, (*commands)->name) != 0)
        commands++;
    if (*commands && !asks_for_help)
        offer_arguments(cli_take_subcommand(*commands, words + 1), words + 1, partial);
    else if (*commands && !words[1])
        offer_commands((*commands)->subcommands, partial);
}
