/* A task's texts as requests to one model. Used by one thread at a time. */
#ifndef TAKT_TASKS_QUESTION_H
#define TAKT_TASKS_QUESTION_H

#include "tasks/label_tree.h"
#include "tasks/task.h"

typedef struct takt_asker {
    const takt_task *task;
    takt_model *model; /* Or NULL. */
    takt_label_tree tree;
    takt_message *messages; /* The task's, and then the text. */
    takt_token *tokens;
    size_t token_capacity;
    takt_token *turns;
} takt_asker;

/* False if the arena is full. */
bool takt_asker_reserve(takt_asker *asker, const takt_task *task, takt_arena *arena);

/* Checks that the model can do the task, and has it read the instruction. */
takt_status takt_asker_prepare(takt_asker *asker, takt_model *model, takt_error *error);

/* Submits the instruction with no text and no deadline, for the sake of the prefix cache. */
takt_status takt_ask_to_read(takt_asker *asker, const takt_job_options *job, takt_request **out,
                             takt_error *error);

/* With labels, weighs the turns at a fork. With a schema, generates the fields. */
takt_status takt_ask(takt_asker *asker, const takt_job_options *job, size_t fork,
                     takt_request **out, takt_error *error);

#endif
