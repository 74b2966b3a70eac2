/* Moves jobs from rung to rung, and decides their verdicts. All of this runs under the task's
 * mutex, on whichever thread has a finding or sees that a time has passed. */
#ifndef TAKT_TASKS_LADDER_H
#define TAKT_TASKS_LADDER_H

#include "tasks/task.h"

/* Adds a rung's finding to the verdict's reasons, and makes it the answer if it is the best yet. */
void takt_ladder_weigh(takt_job *job, takt_rung rung, const takt_finding *finding);

/* Puts the job on the next slow rung that can take it, or else concludes it. */
void takt_ladder_climb(takt_job *job);

/* Moves on the jobs whose time on their rung is up, and returns the next such time. */
uint64_t takt_ladder_keep_time(takt_task *task);

/* Ends the job's climb with no verdict for anyone. */
void takt_ladder_leave(takt_job *job);

/* A slow rung's claim on a job, which lapses when the job moves on. */
typedef struct takt_ticket {
    takt_job *job;
    uint64_t serial;
    takt_rung rung;
} takt_ticket;

/* Claims the most urgent job that waits for a rung. The ticket has no job if there is none. */
takt_ticket takt_ladder_take(takt_task *task, takt_rung rung);

static inline bool takt_ticket_holds(takt_ticket ticket) {
    const takt_job *job = ticket.job;
    return job && job->serial == ticket.serial && job->state == TAKT_JOB_CLIMBING &&
           job->rung == ticket.rung;
}

/* Copies the text of a job whose ticket holds. */
takt_text takt_ticket_text(takt_ticket ticket, char *room);

/* Does nothing if the ticket has lapsed. */
void takt_ladder_deliver(takt_ticket ticket, const takt_finding *finding);

#endif
