#include "engine/step_cost.h"

#include <math.h>

/* Variances of logarithms: 0.01 is about a tenth either way. */
static const double first_pace_variance = 25;
static const double first_rate_variance = 0.25;
static const double pace_drift_variance = 1e-3; /* For each step. */
static const double rate_drift_variance = 2e-5;
static const double step_noise_variance = 0.01;
/* A step that is further off than so many deviations was interrupted, more than mispredicted. */
static const double most_surprise = 3;

takt_work takt_work_add(takt_work work, size_t position, size_t rows, size_t logit_rows) {
    if (rows == 0)
        return work;
    work.sequences++;
    work.rows += rows;
    work.logit_rows += logit_rows;
    work.kv_tokens += position + rows;
    work.token_pairs += rows * position + rows * (rows + 1) / 2;
    return work;
}

static void add_doubt(takt_step_cost *cost, double pace_variance, double rate_variance) {
    for (size_t i = 0; i < TAKT_RATE_COUNT; i++)
        for (size_t j = 0; j < TAKT_RATE_COUNT; j++)
            cost->covariance[i][j] += pace_variance;
    /* Doubt about a rate that no step shows must not grow without end. */
    for (size_t i = 0; i < TAKT_RATE_COUNT; i++)
        if (cost->covariance[i][i] < first_rate_variance || !cost->is_calibrated)
            cost->covariance[i][i] += rate_variance;
}

void takt_step_cost_doubt(takt_step_cost *cost) {
    add_doubt(cost, 1, 0);
}

takt_step_cost takt_step_cost_of(const takt_model_info *info, const takt_step *step,
                                 size_t attending) {
    const takt_shape *shape = &step->shape;
    const double weights = (double)(info->layer_weights + info->head_weights);
    takt_step_cost cost = {
        .layer_weights = (double)info->layer_weights,
        .head_weights = (double)info->head_weights,
        .logit_rows = step->logit_rows,
        .bytes_per_weight = (double)info->step_weight_bytes / weights,
        .kv_token_bytes = (double)info->kv_token_bytes,
        .pair_products = (double)(2 * attending * shape->heads * shape->head_size),
        /* Two ordinary cores. */
        .ns = {[TAKT_RATE_WEIGHT_BYTE] = 0.035,
               [TAKT_RATE_WEIGHT_PRODUCT] = 0.006,
               [TAKT_RATE_KV_BYTE] = 0.03,
               [TAKT_RATE_KV_PRODUCT] = 0.015},
        .spread = 0.1,
    };
    add_doubt(&cost, first_pace_variance, first_rate_variance);
    return cost;
}

void takt_step_cost_add_state(takt_step_cost *cost, const takt_shape *shape,
                              const takt_state_layout *state) {
    const takt_kv *near = &state->near;
    const size_t near_tokens = near->window + near->length;
    const size_t memory_bytes = state->hidden_offset - state->memories_offset;
    const size_t convolved = takt_mixer_count(shape, TAKT_MIXER_CONVOLUTION) * shape->width;
    /* A memory is read and written, and each entry of it takes four operations. */
    const size_t near_bytes = near_tokens * (near->page_bytes / TAKT_PAGE_TOKENS);
    cost->state_bytes = (double)(near_bytes + 2 * memory_bytes);
    cost->state_products =
        (double)(2 * near_tokens * near->layers * shape->heads * shape->head_size + memory_bytes +
                 8 * convolved * shape->taps);
}

typedef struct breakdown {
    double ns[TAKT_RATE_COUNT];
    double total_ns;
} breakdown;

static void add_amount(breakdown *parts, const takt_step_cost *cost, takt_rate rate,
                       double amount) {
    parts->ns[rate] += amount * cost->ns[rate];
    parts->total_ns += amount * cost->ns[rate];
}

/* Reading and arithmetic overlap, but not perfectly. This norm fits what is measured. */
static void add_products(breakdown *parts, const takt_step_cost *cost, double weights,
                         size_t rows) {
    if (rows == 0)
        return;
    const double read_ns = weights * cost->bytes_per_weight * cost->ns[TAKT_RATE_WEIGHT_BYTE];
    const double multiply_ns = weights * (double)rows * cost->ns[TAKT_RATE_WEIGHT_PRODUCT];
    const double read_cube = read_ns * read_ns * read_ns;
    const double cubes = read_cube + multiply_ns * multiply_ns * multiply_ns;
    const double total_ns = cbrt(cubes);
    parts->ns[TAKT_RATE_WEIGHT_BYTE] += total_ns * read_cube / cubes;
    parts->ns[TAKT_RATE_WEIGHT_PRODUCT] += total_ns * (1 - read_cube / cubes);
    parts->total_ns += total_ns;
}

