/* Preloaded into a worker with one computing thread. SIGUSR1 then stops the engine's thread for
 * good, wherever it is and with any lock that it holds, and the other threads go on. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void *(*run_engine)(void *);
static pthread_t engine;

static void hang_engine(int number) {
    while (pthread_equal(pthread_self(), engine))
        pause();
    pthread_kill(engine, number);
}

static void *run_marked(void *argument) {
    engine = pthread_self();
    signal(SIGUSR1, hang_engine);
    const sigset_t none = {0};
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    return run_engine(argument);
}

/* The engine's is the only thread that starts in the library. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
    Dl_info origin;
    if (dladdr((void *)run, &origin) && strstr(origin.dli_fname, "libtakt.so")) {
        run_engine = run;
        run = run_marked;
    }
    __typeof__(&pthread_create) create = dlsym(RTLD_NEXT, "pthread_create");
    return create(thread, attributes, run, argument);
}
