/* A circuit breaker. After some failures in a row it lets no call through for a while, and then
 * one, whose outcome decides whether the rest may follow. */
#ifndef TAKT_REMOTE_BREAKER_H
#define TAKT_REMOTE_BREAKER_H

#include "base/common.h"

typedef enum remote_breaker_state {
    REMOTE_BREAKER_CLOSED,
    REMOTE_BREAKER_OPEN,
    REMOTE_BREAKER_TRYING
} remote_breaker_state;

/* What a call showed of the endpoint's health. */
typedef enum remote_evidence { REMOTE_NO_EVIDENCE, REMOTE_WORKS, REMOTE_FAILS } remote_evidence;

typedef struct remote_breaker {
    uint32_t most_failures;
    uint32_t pause_ms;

    remote_breaker_state state;
    uint32_t failures;
    uint64_t trial_ns; /* When an open breaker allows a trial. */
} remote_breaker;

bool remote_breaker_allows(const remote_breaker *breaker, uint64_t now_ns);
/* For a call that was allowed, and starts. True if it is the trial. */
bool remote_breaker_pass(remote_breaker *breaker);
void remote_breaker_learn(remote_breaker *breaker, bool is_trial, remote_evidence evidence,
                          uint64_t now_ns);

#endif