static breakdown time_of_products(const takt_step_cost *cost, takt_work work) {
    breakdown parts = {{0}};
    add_products(&parts, cost, cost->layer_weights, work.rows);
    for (size_t done = 0; done < work.logit_rows; done += cost->logit_rows)
        add_products(&parts, cost, cost->head_weights,
                     takt_min(work.logit_rows - done, cost->logit_rows));
    return parts;
}

static breakdown time_of_attention(const takt_step_cost *cost, takt_work work) {
    breakdown parts = {{0}};
    add_amount(&parts, cost, TAKT_RATE_KV_BYTE, (double)work.kv_tokens * cost->kv_token_bytes);
    add_amount(&parts, cost, TAKT_RATE_KV_PRODUCT, (double)work.token_pairs * cost->pair_products);
    add_amount(&parts, cost, TAKT_RATE_KV_BYTE, (double)work.sequences * cost->state_bytes);
    add_amount(&parts, cost, TAKT_RATE_KV_PRODUCT, (double)work.rows * cost->state_products);
    return parts;
}

double takt_step_cost_ns(const takt_step_cost *cost, takt_work work) {
    return time_of_products(cost, work).total_ns + time_of_attention(cost, work).total_ns;
}

double takt_step_cost_margin(const takt_step_cost *cost) {
    const double doubt = cost->covariance[TAKT_RATE_WEIGHT_PRODUCT][TAKT_RATE_WEIGHT_PRODUCT];
    return 1 + 2 * sqrt(cost->spread * cost->spread + fmin(doubt, first_rate_variance));
}

/* A rate that no step waits on cannot be learnt. These keep each one where some step does. */
static void keep_rates_in_sight(takt_step_cost *cost) {
    const double product_ns = cost->ns[TAKT_RATE_WEIGHT_PRODUCT];
    const double least_byte_ns = 1.01 * product_ns / cost->bytes_per_weight;
    double *byte_ns = &cost->ns[TAKT_RATE_WEIGHT_BYTE];
    *byte_ns = fmax(*byte_ns, least_byte_ns);
    cost->ns[TAKT_RATE_WEIGHT_PRODUCT] = fmax(product_ns, *byte_ns * cost->bytes_per_weight / 16);
}

static void learn(takt_step_cost *cost, breakdown parts, double elapsed_ns, double noise_variance) {
    double pull[TAKT_RATE_COUNT] = {0}; /* Each rate's covariance with the prediction. */
    double variance = noise_variance;
    for (size_t i = 0; i < TAKT_RATE_COUNT; i++) {
        for (size_t j = 0; j < TAKT_RATE_COUNT; j++)
            pull[i] += cost->covariance[i][j] * parts.ns[j] / parts.total_ns;
        variance += pull[i] * parts.ns[i] / parts.total_ns;
    }

    const double most = most_surprise * sqrt(variance);
    const double surprise = fmin(fmax(log(fmax(elapsed_ns, 1) / parts.total_ns), -most), most);
    for (size_t i = 0; i < TAKT_RATE_COUNT; i++) {
        cost->ns[i] *= exp(surprise * pull[i] / variance);
        for (size_t j = 0; j < TAKT_RATE_COUNT; j++)
            cost->covariance[i][j] -= pull[i] * pull[j] / variance;
    }
}

void takt_step_cost_observe(takt_step_cost *cost, takt_work work, double elapsed_ns,
                            double attention_ns) {
    if (cost->is_calibrated) {
        const double error = fmin(fabs(elapsed_ns / takt_step_cost_ns(cost, work) - 1), 0.5);
        cost->spread += (error - cost->spread) / 16;
    }
    learn(cost, time_of_products(cost, work), elapsed_ns - attention_ns, step_noise_variance);
    /* Over a few tokens, attention's time is mostly overhead and says little. */
    const double depth =
        (double)work.token_pairs / (double)work.rows + cost->state_products / cost->pair_products;
    const double shallowness = 1 + TAKT_PAGE_TOKENS / depth;
    learn(cost, time_of_attention(cost, work), attention_ns,
          step_noise_variance * pow(shallowness, 4));
    keep_rates_in_sight(cost);
    cost->is_calibrated = true;
    add_doubt(cost, pace_drift_variance, rate_drift_variance);
}
