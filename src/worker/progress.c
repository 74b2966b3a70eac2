#include "worker/progress.h"

#include "worker/system.h"
#include "worker/wire.h"

struct takt_progress_question {
    bool is_answered;
    bool go_on;
};

bool takt_progress_ask(void *call_id, uint64_t done_bytes, uint64_t total_bytes) {
    takt_progress_question question = {0};
    const takt_progress_report report = {&question, done_bytes, total_bytes};
    takt_wire_send(TAKT_FRAME_PROGRESS, (uintptr_t)call_id, &report, sizeof report);

    takt_system_lock(TAKT_PROGRESS_LOCK);
    while (!question.is_answered)
        takt_system_wait(TAKT_PROGRESS_LOCK);
    takt_system_unlock(TAKT_PROGRESS_LOCK);
    return question.go_on;
}

void takt_progress_answer(takt_progress_question *question, bool go_on) {
    takt_system_lock(TAKT_PROGRESS_LOCK);
    *question = (takt_progress_question){.is_answered = true, .go_on = go_on};
    takt_system_wake_all(TAKT_PROGRESS_LOCK);
    takt_system_unlock(TAKT_PROGRESS_LOCK);
}
