/* Results on stdout and notes on stderr. JSON is printed as it is made, since a tree of a long
 * answer's logprobs would take tens of MiB of the budget. */
#ifndef TAKT_CLI_OUTPUT_H
#define TAKT_CLI_OUTPUT_H

#include "cli/arguments.h"

extern const cli_option cli_json_option;
extern const cli_option cli_quiet_option;

/* Prints on stderr, at once. */
void cli_print_aside(const char *format, ...) TAKT_PRINTF(1, 2);
/* One line on stderr, after "takt: ". */
void cli_note(const char *format, ...) TAKT_PRINTF(1, 2);

/* Fails if this write to stdout, or any earlier one, did. */
takt_status cli_flush(takt_error *error);

/* Prints UTF-8 as it is, except that a terminal is shown control characters instead of obeying
 * them. */
void cli_print_text(takt_text text);

/* Prints the inside of a JSON string. A byte that is not part of a character reads <0xE6>. */
void cli_print_escaped(takt_text text);
void cli_print_json_string(takt_text text);
/* Enough digits to read back as the same float. JSON has no infinity: that becomes null. */
void cli_print_json_float(float value);
void cli_print_json_tokens(const takt_token *tokens, size_t count);

static inline double cli_mib(uint64_t bytes) {
    return (double)bytes / (double)TAKT_MIB;
}

#endif
