/* A thread beside the loop, which sleeps until it has work or is to stop. */
#ifndef TAKT_SERVER_THREAD_H
#define TAKT_SERVER_THREAD_H

#include <stdatomic.h>

#include "base/os.h"

typedef struct server_thread {
    takt_mutex mutex; /* Guards its work. */
    takt_condition has_work;
    atomic_bool is_stopping; /* It changes only under the mutex. */
    takt_thread handle;
    bool is_open;
    bool is_running;
} server_thread;

/* From then on its mutex can be used, even if it is never started. */
void server_thread_open(server_thread *thread);
takt_status server_thread_start(server_thread *thread, void *(*run)(void *), void *argument,
                                takt_error *error);
/* For a caller that does not have the mutex. */
void server_thread_wake(server_thread *thread);

/* Neither does anything to one that is zeroed. The first waits until `run` has returned. */
void server_thread_stop(server_thread *thread);
void server_thread_close(server_thread *thread);

#endif
