/* Runs a model's tower for the request that waits on it, in the time that answers leave.
 *
 * The tower has one job at a time: a window of speech, which goes into the sequence's state, or a
 * tile of a picture, which it holds until the prompt has passed that tile. */
#ifndef TAKT_ENGINE_ENCODING_H
#define TAKT_ENGINE_ENCODING_H

#include "engine/request.h"
#include "model/tower.h"

typedef struct takt_encoding {
    takt_tower tower;

    /* Under the runtime's mutex. */
    const takt_request *owner; /* Whose job the tower has, done or not. Or NULL. */
    size_t tile;               /* Counted through the owner's pictures. */
    takt_request *request;     /* The owner, if the step at hand works on its job. */
    bool was_at_work;          /* In the model's latest step. */
    uint64_t until_ns;
    double longest_slice_ns; /* Of late. */
    double mean_slice_ns;

    /* The engine thread's alone: what the step at hand has done. */
    size_t slices;
    uint64_t spent_ns;
    uint64_t longest_ns;
} takt_encoding;

/* ---- Under the runtime's mutex ---- */

/* How many of a prompt's next rows need nothing more from the tower. */
size_t takt_encoded_rows(const takt_request *request);

/* Has the step work on what the request's next row needs, for so long from its start. */
void takt_encoding_plan(takt_request *request, double limit_ns);
void takt_encoding_publish(takt_model *model);

/* For a request that has given up its holdings. */
void takt_encoding_forget(takt_request *request);

/* What the tower has still to do for a request, from `position` on. */
double takt_encoding_left_ns(const takt_request *request, size_t position);

/* ---- For the engine thread ---- */

/* Gives the request's rows that stand for a tile their embeddings. */
void takt_encoding_fill_rows(const takt_request *request, takt_row *rows, size_t row_count);

/* At least one slice, so that it always moves. */
void takt_encoding_run(takt_model *model);

#endif
