#include "cli/interrupt.h"

#include <poll.h>
#include <signal.h>

static volatile sig_atomic_t got_ctrl_c;
static volatile sig_atomic_t got_terminate;

static void note_signal(int number) {
    if (number == SIGINT)
        got_ctrl_c = 1;
    else
        got_terminate = 1;
}

static void catch_once(int number) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = (int)SA_RESETHAND};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

void cli_catch_interrupts(void) {
    catch_once(SIGINT);
    catch_once(SIGTERM);
    /* A closed pipe or a file size limit is a failed write, and is reported like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool cli_interrupted(void) {
    return got_ctrl_c || got_terminate;
}

bool cli_take_ctrl_c(void) {
    if (!got_ctrl_c)
        return false;
    got_ctrl_c = 0;
    catch_once(SIGINT);
    return true;
}

void cli_sleep(uint32_t ms) {
    poll(NULL, 0, (int)ms);
}

bool cli_take_interrupt(void) {
    const bool was_interrupted = cli_interrupted();
    got_ctrl_c = 0;
    got_terminate = 0;
    return was_interrupted;
}
