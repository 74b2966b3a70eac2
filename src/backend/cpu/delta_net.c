/* Gated DeltaNet. Each value head has a memory that maps keys to values. A token fades it, corrects
 * what it gives for the token's key, and reads it with the token's query.
 *
 * It advances a token at a time, so a prompt and an answer get the same bits. An item is one key
 * head of one sequence, with the value heads that share it. A few tokens are prepared together, and
 * each strip of a memory then meets them all while it is in the nearest cache. */
#include <math.h>

#include "backend/cpu/rings.h"
#include "backend/cpu/scratch.h"
#include "base/os.h"
#include "kernels/scalar_math.h"

enum { BATCH_TOKENS = 32 };
_Static_assert(BATCH_TOKENS - TAKT_MAX_DRAFT_DEPTH >= 0, "a draft is one batch");

typedef struct delta_job {
    const takt_step *step;
    size_t layer;
    takt_vectors out;
    const takt_delta_weights *weights;
    takt_run *runs;
} delta_job;

typedef struct head_work {
    const delta_job *job;
    const takt_step *step;
    takt_inputs inputs;
    size_t size; /* Of a head. */
    size_t key_head;
    /* The thread's scratch. */
    float *keys; /* For each token its query, and then its key. */
    float *values;
    takt_delta *tokens;
    float *ones;
    float *draft_strip;
} head_work;

static void lay_out_scratch(head_work *own, size_t size, takt_layout *layout) {
    own->keys = takt_layout_take(layout, BATCH_TOKENS, 2 * size * sizeof(float));
    own->values = takt_layout_take(layout, BATCH_TOKENS, size * sizeof(float));
    own->tokens = takt_layout_take(layout, BATCH_TOKENS, sizeof(takt_delta));
    own->ones = takt_layout_take(layout, size, sizeof(float));
    own->draft_strip = takt_layout_take(layout, size, TAKT_STRIP_COLUMNS * sizeof(float));
}

size_t takt_delta_thread_bytes(const takt_shape *shape) {
    head_work unused;
    takt_layout layout = {0};
    lay_out_scratch(&unused, shape->delta_head_size, &layout);
    return layout.bytes;
}

/* ---- Preparing tokens. Heads are numbered through the queries, the keys and the values. ---- */

static size_t key_input(const head_work *own) {
    return own->step->shape.delta_key_heads + own->key_head;
}

static size_t value_input(const head_work *own, size_t value_head) {
    return 2 * own->step->shape.delta_key_heads + value_head;
}

static void convolve_head(const head_work *own, size_t head, size_t position, float *out) {
    takt_convolve(&own->inputs, own->job->weights->taps, position, head * own->size, own->size,
                  out);
    own->step->kernels->swiglu(out, out, own->ones, own->size);
}

static void scale_to_length(float *values, size_t count, float length) {
    const float factor = length / sqrtf(takt_dot(values, values, count) + 1e-6F);
    for (size_t i = 0; i < count; i++)
        values[i] *= factor;
}

static void prepare_keys(const head_work *own, size_t start, size_t count) {
    const size_t size = own->size;
    for (size_t i = 0; i < count; i++) {
        float *query = own->keys + 2 * i * size;
        float *key = query + size;
        convolve_head(own, own->key_head, start + i, query);
        convolve_head(own, key_input(own), start + i, key);
        scale_to_length(query, size, 1 / sqrtf((float)size));
        scale_to_length(key, size, 1);
        own->tokens[i] = (takt_delta){query, key, size, takt_dot(query, key, size)};
    }
}

/* The decay and the rate, in the ring. */
static float *kept_gates(const head_work *own, size_t value_head, size_t position) {
    return takt_recent_input(&own->inputs, position) + own->inputs.fresh.width + 2 * value_head;
}

static float softplus(float x) {
    if (!(x < 20))
        return x;
    return (float)takt_log(1.0 + takt_expf(x));
}

static void find_gates(const head_work *own, size_t value_head, size_t position, float *gates) {
    const takt_run run = own->inputs.run;
    if (position < run.start) {
        memcpy(gates, kept_gates(own, value_head, position), 2 * sizeof(float));
        return;
    }
    const takt_delta_weights *weights = own->job->weights;
    const float time = takt_run_vector(run, own->step->times, position)[value_head];
    const float rate = takt_run_vector(run, own->step->rates, position)[value_head];
    gates[0] = takt_expf(weights->fades[value_head] * softplus(time + weights->times[value_head]));
    gates[1] = 1 / (1 + takt_expf(-rate));
}

