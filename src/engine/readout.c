#include "engine/readout.h"

#include <math.h>

#include "kernels/scalar_math.h"

takt_status takt_embedding_options(const takt_model *model, takt_request_options *options,
                                   takt_error *error) {
    if (options->format != TAKT_FORMAT_TEXT || options->score_from != TAKT_UNLIMITED ||
        options->pin)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "`pooling` cannot go with a format, `score_from` or `pin`");
    if (options->pooling == TAKT_POOLING_MODEL)
        options->pooling = model->config.pooling;
    if (options->pooling == TAKT_POOLING_NONE)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the model's files make its embeddings in a way that takt lacks");
    if (options->pooling == TAKT_POOLING_FIRST)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "a language model's first token sees none of the text after it: pool by "
                         "the last token, or by the mean");
    if (model->config.shape.width > TAKT_MOST_DIMENSIONS)
        return takt_fail(error, TAKT_ERR_LIMIT, "an embedding can have at most %d dimensions",
                         TAKT_MOST_DIMENSIONS);
    return TAKT_OK;
}

/* Rows come in the order of their positions however the prompt was cut, so the sum is exact. */
static void pool_row(takt_request *request, size_t row) {
    takt_step *step = &request->model->step;
    const float *values = takt_hidden_of(step, row);
    for (size_t i = 0; i < step->shape.width; i++)
        request->embedding[i] += values[i];
}

static bool normalize(float *values, size_t count) {
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)values[i] * values[i];
    const double length = sqrt(squares);
    for (size_t i = 0; i < count && length > 0; i++)
        values[i] = (float)(values[i] / length);
    return isfinite(length);
}

/* Only the few tiles of the output head that hold a candidate are read. */
static bool weigh_candidates(takt_request *request, size_t row) {
    takt_model *model = request->model;
    takt_candidate_weight *candidates = request->candidates;
    uint64_t *mask = model->sampler.mask;
    memset(mask, 0, takt_mask_words(model->sampler.vocabulary) * sizeof *mask);
    for (size_t i = 0; i < request->candidate_count; i++)
        mask[candidates[i].token / 64] |= UINT64_C(1) << candidates[i].token % 64;
    takt_matmul_some_logits(&model->step, row, mask, &model->weights.head);

    const float *logits = takt_logits_of(&model->step, 0);
    float largest = -INFINITY;
    for (size_t i = 0; i < request->candidate_count; i++) {
        if (!isfinite(logits[candidates[i].token]))
            return false;
        largest = fmaxf(largest, logits[candidates[i].token]);
    }
    float total = 0;
    for (size_t i = 0; i < request->candidate_count; i++) {
        candidates[i].probability = takt_expf(logits[candidates[i].token] - largest);
        total += candidates[i].probability;
    }
    for (size_t i = 0; i < request->candidate_count; i++)
        candidates[i].probability /= total;
    return true;
}

void takt_readout_take_row(takt_request *request, size_t row) {
    takt_request_progress *progress = &request->progress;
    if (request->candidate_count == 0)
        pool_row(request, row);
    if (progress->position < request->prompt_count) {
        progress->position++;
        return;
    }
    const bool is_finite = request->candidate_count > 0
                               ? weigh_candidates(request, row)
                               : normalize(request->embedding, request->model->config.shape.width);
    if (is_finite)
        progress->finish = TAKT_FINISH_MAX_TOKENS;
    else
        progress->failure = TAKT_ERR_NUMERIC;
}
