/* A step's buffers, and the operations that treat each row on its own. */
#include "backend/cpu/scratch.h"
#include "kernels/scalar_math.h"

static takt_vectors take_vectors(takt_layout *layout, size_t rows, size_t width) {
    /* The extra cache line keeps rows of a power-of-two width out of each other's cache sets. */
    const size_t stride = takt_round_up(width, TAKT_BLOCK_COLUMNS) + 16;
    return (takt_vectors){takt_layout_take(layout, rows * stride, sizeof(float)), width, stride};
}

void takt_step_lay_out(takt_step *step, size_t most_rows, size_t context_tokens, size_t threads,
                       takt_layout *layout) {
    const takt_shape *shape = &step->shape;
    const size_t q_width = shape->heads * shape->head_size;
    const size_t kv_width = shape->kv_heads * shape->head_size;
    step->rows = takt_layout_take(layout, most_rows, sizeof(takt_row));
    step->x = take_vectors(layout, most_rows, shape->width);
    step->normed = take_vectors(layout, most_rows, shape->width);
    step->q = take_vectors(layout, most_rows, q_width);
    step->k = take_vectors(layout, most_rows, kv_width);
    step->v = take_vectors(layout, most_rows, kv_width);
    step->mixed = take_vectors(layout, most_rows, q_width);
    step->hidden = take_vectors(layout, most_rows, shape->ffn_width);
    step->logits = take_vectors(layout, TAKT_LOGIT_ROWS, shape->vocabulary);
    step->turns = take_vectors(layout, most_rows, shape->head_size);

    const size_t blocks = takt_divide_up(takt_widest_row(shape), TAKT_BLOCK_COLUMNS);
    step->quantized = takt_layout_take(layout, most_rows * blocks, sizeof(takt_input_block));
    const size_t span_floats = takt_attention_span_floats(shape, context_tokens);
    step->span_results = takt_layout_take(layout, span_floats, sizeof(float));

    step->threads = threads;
    step->thread_scratch_bytes =
        takt_max(takt_matmul_thread_bytes(most_rows), takt_attention_thread_bytes(shape));
    step->thread_scratch = takt_layout_take(layout, threads, step->thread_scratch_bytes);
}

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
    const takt_matrix *table;
} row_job;

static void embed_row(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    const takt_step *step = job->step;
    const takt_matrix *table = job->table;
    const size_t token = (size_t)step->rows[row].token;
    takt_tile_row_to_floats(table->form, table->tiles + token / TAKT_TILE_ROWS * table->tile_bytes,
                            token % TAKT_TILE_ROWS, table->columns, takt_vector(job->out, row));

    const size_t pairs = step->shape.head_size / 2;
    float *turns = takt_vector(step->turns, row);
    for (size_t pair = 0; pair < pairs; pair++) {
        /* Rounded to a float, as it was when the model was trained. */
        const float angle = (float)step->rows[row].position * step->rope_frequencies[pair];
        double sine = 0;
        double cosine = 0;
        takt_sincos(angle, &sine, &cosine);
        turns[pair] = (float)(cosine * step->rope_gain);
        turns[pairs + pair] = (float)(sine * step->rope_gain);
    }
}

void takt_embed(takt_step *step, takt_vectors out, const takt_matrix *table) {
    const row_job job = {.step = step, .out = out, .table = table};
    takt_for_each_row(step, step->row_count, embed_row, &job);
}

static void normalize_row(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    job->step->kernels->rmsnorm(takt_vector(job->out, row), takt_vector(job->in, row), job->weights,
                                job->in.width, job->step->shape.norm_epsilon);
}

void takt_rmsnorm(takt_step *step, takt_vectors out, takt_vectors in, const float *weights) {
    const row_job job = {.step = step, .out = out, .in = in, .weights = weights};
    takt_for_each_row(step, step->row_count, normalize_row, &job);
}

static void normalize_heads(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const row_job *job = argument;
    const takt_shape *shape = &job->step->shape;
    for (size_t start = 0; start < job->out.width; start += shape->head_size) {
        float *head = takt_vector(job->out, row) + start;
        job->step->kernels->rmsnorm(head, head, job->weights, shape->head_size,
                                    shape->norm_epsilon);
    }
}

void takt_rmsnorm_heads(takt_step *step, takt_vectors heads, const float *weights) {
    const row_job job = {.step = step, .out = heads, .weights = weights};
    takt_for_each_row(step, step->row_count, normalize_heads, &job);
}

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
    const size_t pairs = job->step->shape.head_size / 2;
    const float *turns = takt_vector(job->step->turns, row);
    for (size_t start = 0; start < job->out.width; start += 2 * pairs) {
        float *head = takt_vector(job->out, row) + start;
        turn_pairs(head, head + pairs, turns, turns + pairs, pairs);
    }
}

void takt_rope(takt_step *step, takt_vectors heads) {
    const row_job job = {.step = step, .out = heads};
    takt_for_each_row(step, step->row_count, turn_heads, &job);
}

/* With its padding, which another sequence may have left not finite. */
static void move_vector(takt_vectors vectors, size_t to, size_t from) {
    if (to != from)
        memcpy(takt_vector(vectors, to), takt_vector(vectors, from),
               vectors.stride * sizeof(float));
}

void takt_drop_unread_rows(takt_step *step) {
    size_t kept = 0;
    for (size_t row = 0; row < step->row_count; row++) {
        if (!step->rows[row].wants_logits)
            continue;
        move_vector(step->x, kept, row);
        move_vector(step->q, kept, row);
        step->rows[kept++] = step->rows[row];
    }
    step->row_count = kept;
}
