#include "onnx/outputs.h"

#include <math.h>

static bool divide(float *values, size_t count, double divisor) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(values[i] / divisor);
    return isfinite(divisor) && divisor > 0;
}

bool takt_pool_rows(float *embedding, const float *rows, size_t row_count, size_t width,
                    takt_pooling pooling) {
    const size_t first = pooling == TAKT_POOLING_LAST ? row_count - 1 : 0;
    const size_t end = pooling == TAKT_POOLING_FIRST ? 1 : row_count;
    /* The sum points the same way as the mean. */
    memset(embedding, 0, width * sizeof *embedding);
    for (size_t row = first; row < end; row++)
        for (size_t i = 0; i < width; i++)
            embedding[i] += rows[row * width + i];

    double squares = 0;
    for (size_t i = 0; i < width; i++)
        squares += (double)embedding[i] * embedding[i];
    return divide(embedding, width, sqrt(squares));
}

bool takt_label_probabilities(float *probabilities, const float *logits, size_t count,
                              bool are_independent) {
    float highest = logits[0];
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(logits[i]))
            return false;
        highest = fmaxf(highest, logits[i]);
    }
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        probabilities[i] = are_independent ? 1 / (1 + expf(-logits[i])) : expf(logits[i] - highest);
        sum += probabilities[i];
    }
    return are_independent || divide(probabilities, count, sum);
}
