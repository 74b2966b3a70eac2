/* takt --service LOG [--patience-ms N] COMMAND...: the command as a Windows service.
 *
 * It runs on a thread of its own, under the eye of the service's. Windows has no watchdog, so that
 * one ends the process when the command is overdue, and Windows' recovery actions do the rest. */
#include "cli/service.h"

#include "base/win32/win32.h"

#include "cli/arguments.h"
#include "cli/win32/service_log.h"
#include "cli/win32/terminate.h"

enum {
    TICK_MS = 100,
    /* How soon Windows may expect the next report of a start or a stop. */
    WAIT_HINT_MS = 5000,
    DEFAULT_PATIENCE_MS = 30 * 1000,
    /* A first start may have to pack the model. */
    START_MS = 10 * 60 * 1000,
    EXIT_OVERDUE = 3,
};

static const cli_option patience_option = {
    "patience-ms", "N", NULL, CLI_INTEGER, .least = 2 * (uint64_t)TICK_MS, .most = INT32_MAX};

static struct {
    cli_program program;
    int argc;
    char **argv;
    const char *log_path;
    uint32_t patience_ms;
    int exit_status;

    SERVICE_STATUS_HANDLE manager; /* NULL unless this is a service. */
    takt_mutex mutex;              /* For the rest. */
    SERVICE_STATUS status;
    /* Counted down by ticks, so that the hours of a suspended machine are not held against it. */
    int64_t allowed_ms;
    bool was_asked_to_stop;
} service = {.patience_ms = DEFAULT_PATIENCE_MS};

/* ---- Reports, under the mutex ---- */

static void report(DWORD state) {
    SERVICE_STATUS *status = &service.status;
    const bool is_pending = state == SERVICE_START_PENDING || state == SERVICE_STOP_PENDING;
    status->dwServiceType = SERVICE_WIN32_OWN_PROCESS;
    status->dwCurrentState = state;
    status->dwControlsAccepted =
        state == SERVICE_RUNNING ? SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_SHUTDOWN : 0;
    status->dwCheckPoint = is_pending ? status->dwCheckPoint + 1 : 0;
    status->dwWaitHint = is_pending ? WAIT_HINT_MS : 0;
    SetServiceStatus(service.manager, status);
}

/* Windows may end the process at any time after this. */
static void report_end(int exit_status) {
    service.exit_status = exit_status;
    /* Recovery from a failure would undo a stop that was asked for. */
    if (exit_status != 0 && !service.was_asked_to_stop) {
        service.status.dwWin32ExitCode = ERROR_SERVICE_SPECIFIC_ERROR;
        service.status.dwServiceSpecificExitCode = (DWORD)exit_status;
    }
    report(SERVICE_STOPPED);
}

/* ---- What the command tells ---- */

void cli_service_started(const char *status) {
    (void)status; /* Windows has no place for it. */
    if (!service.manager)
        return;
    takt_mutex_lock(&service.mutex);
    if (service.status.dwCurrentState == SERVICE_START_PENDING) {
        service.allowed_ms = service.patience_ms;
        report(SERVICE_RUNNING);
    }
    takt_mutex_unlock(&service.mutex);
}

uint32_t cli_service_patience_ms(void) {
    return service.manager ? service.patience_ms : TAKT_UNLIMITED;
}

void cli_service_alive(void) {
    if (!service.manager)
        return;
    takt_mutex_lock(&service.mutex);
    if (service.status.dwCurrentState == SERVICE_RUNNING)
        service.allowed_ms = service.patience_ms;
    takt_mutex_unlock(&service.mutex);
}

void cli_service_stopping(uint32_t wait_ms) {
    if (!service.manager)
        return;
    takt_mutex_lock(&service.mutex);
    service.allowed_ms = (int64_t)wait_ms + service.patience_ms;
    report(SERVICE_STOP_PENDING);
    takt_mutex_unlock(&service.mutex);
}

/* ---- What Windows tells ---- */

static DWORD WINAPI obey(DWORD control, DWORD event, void *details, void *user) {
    (void)event;
    (void)details;
    (void)user;
    if (control != SERVICE_CONTROL_STOP && control != SERVICE_CONTROL_SHUTDOWN)
        return control == SERVICE_CONTROL_INTERROGATE ? NO_ERROR : ERROR_CALL_NOT_IMPLEMENTED;
    takt_mutex_lock(&service.mutex);
    service.was_asked_to_stop = true;
    if (service.status.dwCurrentState == SERVICE_RUNNING) {
        service.allowed_ms = service.patience_ms;
        report(SERVICE_STOP_PENDING);
    }
    takt_mutex_unlock(&service.mutex);
    cli_raise_terminate();
    return NO_ERROR;
}

