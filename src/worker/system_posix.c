#include "worker/system.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutexes[TAKT_WORKER_LOCKS];
static pthread_cond_t conditions[TAKT_WORKER_LOCKS];

void takt_system_prepare(void) {
    signal(SIGINT, SIG_IGN);
    for (int i = 0; i < TAKT_WORKER_LOCKS; i++) {
        pthread_mutex_init(&mutexes[i], NULL);
        pthread_cond_init(&conditions[i], NULL);
    }
}

FILE *takt_system_take_stdout(void) {
    const int taken = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (taken < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return NULL;
    return fdopen(taken, "wb");
}

typedef union thread_body {
    void (*run)(void);
    void *argument;
} thread_body;

static void *run_thread(void *argument) {
    const thread_body body = {.argument = argument};
    body.run();
    return NULL;
}

bool takt_system_start_thread(void (*run)(void)) {
    /* Under 2 MiB, so that the kernel never backs a stack with a huge page. */
    const size_t stack_bytes = 1536 * 1024;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);

    const thread_body body = {.run = run};
    pthread_t thread;
    const int result = pthread_create(&thread, &attributes, run_thread, body.argument);
    pthread_attr_destroy(&attributes);
    return result == 0;
}

void takt_system_sleep(uint32_t milliseconds) {
    const struct timespec duration = {
        .tv_sec = milliseconds / 1000,
        .tv_nsec = milliseconds % 1000 * 1000000L,
    };
    nanosleep(&duration, NULL);
}

void takt_system_lock(takt_worker_lock lock) {
    pthread_mutex_lock(&mutexes[lock]);
}

void takt_system_unlock(takt_worker_lock lock) {
    pthread_mutex_unlock(&mutexes[lock]);
}

void takt_system_wait(takt_worker_lock lock) {
    pthread_cond_wait(&conditions[lock], &mutexes[lock]);
}

void takt_system_wake_all(takt_worker_lock lock) {
    pthread_cond_broadcast(&conditions[lock]);
}
