#ifndef TAKT_CLI_PLAN_H
#define TAKT_CLI_PLAN_H

#include <stdio.h>

#include "takt.h"

/* A language model's plan, and what a server has beside it. */
typedef struct cli_plan {
    takt_plan model;
    uint64_t further_model_bytes;
    uint64_t further_gpu_bytes;
    uint64_t gpu_bytes_aside; /* What the runtime's budget for the GPU has been cut by. */

    uint64_t task_bytes;
    uint64_t encoder_bytes;
} cli_plan;

void cli_plan_add_model(cli_plan *plan, const takt_plan *further);
uint64_t cli_plan_total_bytes(const cli_plan *plan);

/* As a table, with the runtime's budget below it. */
void cli_print_plan(FILE *stream, const cli_plan *plan, const takt_runtime *runtime);

#endif
