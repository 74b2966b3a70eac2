/* The options that hold an answer to a format. */
#ifndef TAKT_CLI_FORMAT_H
#define TAKT_CLI_FORMAT_H

#include "cli/arguments.h"
#include "cli/input.h"

extern const cli_option cli_schema_option;
extern const cli_option cli_regex_option;
extern const cli_option cli_choice_option;

#define CLI_FORMAT_OPTIONS &cli_schema_option, &cli_regex_option, &cli_choice_option

/* What a plan sets aside for formats. */
enum { CLI_FORMAT_BYTES = 8 * 1024 * 1024 };

typedef struct cli_format {
    takt_format kind;
    takt_text source;
    cli_buffer file;
    char *choices;
} cli_format;

bool cli_format_is_given(const cli_arguments *arguments);

/* Free the format either way. */
takt_status cli_format_read(cli_format *format, const cli_arguments *arguments, takt_error *error);
void cli_format_free(cli_format *format);

#endif