/* A service gets these as console events too, where the second of them would end it at once. */
static BOOL WINAPI ignore_session_end(DWORD event) {
    return event == CTRL_LOGOFF_EVENT || event == CTRL_SHUTDOWN_EVENT;
}

/* ---- Watching ---- */

static void end_overdue(void) {
    const DWORD state = service.status.dwCurrentState;
    if (state == SERVICE_START_PENDING)
        cli_service_log_note("the start took too long, so the service ends");
    else if (state == SERVICE_RUNNING)
        cli_service_log_note("there was no sign of life in time, so the service ends");
    else
        cli_service_log_note("the stop took too long, so the service ends");
    /* An end with no report is a crash, from which Windows recovers whatever the failure flag. */
    if (service.was_asked_to_stop)
        report_end(EXIT_OVERDUE);
    TerminateProcess(GetCurrentProcess(), EXIT_OVERDUE);
}

static void tick(void) {
    takt_mutex_lock(&service.mutex);
    if (service.allowed_ms <= 0)
        end_overdue();
    service.allowed_ms -= TICK_MS;
    if (service.status.dwCurrentState != SERVICE_RUNNING)
        report(service.status.dwCurrentState);
    takt_mutex_unlock(&service.mutex);
    cli_service_log_rotate();
}

static DWORD WINAPI run_command(void *unused) {
    (void)unused;
    return (DWORD)service.program(service.argc, service.argv);
}

/* Windows' own code for why the command could not be run, or NO_ERROR. */
static DWORD watch_command(DWORD *exit_status) {
    if (cli_service_log_open(service.log_path, NULL) != TAKT_OK)
        return ERROR_OPEN_FAILED;
    HANDLE thread = CreateThread(NULL, 0, run_command, NULL, 0, NULL);
    if (!thread)
        return GetLastError();
    /* Above the engine's threads, which may fill every core. */
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
    while (WaitForSingleObject(thread, TICK_MS) == WAIT_TIMEOUT)
        tick();
    GetExitCodeThread(thread, exit_status);
    CloseHandle(thread);
    return NO_ERROR;
}

static void WINAPI run_service(DWORD word_count, wchar_t **words) {
    (void)word_count;
    service.manager = RegisterServiceCtrlHandlerExW(words[0], obey, NULL);
    takt_mutex_lock(&service.mutex);
    service.allowed_ms = START_MS;
    report(SERVICE_START_PENDING);
    takt_mutex_unlock(&service.mutex);

    DWORD exit_status = 0;
    const DWORD failure = watch_command(&exit_status);
    takt_mutex_lock(&service.mutex);
    service.status.dwWin32ExitCode = failure;
    report_end((int)exit_status);
    takt_mutex_unlock(&service.mutex);
}

/* ---- The command line ---- */

/* Leaves the command where a program expects it, after one word that is not read. */
static takt_status read_service_words(int argc, char **argv, takt_error *error) {
    int last = 2;
    if (argc > 4 && strcmp(argv[3], "--patience-ms") == 0) {
        cli_value value = {.option = &patience_option, .string = argv[4]};
        TAKT_TRY(cli_value_parse(&value, error));
        service.patience_ms = (uint32_t)value.integer;
        last = 4;
    }
    if (argc <= last + 1 || strcmp(argv[last + 1], "serve") != 0)
        return cli_fail_usage(error, "--service takes LOG [--patience-ms N] serve [ARGUMENTS]");
    service.log_path = argv[2];
    service.argc = argc - last;
    service.argv = argv + last;
    return TAKT_OK;
}

takt_status cli_service_host(cli_program program, int argc, char **argv, int *exit_status,
                             takt_error *error) {
    if (argc < 2 || strcmp(argv[1], "--service") != 0) {
        *exit_status = program(argc, argv);
        return TAKT_OK;
    }
    TAKT_TRY(read_service_words(argc, argv, error));
    service.program = program;
    takt_mutex_init(&service.mutex);
    SetConsoleCtrlHandler(ignore_session_end, TRUE);

    wchar_t any_name[] = L"";
    const SERVICE_TABLE_ENTRYW services[] = {{any_name, run_service}, {NULL, NULL}};
    if (!StartServiceCtrlDispatcherW(services))
        return takt_win32_fail(error, TAKT_ERR_SYSTEM, "run as a service,",
                               "which only Windows' service manager may start");
    *exit_status = service.exit_status;
    return TAKT_OK;
}
