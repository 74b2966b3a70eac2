/* How long a step may take, and how many rows fit in that. Under the runtime's mutex. */
#ifndef TAKT_ENGINE_PACING_H
#define TAKT_ENGINE_PACING_H

#include "engine/model.h"

/* How much longer a step is if a draft model follows all its rows. The limit allows for that. */
double takt_draft_model_stretch(const takt_model *model);

/* The predicted time up to which prompts may fill a step that has these answers. */
double takt_step_limit_ns(const takt_model *model, takt_work answers);

/* How long such a step may go on, if the rest of it is spent in the tower. */
double takt_encoding_limit_ns(const takt_model *model, takt_work answers);

double takt_state_copy_ns(const takt_model *model);

/* After a step, moves the pace on which the default limit rests. */
void takt_follow_pace(takt_model *model);

/* A sequence's rows that are yet to be computed. */
typedef struct takt_backlog {
    size_t position;
    size_t row_count;
    size_t first_logits_position;
} takt_backlog;

takt_work takt_work_add_backlog(takt_work work, takt_backlog backlog, size_t rows);

/* The most of a backlog that can join `work` within the limit. */
size_t takt_rows_within(const takt_model *model, takt_work work, takt_backlog backlog,
                        double limit_ns);

#endif
