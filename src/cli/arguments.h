/* Commands and their options, as data. One parser reads these tables, and so do --help, the
 * man page and shell completion. */
#ifndef TAKT_CLI_ARGUMENTS_H
#define TAKT_CLI_ARGUMENTS_H

#include "base/error.h"

typedef enum cli_kind {
    CLI_FLAG,
    CLI_STRING,
    CLI_PATH,        /* A string. In a config, it is relative to that file. */
    CLI_MODEL,       /* Such a path, or a hub name. */
    CLI_NAMED_MODEL, /* NAME=MODEL. */
    CLI_SECRET,      /* A string. In a config, it may have a name to be known by. */
    CLI_WORD,        /* One of `words`. Its integer is what that stands for. */
    CLI_INTEGER,     /* From `least` to `most`. */
    CLI_REAL,        /* Finite. Its range is for the library to judge. */
    CLI_SIZE         /* One byte or more, with an optional unit. */
} cli_kind;

typedef struct cli_word {
    const char *name;
    uint32_t meaning;
} cli_word;

typedef struct cli_option {
    const char *name;       /* Without its dashes. */
    const char *value_name; /* As --help shows it. NULL for a flag. */
    const char *help;
    cli_kind kind;
    uint64_t least;
    uint64_t most;
    const cli_word *words; /* Ends with an empty one. */
    char letter;           /* The short form, if there is one. */
    bool repeats;          /* A config may give it a list. */
} cli_option;

static inline bool cli_takes_path(const cli_option *option) {
    return option->kind == CLI_PATH || option->kind == CLI_MODEL;
}

/* One use of an option on the command line or in a config. */
typedef struct cli_value {
    const cli_option *option;
    const char *string;
    uint64_t integer;
    float real;
    const char *label; /* The name of a secret, or NULL. */
} cli_value;

enum { CLI_MAX_OPERANDS = 2 };

typedef struct cli_arguments {
    const char *operands[CLI_MAX_OPERANDS]; /* NULL for those that were left out. */
    cli_value *values;
    size_t value_count;
} cli_arguments;

typedef struct cli_command {
    const char *name;
    const char *operands[CLI_MAX_OPERANDS]; /* Their names. An optional one is in [brackets]. */
    const char *summary;                    /* For the list of commands. */
    const char *description;
    const cli_option *const *options; /* Ends with NULL. */
    const char *examples;
    takt_status (*run)(const cli_arguments *arguments, takt_error *error);
    /* NULL, or a list that ends with NULL. Each is named as this one is, and a word. */
    const struct cli_command *const *subcommands;
} cli_command;

/* Every command takes this one. With it, operands may be missing. */
extern const cli_option cli_help_option;

/* The program exits with status 2 for this error, and with 1 for any other. */
#define cli_fail_usage(error, ...) takt_fail(error, TAKT_ERR_ARGUMENT, __VA_ARGS__)

/* "run" of run, and "soak" of bench soak. */
const char *cli_last_word(const cli_command *command);

/* `spelling` is "--name" or "-n". Returns NULL if the command has no such option. */
const cli_option *cli_find_option(const cli_command *command, takt_text spelling);

/* If the first operand among the words names a subcommand, takes it out and returns that one.
 * Otherwise returns the command itself. */
const cli_command *cli_take_subcommand(const cli_command *command, char **words);

/* Reads the words after a command's name, up to a NULL. Free the arguments either way. */
takt_status cli_arguments_parse(cli_arguments *arguments, const cli_command *command,
                                char *const *words, takt_error *error);
void cli_arguments_free(cli_arguments *arguments);

/* Checks the string of a value, and fills in its number. */
takt_status cli_value_parse(cli_value *value, takt_error *error);

void cli_print_help(const cli_command *command);

/* Each of these looks at an option's last use. */
bool cli_given(const cli_arguments *arguments, const cli_option *option);
const char *cli_string(const cli_arguments *arguments, const cli_option *option,
                       const char *otherwise);
uint64_t cli_integer(const cli_arguments *arguments, const cli_option *option, uint64_t otherwise);
/* For a word, or an integer whose `most` fits in 32 bits. */
uint32_t cli_count(const cli_arguments *arguments, const cli_option *option, uint32_t otherwise);
float cli_real(const cli_arguments *arguments, const cli_option *option, float otherwise);

/* The use of an option after `previous`, or with NULL its first. NULL if there is no more. */
const cli_value *cli_next_use(const cli_arguments *arguments, const cli_option *option,
                              const cli_value *previous);

/* Refuses `option` unless `other` is given too. */
takt_status cli_needs(const cli_arguments *arguments, const cli_option *option,
                      const cli_option *other, takt_error *error);
/* Refuses `option` and `other` together. */
takt_status cli_excludes(const cli_arguments *arguments, const cli_option *option,
                         const cli_option *other, takt_error *error);

#endif
