/* Predicts a step's time, and learns from each step that runs.
 *
 * A product waits mostly for the slower of its weights and its arithmetic, and attention
 * pays for both. So a time is a sum of four amounts, each at a rate that this machine has now.
 * A Kalman filter follows the rates' logarithms. It takes a surprise mostly for a change in the
 * whole machine's pace. Attention is timed apart, since a prompt that slowly deepens would look
 * like a machine that slowly tires. */
#ifndef TAKT_ENGINE_STEP_COST_H
#define TAKT_ENGINE_STEP_COST_H

#include "backend/backend.h"

typedef struct takt_work {
    size_t rows;
    size_t logit_rows;
    size_t kv_tokens;   /* Each sequence's are read once. */
    size_t token_pairs; /* Of a row and a token that it attends to. */
    size_t sequences;
} takt_work;

/* Adds the rows of one sequence from `position` on, of which `logit_rows` want logits. */
takt_work takt_work_add(takt_work work, size_t position, size_t rows, size_t logit_rows);

typedef enum takt_rate {
    TAKT_RATE_WEIGHT_BYTE,
    TAKT_RATE_WEIGHT_PRODUCT,
    TAKT_RATE_KV_BYTE,
    TAKT_RATE_KV_PRODUCT,
    TAKT_RATE_COUNT
} takt_rate;

typedef struct takt_step_cost {
    double layer_weights;
    double head_weights;
    size_t logit_rows; /* That share one reading of the head. */
    double bytes_per_weight;
    double kv_token_bytes;
    double pair_products;
    double state_bytes;    /* Moved for each sequence. */
    double state_products; /* For each row. */

    double ns[TAKT_RATE_COUNT];
    double covariance[TAKT_RATE_COUNT][TAKT_RATE_COUNT];
    double spread; /* The mean relative error. */
    bool is_calibrated;
} takt_step_cost;

/* For so many layers of full attention. */
takt_step_cost takt_step_cost_of(const takt_model_info *info, const takt_step *step,
                                 size_t attending);
/* The other mixers count as attention whose work does not grow. A window is taken to be full. */
void takt_step_cost_add_state(takt_step_cost *cost, const takt_shape *shape,
                              const takt_state_layout *state);

double takt_step_cost_ns(const takt_step_cost *cost, takt_work work);

/* How many times its prediction a step with a prompt may well take. */
double takt_step_cost_margin(const takt_step_cost *cost);

/* Makes the next step count for much more than those before. */
void takt_step_cost_doubt(takt_step_cost *cost);

void takt_step_cost_observe(takt_step_cost *cost, takt_work work, double elapsed_ns,
                            double attention_ns);

#endif
