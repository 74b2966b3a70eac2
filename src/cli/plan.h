#ifndef TAKT_CLI_PLAN_H
#define TAKT_CLI_PLAN_H

#include <stdio.h>

#include "takt.h"

/* As a table, with the runtime's budget below it. */
void cli_print_plan(FILE *stream, const takt_plan *plan, const takt_runtime *runtime);

#endif
