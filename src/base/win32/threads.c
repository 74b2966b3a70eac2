/* Threads, and what they wait on, on Windows. */
#include "base/win32/win32.h"

#include <errno.h>
#include <process.h>
#include <x86intrin.h>

_Static_assert(sizeof(takt_mutex) == sizeof(SRWLOCK), "one is the other");
_Static_assert(sizeof(takt_condition) == sizeof(CONDITION_VARIABLE), "one is the other");

static unsigned __stdcall run_thread(void *argument) {
    const takt_thread *thread = argument;
    thread->run(thread->argument);
    return 0;
}

/* Windows starts a thread with the process's CPUs and priority, not those of its creator. */
static void take_after_creator(HANDLE thread) {
    GROUP_AFFINITY cpus;
    if (GetThreadGroupAffinity(GetCurrentThread(), &cpus))
        SetThreadGroupAffinity(thread, &cpus, NULL);
    SetThreadPriority(thread, GetThreadPriority(GetCurrentThread()));
}

takt_status takt_thread_start(takt_thread *thread, void *(*run)(void *), void *argument,
                              takt_error *error) {
    *thread = (takt_thread){.run = run, .argument = argument};
    const unsigned flags = CREATE_SUSPENDED | STACK_SIZE_PARAM_IS_A_RESERVATION;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the C library returns the handle so. */
    thread->handle = (HANDLE)_beginthreadex(NULL, TAKT_MIB, run_thread, thread, flags, NULL);
    if (!thread->handle)
        return takt_fail(error, TAKT_ERR_SYSTEM, "cannot start a thread: %s", strerror(errno));
    take_after_creator(thread->handle);
    ResumeThread(thread->handle);
    return TAKT_OK;
}

void takt_thread_join(takt_thread thread) {
    WaitForSingleObject(thread.handle, INFINITE);
    CloseHandle(thread.handle);
}

void takt_thread_yield(void) {
    SwitchToThread();
}

takt_thread takt_thread_self(void) {
    return (takt_thread){.handle = GetCurrentThread()};
}

/* ---- Processor time ---- */

/* The shortest of a few tries, since the thread may lose its core between two readings. */
static void read_both_clocks(uint64_t *cycles, uint64_t *ns) {
    uint64_t least_cycles = UINT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        const uint64_t before = __rdtsc();
        const uint64_t now_ns = takt_os_now_ns();
        const uint64_t took = __rdtsc() - before;
        if (took < least_cycles) {
            least_cycles = took;
            *cycles = before + took / 2;
            *ns = now_ns;
        }
    }
}

static BOOL CALLBACK measure_cycle(INIT_ONCE *once, void *cycle_ns, void **unused) {
    (void)once;
    (void)unused;
    uint64_t cycles[2] = {0};
    uint64_t ns[2] = {0};
    read_both_clocks(&cycles[0], &ns[0]);
    do
        read_both_clocks(&cycles[1], &ns[1]);
    while (ns[1] - ns[0] < TAKT_NS_PER_MS);
    *(double *)cycle_ns = (double)(ns[1] - ns[0]) / (double)(cycles[1] - cycles[0]);
    return TRUE;
}

/* GetThreadTimes() moves in steps of 16 ms, which is longer than many of ours. A thread's cycles
 * are those of the time-stamp counter, whose rate is constant. Wine has only the former. */
uint64_t takt_thread_processor_ns(takt_thread thread) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static double cycle_ns;
    ULONG64 cycles = 0;
    if (QueryThreadCycleTime(thread.handle, &cycles)) {
        InitOnceExecuteOnce(&once, measure_cycle, &cycle_ns, NULL);
        return (uint64_t)((double)cycles * cycle_ns);
    }
    FILETIME unused;
    FILETIME in_kernel = {0};
    FILETIME in_user = {0};
    GetThreadTimes(thread.handle, &unused, &unused, &in_kernel, &in_user);
    return (takt_win32_ticks(in_kernel) + takt_win32_ticks(in_user)) * TAKT_WIN32_TICK_NS;
}

/* ---- Floating point. MinGW's fesetenv(FE_DFL_ENV) leaves the SSE unit as it is. ---- */

takt_float_modes takt_float_modes_reset(void) {
    takt_float_modes before = {.sse = _mm_getcsr()};
    __asm__ volatile("fnstcw %0" : "=m"(before.x87));
    /* Round to nearest, keep denormals, trap nothing. */
    takt_float_modes_restore((takt_float_modes){.sse = 0x1F80, .x87 = 0x037F});
    return before;
}

void takt_float_modes_restore(takt_float_modes modes) {
    _mm_setcsr(modes.sse);
    /* A flag that we raised would trap in a host that unmasks it. */
    __asm__ volatile("fnclex\n\tfldcw %0" : : "m"(modes.x87));
}

/* ---- Mutexes and conditions ---- */

static SRWLOCK *lock_of(takt_mutex *mutex) {
    return (SRWLOCK *)mutex;
}

static CONDITION_VARIABLE *variable_of(takt_condition *condition) {
    return (CONDITION_VARIABLE *)condition;
}

void takt_mutex_init(takt_mutex *mutex) {
    InitializeSRWLock(lock_of(mutex));
}

void takt_mutex_destroy(takt_mutex *mutex) {
    (void)mutex;
}

void takt_mutex_lock(takt_mutex *mutex) {
    AcquireSRWLockExclusive(lock_of(mutex));
}

void takt_mutex_unlock(takt_mutex *mutex) {
    ReleaseSRWLockExclusive(lock_of(mutex));
}

void takt_condition_init(takt_condition *condition) {
    InitializeConditionVariable(variable_of(condition));
}

void takt_condition_destroy(takt_condition *condition) {
    (void)condition;
}

void takt_condition_wait(takt_condition *condition, takt_mutex *mutex) {
    SleepConditionVariableSRW(variable_of(condition), lock_of(mutex), INFINITE, 0);
}

bool takt_condition_wait_until(takt_condition *condition, takt_mutex *mutex, uint64_t deadline_ns) {
    const uint64_t now_ns = takt_os_now_ns();
    if (now_ns >= deadline_ns)
        return false;
    const uint64_t wait_ms = (deadline_ns - now_ns - 1) / TAKT_NS_PER_MS + 1;
    SleepConditionVariableSRW(variable_of(condition), lock_of(mutex),
                              (DWORD)takt_min(wait_ms, INFINITE), 0);
    return takt_os_now_ns() < deadline_ns;
}

void takt_condition_wake_all(takt_condition *condition) {
    WakeAllConditionVariable(variable_of(condition));
}
