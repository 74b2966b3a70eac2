#include "cli/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>

static atomic_bool got_ctrl_c;
static atomic_bool got_terminate;

static void note_signal(int number) {
    if (number == SIGINT)
        got_ctrl_c = true;
    else
        got_terminate = true;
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

bool cli_got_ctrl_c(void) {
    return got_ctrl_c;
}

bool cli_take_ctrl_c(void) {
    if (!got_ctrl_c)
        return false;
    got_ctrl_c = false;
    catch_once(SIGINT);
    return true;
}

void cli_wait_for_interrupt(uint32_t timeout_ms) {
    /* Held back, so that none can come between the check and the sleep. */
    sigset_t interrupts;
    sigset_t before;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &interrupts, &before);
    const struct timespec timeout = {timeout_ms / 1000, (long)(timeout_ms % 1000) * 1000000};
    if (!cli_interrupted())
        ppoll(NULL, 0, timeout_ms == TAKT_UNLIMITED ? NULL : &timeout, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool cli_take_interrupt(void) {
    const bool was_interrupted = cli_interrupted();
    got_ctrl_c = false;
    got_terminate = false;
    return was_interrupted;
}
