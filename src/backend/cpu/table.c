/* The CPU as a backend. */
#include "backend/cpu/operations.h"

/* Pages and states are large enough to share among the threads. */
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

/* NOLINTNEXTLINE(readability-non-const-parameter): the job writes through it. */
static void copy(takt_step *step, uint8_t *to, const uint8_t *from, size_t bytes) {
    const copy_job job = {to, from, bytes};
    takt_pool_run(step->pool, takt_divide_up(bytes, PIECE_BYTES), copy_piece, &job);
}

static void run(takt_step *step, takt_model_pass pass, const struct takt_weights *weights) {
    pass(step, weights);
}

static float *logits_of(takt_step *step, size_t slot) {
    return takt_vector(step->logits, slot);
}

static const takt_shortlist *shortlist_of(takt_step *step, size_t slot) {
    (void)step;
    (void)slot;
    return NULL;
}

static const float *hidden_of(takt_step *step, size_t row) {
    return takt_vector(step->normed, row);
}

const takt_backend takt_cpu_backend = {
    .embed = takt_cpu_embed,
    .rmsnorm = takt_cpu_rmsnorm,
    .add = takt_cpu_add,
    .scale = takt_cpu_scale,
    .gate = takt_cpu_gate,
    .split_gates = takt_cpu_split_gates,
    .rope = takt_cpu_rope,
    .drop_unread_rows = takt_cpu_drop_unread_rows,
    .multiply = takt_cpu_multiply,
    .kv_append = takt_cpu_kv_append,
    .attention = takt_cpu_attention,
    .gated_convolution = takt_cpu_gated_convolution,
    .delta_net = takt_cpu_delta_net,
    .recall_hidden = takt_cpu_recall_hidden,
    .keep_hidden = takt_cpu_keep_hidden,
    .run = run,
    .logits = takt_cpu_logits,
    .some_logits = takt_cpu_some_logits,
    .logits_of = logits_of,
    .shortlist_of = shortlist_of,
    .hidden_of = hidden_of,
    .copy = copy,
};
