/* Carries a takt_progress_fn to the host, and its answer back. */
#ifndef TAKT_WORKER_PROGRESS_H
#define TAKT_WORKER_PROGRESS_H

#include "takt.h"

typedef struct takt_progress_question takt_progress_question;

typedef struct takt_progress_report {
    takt_progress_question *question;
    uint64_t done_bytes;
    uint64_t total_bytes;
} takt_progress_report;

/* Sends a report, and waits until the host has called takt_progress_answer() with its question. */
bool takt_progress_ask(void *call_id, uint64_t done_bytes, uint64_t total_bytes);
void takt_progress_answer(takt_progress_question *question, bool go_on);

#endif
