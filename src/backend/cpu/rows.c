/* The operations that treat each row on its own. */
#include "backend/cpu/scratch.h"

void takt_for_each_row(const takt_step *step, size_t row_count, takt_pool_task task,
                       const void *job) {
    if (row_count >= 4) {
        takt_pool_run(step->pool, row_count, task, job);
        return;
    }
    for (size_t row = 0; row < row_count; row++)
        task(job, row, 0);
}

typedef struct row_job {
    const takt_step *step;
    takt_vectors out;
    takt_vectors in;
    const float *weights;
    const float *bias;
    const takt_matrix *table;
    const takt_curve *curve;
    size_t size; /* Columns that are normalised together. */
} row_job;

static void add_values(float *restrict out, const float *restrict terms, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] += terms[i];
}

/* ---- Embeddings ---- */

static void look_up(const takt_matrix *table, size_t index, float *out) {
    takt_tile_row_to_floats(table->form, table->tiles + index / TAKT_TILE_ROWS * table->tile_bytes,
                            index % TAKT_TILE_ROWS, table->columns, out);
}

static void embed_row(const void *argument, size_t index, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    const takt_step *step = job->step;
    const takt_row *row = &step->rows[index];
    float *out = takt_vector(job->out, index);
    if (row->embedding)
        memcpy(out, row->embedding,
               takt_round_up(job->out.width, TAKT_BLOCK_COLUMNS) * sizeof *out);
    else
        look_up(job->table, (size_t)row->token, out);
    for (size_t rope = 0; rope < TAKT_ROPES && step->turns[rope].values; rope++)
        takt_find_turns(&step->ropes[rope], row->position, step->shape.turned_size / 2,
                        takt_vector(step->turns[rope], index));
}

void takt_cpu_embed(takt_step *step, takt_vectors out, const takt_matrix *table) {
    const row_job job = {.step = step, .out = out, .table = table};
    takt_for_each_row(step, step->row_count, embed_row, &job);
}

static void add_position(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    float *embedding = takt_vector(job->step->normed, row);
    look_up(job->table, job->step->rows[row].position, embedding);
    add_values(takt_vector(job->out, row), embedding, job->out.width);
}

void takt_add_positions(takt_step *step, takt_vectors out, const takt_matrix *table) {
    const row_job job = {.step = step, .out = out, .table = table};
    takt_for_each_row(step, step->row_count, add_position, &job);
}

/* ---- Norms ---- */

static void normalize_row(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    for (size_t start = 0; start < job->in.width; start += job->size)
        job->step->kernels->rmsnorm(takt_vector(job->out, row) + start,
                                    takt_vector(job->in, row) + start, job->weights, job->size,
                                    job->step->shape.norm_epsilon);
}

void takt_cpu_rmsnorm(takt_step *step, takt_vectors out, takt_vectors in, takt_norm norm,
                      size_t size) {
    const row_job job = {step, out, in, norm.weights, .size = size};
    takt_for_each_row(step, step->row_count, normalize_row, &job);
}

static float mean_of(const float *values, size_t count) {
    float lanes[TAKT_SUM_LANES] = {0};
    for (size_t start = 0; start < count; start += TAKT_SUM_LANES)
        for (size_t lane = 0; lane < TAKT_SUM_LANES; lane++)
            lanes[lane] += values[start + lane];
    return takt_fold_lanes(lanes) / (float)count;
}

static void centre_and_normalize_row(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    const size_t width = job->in.width;
    const float *in = takt_vector(job->in, row);
    float *out = takt_vector(job->out, row);
    const float mean = mean_of(in, width);
    for (size_t i = 0; i < width; i++)
        out[i] = in[i] - mean;
    job->step->kernels->rmsnorm(out, out, job->weights, width, job->step->shape.norm_epsilon);
    add_values(out, job->bias, width);
}

void takt_layer_norm(takt_step *step, takt_vectors out, takt_vectors in, takt_norm norm) {
    const row_job job = {step, out, in, norm.weights, norm.bias};
    takt_for_each_row(step, step->row_count, centre_and_normalize_row, &job);
}

/* ---- Sums and gates ---- */

static void add_row(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    add_values(takt_vector(job->out, row), takt_vector(job->in, row), job->out.width);
}

void takt_cpu_add(takt_step *step, takt_vectors out, takt_vectors in) {
    const row_job job = {step, out, in};
    takt_for_each_row(step, step->row_count, add_row, &job);
}

void takt_cpu_scale(takt_step *step, takt_vectors out, float factor) {
    for (size_t row = 0; row < step->row_count; row++) {
        float *values = takt_vector(out, row);
        for (size_t i = 0; i < out.width; i++)
            values[i] *= factor;
    }
}

static void gate_row(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    float *out = takt_vector(job->out, row);
    job->step->kernels->gate(out, takt_vector(job->in, row), out,
                             takt_round_up(job->out.width, TAKT_SUM_LANES), job->curve);
}

void takt_cpu_gate(takt_step *step, takt_vectors out, takt_vectors gates, const takt_curve *curve) {
    const row_job job = {step, out, gates, .curve = curve};
    takt_for_each_row(step, step->row_count, gate_row, &job);
}

static void split_row(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const takt_step *step = argument;
    const size_t size = step->shape.head_size;
    for (size_t start = 0; start < step->q.width; start += size) {
        const float *pair = takt_vector(step->gated_q, row) + 2 * start;
        memcpy(takt_vector(step->q, row) + start, pair, size * sizeof(float));
        memcpy(takt_vector(step->q_gates, row) + start, pair + size, size * sizeof(float));
    }
}

void takt_cpu_split_gates(takt_step *step) {
    takt_for_each_row(step, step->row_count, split_row, step);
}

/* ---- RoPE ---- */

static void turn_pairs(float *restrict first, float *restrict second, const float *restrict cosines,
                       const float *restrict sines, size_t pairs) {
    for (size_t i = 0; i < pairs; i++) {
        const float a = first[i];
        const float b = second[i];
        first[i] = a * cosines[i] - b * sines[i];
        second[i] = b * cosines[i] + a * sines[i];
    }
}

static void turn_heads(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    const size_t pairs = job->in.width / 2;
    const float *turns = takt_vector(job->in, row);
    for (size_t start = 0; start < job->out.width; start += job->step->shape.head_size) {
        float *head = takt_vector(job->out, row) + start;
        turn_pairs(head, head + pairs, turns, turns + pairs, pairs);
    }
}

void takt_cpu_rope(takt_step *step, const takt_kv *kv, takt_vectors heads) {
    const row_job job = {step, heads, step->turns[kv->window > 0]};
    takt_for_each_row(step, step->row_count, turn_heads, &job);
}

/* ---- Dropping rows ---- */

/* With its padding, which another sequence may have left not finite. */
static void move_vector(takt_vectors vectors, size_t to, size_t from) {
    if (to != from && vectors.values)
        memcpy(takt_vector(vectors, to), takt_vector(vectors, from),
               vectors.stride * sizeof(float));
}

void takt_cpu_drop_unread_rows(takt_step *step) {
    size_t kept = 0;
    for (size_t row = 0; row < step->row_count; row++) {
        if (!step->rows[row].wants_logits)
            continue;
        move_vector(step->x, kept, row);
        move_vector(step->normed, kept, row);
        move_vector(step->q, kept, row);
        move_vector(step->q_gates, kept++, row);
    }
    takt_drop_from_list(step);
}
