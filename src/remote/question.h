/* The remote rung of a task's ladder. Once a job has its verdict, fill in a question, and advance
 * it until it is settled. The verdict has then changed in place, and says what happened. */
#ifndef TAKT_REMOTE_QUESTION_H
#define TAKT_REMOTE_QUESTION_H

#include "remote/call.h"

typedef struct remote_question {
    remote_client *client; /* With NULL, the question is settled at once. */
    const takt_task *task;
    takt_job *job;
    takt_text text;       /* It must last until the question is settled. */
    uint64_t deadline_ns; /* The job's, by takt_os_now_ns(). */
    bool is_private;      /* Whatever the task says. */

    /* The question's own. They start zeroed. */
    remote_call *call;
    remote_result refusal; /* While it waits for a free call. */
    bool is_settled;
} remote_question;

/* Never waits. True if the question is settled, as it is at once if the verdict is sure or the text
 * may not leave. Otherwise advance it again on the runtime's news, and when it is due. */
bool remote_question_advance(remote_question *question);
uint64_t remote_question_due_ns(const remote_question *question);

/* For one that may not be settled yet. Does nothing to a question that is zeroed. */
void remote_question_cancel(remote_question *question);

#endif
