#include "worker/system.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

/* Zero is the initial state of both. */
static SRWLOCK locks[TAKT_WORKER_LOCKS];
static CONDITION_VARIABLE conditions[TAKT_WORKER_LOCKS];

void takt_system_prepare(void) {
    _setmode(_fileno(stdin), _O_BINARY);
    SetConsoleCtrlHandler(NULL, TRUE);
    /* A crash must end the process, not wait for someone to close a dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
}

FILE *takt_system_take_stdout(void) {
    _setmode(_fileno(stdout), _O_BINARY);
    const int taken = _dup(_fileno(stdout));
    if (taken < 0 || _dup2(_fileno(stderr), _fileno(stdout)) < 0)
        return NULL;
    return _fdopen(taken, "wb");
}

typedef union thread_body {
    void (*run)(void);
    void *argument;
} thread_body;

static DWORD WINAPI run_thread(void *argument) {
    const thread_body body = {.argument = argument};
    body.run();
    return 0;
}

bool takt_system_start_thread(void (*run)(void)) {
    const thread_body body = {.run = run};
    HANDLE thread = CreateThread(NULL, 0, run_thread, body.argument, 0, NULL);
    return thread && CloseHandle(thread);
}

void takt_system_sleep(uint32_t milliseconds) {
    Sleep(milliseconds);
}

void takt_system_lock(takt_worker_lock lock) {
    AcquireSRWLockExclusive(&locks[lock]);
}

void takt_system_unlock(takt_worker_lock lock) {
    ReleaseSRWLockExclusive(&locks[lock]);
}

void takt_system_wait(takt_worker_lock lock) {
    SleepConditionVariableSRW(&conditions[lock], &locks[lock], INFINITE, 0);
}

void takt_system_wake_all(takt_worker_lock lock) {
    WakeAllConditionVariable(&conditions[lock]);
}
