/* Copies of pages and states, which are large enough to share among the threads. */
#include "backend/backend.h"

enum { PIECE_BYTES = 128 * 1024 };

typedef struct copy_job {
    uint8_t *to;
    const uint8_t *from;
    size_t bytes;
} copy_job;

static void copy_piece(const void *argument, size_t piece, size_t thread) {
    (void)thread;
    const copy_job *job = argument;
    const size_t start = piece * PIECE_BYTES;
    const size_t bytes = takt_min(PIECE_BYTES, job->bytes - start);
    if (job->from)
        memcpy(job->to + start, job->from + start, bytes);
    else
        memset(job->to + start, 0, bytes);
}

static void copy(const takt_step *step, copy_job job) {
    takt_pool_run(step->pool, takt_divide_up(job.bytes, PIECE_BYTES), copy_piece, &job);
}

void takt_kv_copy_page(takt_step *step, uint32_t to, uint32_t from) {
    const takt_kv *kv = &step->kv;
    copy(step,
         (copy_job){takt_kv_head(kv, to, 0, 0), takt_kv_head(kv, from, 0, 0), kv->page_bytes});
}

void takt_state_copy(takt_step *step, uint8_t *to, const uint8_t *from) {
    copy(step, (copy_job){to, from, step->state.bytes});
}
