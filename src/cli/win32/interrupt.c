/* Ctrl-Break, a closing console and the stop of a service stand for SIGTERM. */
#include "cli/interrupt.h"

#include "base/win32/win32.h"

#include <stdatomic.h>

#include "cli/system.h"
#include "cli/win32/console.h"
#include "cli/win32/terminate.h"

static atomic_bool got_ctrl_c;
static atomic_bool got_terminate;
static HANDLE arrival;

/* Runs on a thread of its own. FALSE ends the process. */
static BOOL WINAPI note_event(DWORD event) {
    if (atomic_exchange(event == CTRL_C_EVENT ? &got_ctrl_c : &got_terminate, true)) {
        cli_console_restore();
        return FALSE;
    }
    SetEvent(arrival);
    /* A console ends its own read at Ctrl-C, and by now the next one may have begun. */
    if (event != CTRL_C_EVENT || !cli_is_terminal(stdin))
        CancelIoEx(GetStdHandle(STD_INPUT_HANDLE), NULL);
    /* After this one, Windows ends the process as soon as the handler returns. */
    if (event == CTRL_CLOSE_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

void cli_raise_terminate(void) {
    got_terminate = true;
    SetEvent(arrival);
}

void cli_catch_interrupts(void) {
    arrival = CreateEventW(NULL, FALSE, FALSE, NULL);
    SetConsoleCtrlHandler(note_event, TRUE);
}

bool cli_interrupted(void) {
    return got_ctrl_c || got_terminate;
}

bool cli_got_ctrl_c(void) {
    return got_ctrl_c;
}

bool cli_take_ctrl_c(void) {
    return atomic_exchange(&got_ctrl_c, false);
}

void cli_wait_for_interrupt(uint32_t timeout_ms) {
    _Static_assert(TAKT_UNLIMITED == INFINITE, "both mean no limit");
    if (!cli_interrupted())
        WaitForSingleObject(arrival, timeout_ms);
}

bool cli_take_interrupt(void) {
    const bool was_interrupted = cli_interrupted();
    got_ctrl_c = false;
    got_terminate = false;
    return was_interrupted;
}
