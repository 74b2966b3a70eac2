#include "engine/probe.h"

#include <xxhash.h>

#include "engine/gpu.h"
#include "engine/submit.h"

/* Enough for attention to weigh several keys, and for the engine to share rows among threads. */
enum { PROBE_TOKENS = 4 };

/* From the first quarter of the vocabulary, where no model keeps untrained spares. */
static void list_tokens(const takt_model *model, takt_token *tokens) {
    for (size_t i = 0; i < PROBE_TOKENS; i++)
        tokens[i] = (takt_token)(model->config.shape.vocabulary * (i + 1) / 16);
}

/* ---- The engine ---- */

static takt_status read_answer(takt_request *request, takt_known_answer *answer,
                               takt_error *error) {
    const takt_event *event = NULL;
    TAKT_TRY(takt_request_next(request, TAKT_UNLIMITED, &event, error));
    answer->token = event->token;
    TAKT_TRY(takt_request_next(request, TAKT_UNLIMITED, &event, error));
    answer->logits_hash = event->result->logits_hash;
    return TAKT_OK;
}

takt_status takt_probe_engine(takt_model *model, takt_known_answer *answer, takt_error *error) {
    takt_token tokens[PROBE_TOKENS];
    list_tokens(model, tokens);
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.tokens = tokens;
    options.token_count = PROBE_TOKENS;
    options.max_tokens = 1;
    options.ignore_eos = true;
    options.hash_logits = true;
    options.reuse_prefix = false;
    options.draft_depth = 0;

    takt_request *request = NULL;
    TAKT_TRY(takt_request_submit_uncached(model, &options, NULL, &request, error));
    const takt_status status = read_answer(request, answer, error);
    takt_request_free(request);
    return status;
}

/* ---- The reference ---- */

static bool borrow(takt_model *model, takt_sequence *sequence) {
    takt_runtime *runtime = model->runtime;
    takt_mutex_lock(&runtime->mutex);
    while (runtime->stepping == model && model->line_count == 0)
        takt_condition_wait(&runtime->step_ended, &runtime->mutex);
    /* Even with no request, a restore may be holding the only state. */
    takt_state *state = takt_states_cheapest(&model->states);
    const bool is_ours = model->line_count == 0 && !model->is_borrowed &&
                         (state || model->states.count == 0) &&
                         takt_pages_grow(&model->pages, sequence, PROBE_TOKENS);
    model->is_borrowed |= is_ours;
    if (is_ours && state) {
        takt_state_hold(state);
        state->unsettled_count = 0;
        sequence->state = state;
    }
    takt_mutex_unlock(&runtime->mutex);
    return is_ours;
}

static void give_back(takt_model *model, takt_sequence *sequence) {
    takt_runtime *runtime = model->runtime;
    takt_mutex_lock(&runtime->mutex);
    takt_pages_release(&model->pages, sequence, runtime->now_ns());
    if (sequence->state)
        takt_state_free(sequence->state);
    model->is_borrowed = false;
    takt_condition_wake_all(&runtime->has_work);
    takt_mutex_unlock(&runtime->mutex);
}

static takt_known_answer answer_of(const float *logits, size_t vocabulary) {
    size_t best = 0;
    for (size_t token = 1; token < vocabulary; token++)
        best = logits[token] > logits[best] ? token : best;
    return (takt_known_answer){XXH3_64bits(logits, vocabulary * sizeof(float)), (int64_t)best};
}

typedef struct reference_backend {
    takt_backend table;
    const takt_packed *packed;
} reference_backend;

static takt_matrix slice_of(takt_matrix matrix, size_t first_row, size_t rows) {
    matrix.rows = takt_min(rows, matrix.rows - first_row);
    matrix.tiles += first_row / TAKT_TILE_ROWS * matrix.tile_bytes;
    if (matrix.bias)
        matrix.bias += first_row;
    return matrix;
}

/* The plan of a model on a GPU has room in the host for only a few of its weights at a time. */
static void multiply_in_slices(takt_step *step, const takt_products *products) {
    for (const takt_projection *whole = products->projections;
         whole < products->projections + products->count; whole++) {
        const size_t rows = takt_divide_up(TAKT_MIB, whole->matrix->tile_bytes) * TAKT_TILE_ROWS;
        for (size_t first = 0; first < whole->matrix->rows; first += rows) {
            const takt_matrix matrix = slice_of(*whole->matrix, first, rows);
            const takt_matrix up = products->up ? slice_of(*products->up, first, rows) : matrix;
            const takt_projection part = {takt_columns(whole->out, first, matrix.rows), &matrix};
            const takt_products slice = {
                products->in,        &part, 1, products->accumulate, products->up ? &up : NULL,
                products->activation};
            takt_cpu_backend.multiply(step, &slice);
            takt_packed_forget(((const reference_backend *)step->backend)->packed);
        }
    }
}

static takt_known_answer run_reference(const takt_model *model, const takt_sequence *sequence) {
    reference_backend backend = {takt_cpu_backend, &model->packed};
    backend.table.multiply = multiply_in_slices;
    takt_step step = model->step;
    step.backend = &backend.table;
    /* Any kernels are a second opinion on a GPU, and its models may be too large to wait for. */
    if (!model->step.gpu)
        step.kernels = takt_isa_of(model->runtime->kernels)->reference;
    step.pool = NULL;
    if (sequence->state)
        takt_state_copy(&step, sequence->state->bytes, NULL);
    for (uint32_t position = 0; position < PROBE_TOKENS;) {
        step.row_count = takt_min(PROBE_TOKENS - position, model->most_rows);
        for (size_t row = 0; row < step.row_count; row++, position++) {
            step.rows[row] = takt_row_at(sequence, position);
            step.rows[row].wants_logits = position + 1 == PROBE_TOKENS;
        }
        model->config.architecture->forward(&step, &model->weights);
    }
    takt_matmul(&step, step.logits, step.normed, &model->weights.head);
    return answer_of(step.logits.values, step.shape.vocabulary);
}

takt_status takt_probe_reference(takt_model *model, takt_known_answer *answer, takt_error *error) {
    takt_token tokens[PROBE_TOKENS];
    list_tokens(model, tokens);
    uint32_t page = 0;
    takt_sequence sequence = {.tokens = tokens, .token_count = PROBE_TOKENS, .pages = &page};
    if (!borrow(model, &sequence))
        return takt_fail(error, TAKT_ERR_BUSY,
                         "a model's first check needs it to itself, but it is in use");

    const takt_float_modes host_modes = takt_float_modes_reset();
    takt_mutex_lock(&model->prefix_mutex);
    *answer = run_reference(model, &sequence);
    takt_gpu_forget_pages(model);
    takt_mutex_unlock(&model->prefix_mutex);
    takt_float_modes_restore(host_modes);
    give_back(model, &sequence);
    return TAKT_OK;
}
