#include "cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const cli_option cli_help_option = {"help", NULL, "Show this help", CLI_FLAG, .letter = 'h'};

/* ---- Values ---- */

/* A bare letter is binary, as it is for dd, systemd and Docker. */
static const struct {
    const char *name;
    double bytes;
} size_units[] = {
    {"", 1},       {"B", 1},        {"kB", 1e3},     {"KiB", 0x1p10}, {"K", 0x1p10},
    {"MB", 1e6},   {"MiB", 0x1p20}, {"M", 0x1p20},   {"GB", 1e9},     {"GiB", 0x1p30},
    {"G", 0x1p30}, {"TB", 1e12},    {"TiB", 0x1p40}, {"T", 0x1p40},
};

static bool parse_size(const char *string, uint64_t *bytes) {
    char *unit = NULL;
    const double number = strtod(string, &unit);
    const size_t decimal_size = strspn(string, "0123456789.");
    if (unit != string + decimal_size)
        return false;
    unit += strspn(unit, " ");
    for (size_t i = 0; i < TAKT_COUNT(size_units); i++) {
        const double size = number * size_units[i].bytes;
        if (strcasecmp(unit, size_units[i].name) == 0 && size >= 1 && size < 0x1p63) {
            *bytes = (uint64_t)size;
            return true;
        }
    }
    return false;
}

static bool parse_integer(const char *string, uint64_t *integer) {
    char *end = NULL;
    errno = 0;
    *integer = strtoull(string, &end, 10);
    return errno == 0 && isdigit((unsigned char)*string) && *end == '\0';
}

static bool parse_real(const char *string, float *real) {
    char *end = NULL;
    *real = strtof(string, &end);
    return end != string && *end == '\0' && isfinite(*real);
}

static takt_status parse_word(cli_value *value, takt_error *error) {
    const cli_word *word = value->option->words;
    char others[128] = "";
    while (strcmp(word->name, value->string) != 0) {
        if (!word[1].name)
            return cli_fail_usage(error, "--%s takes %s or %s, not '%s'", value->option->name,
                                  others, word->name, value->string);
        takt_append_name(others, sizeof others, word->name);
        word++;
    }
    value->integer = word->meaning;
    return TAKT_OK;
}

takt_status cli_value_parse(cli_value *value, takt_error *error) {
    const cli_option *option = value->option;
    const char *string = value->string;
    if (option->kind == CLI_WORD)
        return parse_word(value, error);
    if (option->kind == CLI_SIZE && !parse_size(string, &value->integer))
        return cli_fail_usage(error, "--%s takes a size such as 512MiB, 1.5G or 900MB, not '%s'",
                              option->name, string);
    if (option->kind == CLI_REAL && !parse_real(string, &value->real))
        return cli_fail_usage(error, "--%s takes a number, not '%s'", option->name, string);
    if (option->kind != CLI_INTEGER)
        return TAKT_OK;

    const bool whole = parse_integer(string, &value->integer);
    if (!whole || value->integer < option->least || value->integer > option->most)
        return cli_fail_usage(error,
                              "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                              option->name, option->least, option->most, string);
    return TAKT_OK;
}

/* ---- The command line ---- */

/* `spelling` is "--name" or "-n". */
static bool is_spelled(const cli_option *option, takt_text spelling) {
    if (spelling.bytes[1] != '-')
        return spelling.size == 2 && spelling.bytes[1] == option->letter;
    return takt_text_is((takt_text){spelling.bytes + 2, spelling.size - 2}, option->name);
}

const cli_option *cli_find_option(const cli_command *command, takt_text spelling) {
    for (const cli_option *const *option = command->options; *option; option++)
        if (is_spelled(*option, spelling))
            return *option;
    return is_spelled(&cli_help_option, spelling) ? &cli_help_option : NULL;
}

/* Leaves `*words` on the last word that the option took. */
static takt_status parse_option(cli_value *value, const cli_command *command, char *const **words,
                                takt_error *error) {
    const char *word = **words;
    const takt_text spelling = {word, strcspn(word, "=")};
    const cli_option *option = cli_find_option(command, spelling);
    if (!option)
        return cli_fail_usage(error, "%s has no option %.*s; see 'takt %s --help'", command->name,
                              (int)spelling.size, word, command->name);

    *value = (cli_value){.option = option};
    const bool attached = word[spelling.size] == '=';
    if (option->kind == CLI_FLAG)
        return attached ? cli_fail_usage(error, "--%s takes no value", option->name) : TAKT_OK;
    value->string = attached ? word + spelling.size + 1 : *++*words;
    if (!value->string)
        return cli_fail_usage(error, "--%s needs a value: --%s %s", option->name, option->name,
                              option->value_name);
    return cli_value_parse(value, error);
}

static takt_status add_operand(cli_arguments *arguments, const cli_command *command,
                               const char *word, takt_error *error) {
    for (size_t i = 0; i < CLI_MAX_OPERANDS && command->operands[i]; i++) {
        if (!arguments->operands[i]) {
            arguments->operands[i] = word;
            return TAKT_OK;
        }
    }
    return cli_fail_usage(error,
                          "'%s' is one argument too many for %s; text with spaces needs quotes",
                          word, command->name);
}

static takt_status check_operands(const cli_arguments *arguments, const cli_command *command,
                                  takt_error *error) {
    for (size_t i = 0; i < CLI_MAX_OPERANDS && command->operands[i]; i++) {
        const bool optional = command->operands[i][0] == '[';
        if (!arguments->operands[i] && !optional)
            return cli_fail_usage(error, "%s needs a %s; see 'takt %s --help'", command->name,
                                  command->operands[i], command->name);
    }
    return TAKT_OK;
}

const char *cli_last_word(const cli_command *command) {
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}

static bool takes_value(const cli_command *command, const char *word) {
    const cli_option *option = cli_find_option(command, takt_text_of(word));
    return option && option->kind != CLI_FLAG;
}

/* Options of either command may come before it, and their values are not operands. */
static char **first_operand(const cli_command *command, const cli_command *subcommand,
                            char **words) {
    for (; *words && (*words)[0] == '-' && (*words)[1] != '\0'; words++) {
        if (strcmp(*words, "--") == 0)
            return words + 1;
        if (words[1] && (takes_value(command, *words) || takes_value(subcommand, *words)))
            words++;
    }
    return words;
}

const cli_command *cli_take_subcommand(const cli_command *command, char **words) {
    for (const cli_command *const *each = command->subcommands; each && *each; each++) {
        char **word = first_operand(command, *each, words);
        if (!*word || strcmp(*word, cli_last_word(*each)) != 0)
            continue;
        for (; *word; word++)
            word[0] = word[1];
        return *each;
    }
    return command;
}

takt_status cli_arguments_parse(cli_arguments *arguments, const cli_command *command,
                                char *const *words, takt_error *error) {
    size_t word_count = 0;
    while (words[word_count])
        word_count++;
    *arguments = (cli_arguments){.values = calloc(word_count + 1, sizeof(cli_value))};
    if (!arguments->values)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");

    for (bool options_ended = false; *words; words++) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || word[1] == '\0')
            TAKT_TRY(add_operand(arguments, command, word, error));
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            TAKT_TRY(
                parse_option(&arguments->values[arguments->value_count++], command, &words, error));
    }
    if (cli_given(arguments, &cli_help_option))
        return TAKT_OK;
    return check_operands(arguments, command, error);
}