static void prepare_values(const head_work *own, size_t value_head, size_t start, size_t count) {
    for (size_t i = 0; i < count; i++) {
        convolve_head(own, value_input(own, value_head), start + i, own->values + i * own->size);
        float gates[2];
        find_gates(own, value_head, start + i, gates);
        own->tokens[i].decay = gates[0];
        own->tokens[i].rate = gates[1];
    }
}

/* ---- The memories ---- */

static float *memory_of(const head_work *own, size_t value_head) {
    const size_t index = own->job->layer * own->step->shape.delta_value_heads + value_head;
    float *memories = (float *)(own->inputs.run.state + own->step->state.memories_offset);
    return memories + index * own->size * own->size;
}

/* Leaves what each token read in the place of its value. */
static void advance_memory(const head_work *own, size_t value_head, size_t count, bool is_draft) {
    for (size_t column = 0; column < own->size; column += TAKT_STRIP_COLUMNS) {
        float *strip = memory_of(own, value_head) + column * own->size;
        float *next = is_draft ? own->draft_strip : strip;
        for (size_t i = 0; i < count; i++, strip = next)
            own->step->kernels->delta_rule(&own->tokens[i], strip, next,
                                           own->values + i * own->size + column);
    }
}

static void write_outputs(const head_work *own, size_t value_head, size_t start, size_t count) {
    const takt_step *step = own->step;
    const takt_run run = own->inputs.run;
    const size_t column = value_head * own->size;
    for (size_t position = takt_max(start, run.start); position < start + count; position++) {
        float *out = takt_run_vector(run, own->job->out, position) + column;
        const float *gate = takt_run_vector(run, step->delta_gates, position) + column;
        step->kernels->rmsnorm(out, own->values + (position - start) * own->size,
                               own->job->weights->norm, own->size, step->shape.norm_epsilon);
        step->kernels->swiglu(out, gate, out, own->size);
    }
}

static void take_tokens(const head_work *own, size_t start, size_t end, bool is_draft) {
    const takt_shape *shape = &own->step->shape;
    for (; start < end; start += BATCH_TOKENS) {
        const size_t count = takt_min(BATCH_TOKENS, end - start);
        prepare_keys(own, start, count);
        for (size_t head = own->key_head; head < shape->delta_value_heads;
             head += shape->delta_key_heads) {
            prepare_values(own, head, start, count);
            advance_memory(own, head, count, is_draft);
            write_outputs(own, head, start, count);
        }
    }
}

static void keep_inputs(const head_work *own) {
    const takt_shape *shape = &own->step->shape;
    const takt_run run = own->inputs.run;
    takt_keep_inputs(&own->inputs, own->key_head * own->size, own->size);
    takt_keep_inputs(&own->inputs, key_input(own) * own->size, own->size);
    for (size_t head = own->key_head; head < shape->delta_value_heads;
         head += shape->delta_key_heads) {
        takt_keep_inputs(&own->inputs, value_input(own, head) * own->size, own->size);
        for (size_t position = run.drafts_start; position < run.end; position++)
            find_gates(own, head, position, kept_gates(own, head, position));
    }
}

static void run_head(const void *argument, size_t item, size_t thread) {
    const delta_job *job = argument;
    const takt_step *step = job->step;
    const takt_run run = job->runs[item / step->shape.delta_key_heads];
    head_work own = {
        .job = job,
        .step = step,
        .inputs = takt_inputs_of(step, run, job->layer, step->delta_inputs),
        .size = step->shape.delta_head_size,
        .key_head = item % step->shape.delta_key_heads,
    };
    takt_layout layout = {takt_thread_scratch(step, thread)};
    lay_out_scratch(&own, own.size, &layout);
    for (size_t i = 0; i < own.size; i++)
        own.ones[i] = 1;

    const size_t replayed = step->rows[run.first_row].unsettled_count;
    take_tokens(&own, run.start - replayed, run.drafts_start, false);
    take_tokens(&own, run.drafts_start, run.end, true);
    keep_inputs(&own);
}

void takt_cpu_delta_net(takt_step *step, size_t layer, takt_vectors out,
                        const takt_delta_weights *weights) {
    const uint64_t start_ns = takt_os_now_ns();
    takt_run runs[TAKT_MAX_STREAMS];
    const delta_job job = {step, layer, out, weights, runs};
    const size_t items = takt_list_runs(step, runs) * step->shape.delta_key_heads;
    takt_pool_run(step->pool, items, run_head, &job);
    step->attention_ns += takt_os_now_ns() - start_ns;
}
