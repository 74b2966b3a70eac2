/* All that the worker asks of the operating system. The library exports none of its own. */
#ifndef TAKT_WORKER_SYSTEM_H
#define TAKT_WORKER_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef enum takt_worker_lock {
    TAKT_INPUT_LOCK,
    TAKT_OUTPUT_LOCK,
    TAKT_PROGRESS_LOCK,
    TAKT_HEARTBEAT_LOCK,
    TAKT_WORKER_LOCKS
} takt_worker_lock;

/* Makes stdin carry bytes, and leaves Ctrl-C to the host. Call it first. */
void takt_system_prepare(void);

/* Moves stdout to a new stream of bytes, and sends to stderr whatever is printed afterwards. NULL
 * if that fails. */
FILE *takt_system_take_stdout(void);

/* The thread runs until the process ends. */
bool takt_system_start_thread(void (*run)(void));
void takt_system_sleep(uint32_t milliseconds);

void takt_system_lock(takt_worker_lock lock);
void takt_system_unlock(takt_worker_lock lock);
/* Each lock has one condition. */
void takt_system_wait(takt_worker_lock lock);
void takt_system_wake_all(takt_worker_lock lock);

#endif
