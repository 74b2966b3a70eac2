/* Memory, time and threads on Linux. */
#include "base/os.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <time.h>

enum { NS_PER_SECOND = 1000000000 };

void *takt_os_pages_take(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void takt_os_pages_free(void *pages, size_t bytes) {
    if (pages)
        munmap(pages, bytes);
}

void takt_os_pages_prefer_huge(void *pages, size_t bytes) {
    madvise(pages, bytes, MADV_HUGEPAGE);
}

void takt_os_pages_forget(const void *pages, size_t bytes) {
    munlock(pages, bytes);
    madvise((void *)pages, bytes, MADV_DONTNEED);
}

static takt_status fail_to_lock(takt_error *error) {
    const int cause = errno;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return takt_fail(error, TAKT_ERR_SYSTEM,
                     "cannot lock memory: %s; the limit is %zu KiB, which 'ulimit -l' or systemd's "
                     "LimitMEMLOCK raises",
                     strerror(cause), (size_t)limit.rlim_cur / TAKT_KIB);
}

takt_status takt_os_pages_lock(const void *pages, size_t bytes, takt_error *error) {
    return mlock(pages, bytes) == 0 ? TAKT_OK : fail_to_lock(error);
}

takt_status takt_os_lock_process(takt_error *error) {
    return mlockall(MCL_CURRENT | MCL_ONFAULT) == 0 ? TAKT_OK : fail_to_lock(error);
}

bool takt_os_major_faults(uint64_t *count) {
    struct rusage usage = {0};
    const bool is_known = getrusage(RUSAGE_SELF, &usage) == 0;
    *count = (uint64_t)usage.ru_majflt;
    return is_known;
}

void takt_os_trim_heap(void) {
#if defined(__GLIBC__)
    malloc_trim(0);
#endif
}

const char *takt_os_environment(const char *name) {
    return getenv(name);
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t takt_os_now_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t takt_os_calendar_ms(void) {
    return read_clock(CLOCK_REALTIME) / TAKT_NS_PER_MS;
}

uint64_t takt_os_random(void) {
    /* Early in a boot the kernel has no entropy yet, and a seed is not worth waiting for. */
    uint64_t value = 0;
    if (getrandom(&value, sizeof value, GRND_NONBLOCK) != sizeof value)
        return takt_os_now_ns();
    return value;
}

takt_status takt_thread_start(takt_thread *thread, void *(*run)(void *), void *argument,
                              takt_error *error) {
    /* Under 2 MiB, so that the kernel never backs a stack with a huge page. */
    const size_t stack_bytes = TAKT_MIB;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);

    sigset_t blocked;
    sigset_t host_signals;
    sigfillset(&blocked);
    /* A fault that is blocked ends the process without the host's crash report. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < TAKT_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &host_signals);
    const int result = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &host_signals, NULL);
    pthread_attr_destroy(&attributes);

    if (result != 0)
        return takt_fail(error, TAKT_ERR_SYSTEM, "cannot start a thread: %s", strerror(result));
    return TAKT_OK;
}

void takt_thread_join(takt_thread thread) {
    pthread_join(thread, NULL);
}

void takt_thread_yield(void) {
    sched_yield();
}

takt_thread takt_thread_self(void) {
    return pthread_self();
}

uint64_t takt_thread_processor_ns(takt_thread thread) {
    clockid_t clock = CLOCK_MONOTONIC;
    pthread_getcpuclockid(thread, &clock);
    return read_clock(clock);
}

takt_float_modes takt_float_modes_reset(void) {
    fenv_t before;
    fegetenv(&before);
    fesetenv(FE_DFL_ENV);
    return before;
}

void takt_float_modes_restore(takt_float_modes modes) {
    fesetenv(&modes);
}

void takt_mutex_init(takt_mutex *mutex) {
    pthread_mutex_init(mutex, NULL);
}

void takt_mutex_destroy(takt_mutex *mutex) {
    pthread_mutex_destroy(mutex);
}

void takt_mutex_lock(takt_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

void takt_mutex_unlock(takt_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

void takt_condition_init(takt_condition *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void takt_condition_destroy(takt_condition *condition) {
    pthread_cond_destroy(condition);
}

void takt_condition_wait(takt_condition *condition, takt_mutex *mutex) {
    pthread_cond_wait(condition, mutex);
}

bool takt_condition_wait_until(takt_condition *condition, takt_mutex *mutex, uint64_t deadline_ns) {
    const struct timespec deadline = {
        .tv_sec = (time_t)(deadline_ns / NS_PER_SECOND),
        .tv_nsec = (long)(deadline_ns % NS_PER_SECOND),
    };
    return pthread_cond_timedwait(condition, mutex, &deadline) != ETIMEDOUT;
}

void takt_condition_wake_all(takt_condition *condition) {
    pthread_cond_broadcast(condition);
}
