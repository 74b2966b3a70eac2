/* The man page, written from the tables that --help reads. */
#ifndef TAKT_CLI_MANUAL_H
#define TAKT_CLI_MANUAL_H

#include "cli/arguments.h"

/* Prints takt(1) as roff. `commands` ends with NULL. */
void cli_print_manual(const cli_command *const *commands);

#endif
