/* The line of a model's unfinished requests. All of this runs under the runtime's mutex.
 *
 * Its order settles every contest: the first so many have the streams, and a request that lacks
 * pages takes them from those behind it. So the first in line always moves. */
#ifndef TAKT_ENGINE_LINE_H
#define TAKT_ENGINE_LINE_H

#include "engine/model.h"

static inline size_t takt_free_events(const takt_request *request) {
    if (takt_is_readout(request))
        return TAKT_UNREAD_EVENTS;
    const size_t unread = request->shared.published_position - request->shared.released_position;
    return TAKT_UNREAD_EVENTS - takt_min(unread, TAKT_UNREAD_EVENTS);
}

/* It can do nothing until its reader catches up. */
static inline bool takt_is_stalled(const takt_request *request) {
    return takt_free_events(request) == 0;
}

/* All that it needs of a step is one row, for its next token. */
static inline bool takt_is_answering(const takt_request *request) {
    const takt_sequence *sequence = &request->sequence;
    return sequence->token_count > request->prompt_count &&
           sequence->computed_count + 1 == sequence->token_count;
}

void takt_line_join(takt_request *request);

/* By standing; within one, those that have a stream, and then by arrival. The stalled go last. */
void takt_line_sort(takt_model *model);

/* After a step, ages the requests of any model that it left out in favour of a higher priority. */
void takt_line_age(takt_model *model, uint64_t elapsed_ns);

/* Of the requests that can move, if that is above `least`. */
int32_t takt_line_highest_priority(const takt_model *model, int32_t least);
/* Whether some request is as urgent as that, by its priority or its age. */
bool takt_line_ranks_with(const takt_model *model, int32_t priority);

/* Wakes whoever waits for the request's events. */
void takt_line_announce(takt_request *request);

/* Gives back what a request that has left the line still holds. It is in no step. */
void takt_line_release(takt_request *request, uint64_t now_ns);

/* Ends a request with what has been published of it. Does nothing to one that has ended. */
void takt_line_end(takt_request *request, takt_finish finish, uint64_t now_ns);

/* Ends the requests whose deadline has passed, and returns the next deadline. */
uint64_t takt_line_keep_deadlines(takt_model *model, uint64_t now_ns);

#endif
