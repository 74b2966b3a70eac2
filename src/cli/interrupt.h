/* Ctrl-C and SIGTERM set a flag and cut short a blocking call, so that work can stop cleanly.
 * The same signal a second time ends the process at once. */
#ifndef TAKT_CLI_INTERRUPT_H
#define TAKT_CLI_INTERRUPT_H

#include "base/error.h"

void cli_catch_interrupts(void);
bool cli_interrupted(void);
bool cli_got_ctrl_c(void);
/* As if SIGTERM had come. */
void cli_raise_terminate(void);

/* If there was a Ctrl-C, forgets it, awaits the next one and returns true. SIGTERM stands. */
bool cli_take_ctrl_c(void);

/* Sleeps until there is an interrupt, or for `timeout_ms`, which may be TAKT_UNLIMITED. */
void cli_wait_for_interrupt(uint32_t timeout_ms);
/* For a command that a signal is meant to end. If there was one, forgets it and returns true. */
bool cli_take_interrupt(void);

#define cli_fail_interrupted(error) takt_fail(error, TAKT_ERR_CANCELLED, "interrupted")

#endif
