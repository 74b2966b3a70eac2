/* Preloaded into a server with one computing thread. While the file $STALL exists, the engine's
 * thread stands still, with no lock held, as it would in a step that waits for a disk. Looking up a
 * name never ends at all, and asks nobody. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static void *(*run_engine)(void *);
static _Thread_local bool is_engine;
static _Thread_local int held_locks;

static void *run_marked(void *argument) {
    is_engine = true;
    return run_engine(argument);
}

/* The engine's is the first thread that the main one does not start itself. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
    if (gettid() != getpid() && !run_engine) {
        run_engine = run;
        run = run_marked;
    }
    return REAL(pthread_create)(thread, attributes, run, argument);
}

/* dlsym() is too slow to call for each lock. */
static int (*real_lock)(pthread_mutex_t *);
static int (*real_unlock)(pthread_mutex_t *);

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (!real_lock)
        real_lock = REAL(pthread_mutex_lock);
    held_locks++;
    return real_lock(mutex);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    if (!real_unlock)
        real_unlock = REAL(pthread_mutex_unlock);
    const int result = real_unlock(mutex);
    held_locks--;
    while (is_engine && held_locks == 0 && access(getenv("STALL"), F_OK) == 0)
        usleep(5000);
    return result;
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found) {
    (void)name, (void)service, (void)hints, (void)found;
    for (;;)
        pause();
}
