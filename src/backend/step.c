/* A step's buffers, and what every backend works out on the host. */
#include "backend/cpu/scratch.h"
#include "kernels/scalar_math.h"

takt_vectors takt_vectors_take(takt_layout *layout, size_t rows, size_t width) {
    if (width == 0)
        return (takt_vectors){0};
    /* The extra cache line keeps rows of a power-of-two width out of each other's cache sets. */
    const size_t stride = takt_round_up(width, TAKT_BLOCK_COLUMNS) + 16;
    return (takt_vectors){takt_layout_take(layout, rows * stride, sizeof(float)), width, stride};
}

static void lay_out_vectors(takt_step *step, size_t rows, takt_layout *layout) {
    const takt_shape *shape = &step->shape;
    const size_t q_width = shape->heads * shape->head_size;
    const size_t kv_width = shape->kv_heads * shape->head_size;
    const size_t gated_width = shape->gates_attention ? q_width : 0;
    const bool convolves = takt_mixer_count(shape, TAKT_MIXER_CONVOLUTION) > 0;
    const struct {
        takt_vectors *vectors;
        size_t width;
    } buffers[] = {
        {&step->x, shape->width},
        {&step->normed, shape->width},
        {&step->q, q_width},
        {&step->k, kv_width},
        {&step->v, kv_width},
        {&step->mixed, q_width},
        {&step->hidden, shape->ffn_width},
        {&step->gated_q, 2 * gated_width},
        {&step->q_gates, gated_width},
        {&step->triples, convolves ? 3 * shape->width : 0},
        {&step->delta_inputs, takt_delta_input_width(shape)},
        {&step->delta_gates, takt_delta_value_width(shape)},
        {&step->delta_outputs, takt_delta_value_width(shape)},
        {&step->times, shape->delta_value_heads},
        {&step->rates, shape->delta_value_heads},
        {&step->gathered, takt_gathered_width(shape)},
        {&step->turns[0], shape->turned_size},
        {&step->turns[1], shape->window ? shape->turned_size : 0},
    };
    const size_t bytes_before = layout->bytes;
    for (size_t i = 0; i < TAKT_COUNT(buffers); i++)
        *buffers[i].vectors = takt_vectors_take(layout, rows, buffers[i].width);
    step->vector_bytes = layout->bytes - bytes_before;
    step->logit_rows = TAKT_LOGIT_ROWS;
    step->logits = takt_vectors_take(layout, TAKT_LOGIT_ROWS, shape->vocabulary);
}

void takt_step_lay_out(takt_step *step, size_t most_rows, size_t context_tokens, size_t threads,
                       takt_layout *layout) {
    const takt_shape *shape = &step->shape;
    step->backend = &takt_cpu_backend;
    step->rows = takt_layout_take(layout, most_rows, sizeof(takt_row));
    lay_out_vectors(step, most_rows, layout);

    const size_t blocks = takt_divide_up(takt_widest_row(shape), TAKT_BLOCK_COLUMNS);
    step->quantized = takt_layout_take(layout, most_rows * blocks, sizeof(takt_input_block));
    const size_t span_floats =
        takt_attention_span_floats(shape, takt_max(context_tokens, shape->heard_positions));
    step->span_results = takt_layout_take(layout, span_floats, sizeof(float));

    const size_t mixer_bytes =
        takt_max(takt_attention_thread_bytes(shape), takt_delta_thread_bytes(shape));
    step->threads = threads;
    step->thread_scratch_bytes = takt_max(takt_matmul_thread_bytes(most_rows), mixer_bytes);
    step->thread_scratch = takt_layout_take(layout, threads, step->thread_scratch_bytes);
}

void takt_find_turns(const takt_rope_angles *rope, size_t position, size_t pairs, float *turns) {
    for (size_t pair = 0; pair < pairs; pair++) {
        /* Rounded to a float, as it was when the model was trained. */
        const float angle = (float)position * rope->frequencies[pair];
        double sine = 0;
        double cosine = 0;
        takt_sincos(angle, &sine, &cosine);
        turns[pair] = (float)(cosine * rope->gain);
        turns[pairs + pair] = (float)(sine * rope->gain);
    }
}

size_t takt_list_runs(const takt_step *step, takt_run *runs) {
    size_t count = 0;
    for (uint32_t index = 0; index < step->row_count; index++) {
        const takt_row *row = &step->rows[index];
        if (count == 0 || row[-1].pages != row->pages)
            runs[count++] = (takt_run){row->state, index, row->position, row->position};
        takt_run *run = &runs[count - 1];
        run->end = row->position + 1;
        if (!row->is_draft)
            run->drafts_start = run->end;
    }
    return count;
}

void takt_drop_from_list(takt_step *step) {
    size_t kept = 0;
    for (size_t row = 0; row < step->row_count; row++)
        if (step->rows[row].wants_logits)
            step->rows[kept++] = step->rows[row];
    step->row_count = kept;
}

void takt_matmul_logits_from(takt_step *step, size_t first_row, size_t row_count,
                             const takt_matrix *head) {
    size_t rows[TAKT_MOST_GPU_LOGIT_ROWS];
    for (size_t i = 0; i < row_count; i++)
        rows[i] = first_row + i;
    takt_matmul_logits(step, rows, row_count, head);
}