void cli_arguments_free(cli_arguments *arguments) {
    free(arguments->values);
}

/* ---- Help ---- */

static void print_option(const cli_option *option) {
    enum { HELP_COLUMN = 28, GAP = 2 };
    int width = printf("  ");
    if (option->letter)
        width += printf("-%c, ", option->letter);
    width += printf("--%s", option->name);
    if (option->value_name)
        width += printf(" %s", option->value_name);
    if (width + GAP > HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void cli_print_help(const cli_command *command) {
    printf("Usage: takt %s", command->name);
    for (size_t i = 0; i < CLI_MAX_OPERANDS && command->operands[i]; i++)
        printf(" %s", command->operands[i]);
    printf(" [OPTIONS]\n\n%s\n", command->description);
    if (command->subcommands) {
        printf("Subcommands, each with its own --help:\n");
        for (const cli_command *const *each = command->subcommands; *each; each++)
            printf("  %-14s%s\n", cli_last_word(*each), (*each)->summary);
        printf("\n");
    }
    printf("Options:\n");
    for (const cli_option *const *option = command->options; *option; option++)
        print_option(*option);
    print_option(&cli_help_option);
    printf("\nExamples:\n%s", command->examples);
}

/* ---- What was given ---- */

const cli_value *cli_next_use(const cli_arguments *arguments, const cli_option *option,
                              const cli_value *previous) {
    const size_t first = previous ? (size_t)(previous - arguments->values) + 1 : 0;
    for (size_t i = first; i < arguments->value_count; i++)
        if (arguments->values[i].option == option)
            return &arguments->values[i];
    return NULL;
}

static const cli_value *last_use(const cli_arguments *arguments, const cli_option *option) {
    for (size_t i = arguments->value_count; i-- > 0;)
        if (arguments->values[i].option == option)
            return &arguments->values[i];
    return NULL;
}

bool cli_given(const cli_arguments *arguments, const cli_option *option) {
    return last_use(arguments, option) != NULL;
}

const char *cli_string(const cli_arguments *arguments, const cli_option *option,
                       const char *otherwise) {
    const cli_value *value = last_use(arguments, option);
    return value ? value->string : otherwise;
}

uint64_t cli_integer(const cli_arguments *arguments, const cli_option *option, uint64_t otherwise) {
    const cli_value *value = last_use(arguments, option);
    return value ? value->integer : otherwise;
}

uint32_t cli_count(const cli_arguments *arguments, const cli_option *option, uint32_t otherwise) {
    return (uint32_t)cli_integer(arguments, option, otherwise);
}

float cli_real(const cli_arguments *arguments, const cli_option *option, float otherwise) {
    const cli_value *value = last_use(arguments, option);
    return value ? value->real : otherwise;
}

takt_status cli_needs(const cli_arguments *arguments, const cli_option *option,
                      const cli_option *other, takt_error *error) {
    if (cli_given(arguments, option) && !cli_given(arguments, other))
        return cli_fail_usage(error, "--%s applies only with --%s", option->name, other->name);
    return TAKT_OK;
}

takt_status cli_excludes(const cli_arguments *arguments, const cli_option *option,
                         const cli_option *other, takt_error *error) {
    if (cli_given(arguments, option) && cli_given(arguments, other))
        return cli_fail_usage(error, "--%s does not apply with --%s", option->name, other->name);
    return TAKT_OK;
}
