/* Shell completion. The scripts in packaging/completion know no command or option: at each Tab they
 * run `takt --complete=PARTIAL [WORD]...`, with the word at the cursor and those before it. */
#ifndef TAKT_CLI_COMPLETE_H
#define TAKT_CLI_COMPLETE_H

#include "cli/arguments.h"

/* The partial word is attached because it may be empty, and PowerShell drops empty arguments. */
#define CLI_COMPLETE "--complete="

/* Prints a line for each word that `partial` could become: the word, a tab and its help. The line
 * "<files>" asks the shell to offer file names too. Both lists end with NULL. */
void cli_print_completions(const cli_command *const *commands, char **words, const char *partial);

#endif
