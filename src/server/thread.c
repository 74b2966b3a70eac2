#include "server/thread.h"

void server_thread_open(server_thread *thread) {
    takt_mutex_init(&thread->mutex);
    takt_condition_init(&thread->has_work);
    thread->is_open = true;
}

takt_status server_thread_start(server_thread *thread, void *(*run)(void *), void *argument,
                                takt_error *error) {
    TAKT_TRY(takt_thread_start(&thread->handle, run, argument, error));
    thread->is_running = true;
    return TAKT_OK;
}

void server_thread_wake(server_thread *thread) {
    takt_mutex_lock(&thread->mutex);
    takt_condition_wake_all(&thread->has_work);
    takt_mutex_unlock(&thread->mutex);
}

void server_thread_stop(server_thread *thread) {
    if (!thread->is_running)
        return;
    takt_mutex_lock(&thread->mutex);
    thread->is_stopping = true;
    takt_condition_wake_all(&thread->has_work);
    takt_mutex_unlock(&thread->mutex);
    takt_thread_join(thread->handle);
    thread->is_running = false;
}

void server_thread_close(server_thread *thread) {
    if (!thread->is_open)
        return;
    takt_condition_destroy(&thread->has_work);
    takt_mutex_destroy(&thread->mutex);
}
