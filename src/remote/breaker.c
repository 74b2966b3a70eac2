#include "remote/breaker.h"

#include "base/os.h"

bool remote_breaker_allows(const remote_breaker *breaker, uint64_t now_ns) {
    return breaker->state == REMOTE_BREAKER_CLOSED ||
           (breaker->state == REMOTE_BREAKER_OPEN && now_ns >= breaker->trial_ns);
}

bool remote_breaker_pass(remote_breaker *breaker) {
    if (breaker->state == REMOTE_BREAKER_CLOSED)
        return false;
    breaker->state = REMOTE_BREAKER_TRYING;
    return true;
}

void remote_breaker_learn(remote_breaker *breaker, bool is_trial, remote_evidence evidence,
                          uint64_t now_ns) {
    /* A call from before the breaker opened is old news. */
    if (breaker->state != (is_trial ? REMOTE_BREAKER_TRYING : REMOTE_BREAKER_CLOSED))
        return;
    if (evidence == REMOTE_WORKS) {
        breaker->state = REMOTE_BREAKER_CLOSED;
        breaker->failures = 0;
    } else if (evidence == REMOTE_FAILS && ++breaker->failures >= breaker->most_failures) {
        breaker->state = REMOTE_BREAKER_OPEN;
        breaker->trial_ns = takt_time_after(now_ns, breaker->pause_ms);
    } else if (is_trial) {
        /* It proved nothing, so the next call is a trial too. */
        breaker->state = REMOTE_BREAKER_OPEN;
    }
}
