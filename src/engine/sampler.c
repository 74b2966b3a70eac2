#include "engine/sampler.h"

#include <float.h>
#include <math.h>

#include "kernels/scalar_math.h"

void takt_sampler_lay_out(takt_sampler *sampler, size_t vocabulary, takt_layout *layout) {
    sampler->vocabulary = vocabulary;
    sampler->adjusted = takt_layout_take(layout, vocabulary, sizeof(float));
    sampler->weights =
        takt_layout_take(layout, takt_round_up(vocabulary, TAKT_SUM_LANES), sizeof(float));
    sampler->counts = takt_layout_take(layout, vocabulary, sizeof(uint32_t));
    sampler->candidates = takt_layout_take(layout, vocabulary, sizeof(takt_candidate));
    sampler->mask = takt_layout_take(layout, takt_divide_up(vocabulary, 64), sizeof(uint64_t));
}

bool takt_logits_are_finite(const float *logits, size_t count) {
    /* Far inside a float's range, so that no penalty or bias can overflow. */
    const float most = 1e30F;
    int outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= !(fabsf(logits[i]) <= most);
    return !outside;
}

bool takt_logits_apply_mask(const takt_sampler *sampler, float *logits) {
    bool are_finite = true;
    for (size_t start = 0; start < sampler->vocabulary; start += 64) {
        const uint64_t allowed = sampler->mask[start / 64];
        const size_t count = takt_min(64, sampler->vocabulary - start);
        if (allowed == 0) {
            for (size_t i = 0; i < count; i++)
                logits[start + i] = -INFINITY;
            continue;
        }
        const uint64_t banned = ~allowed & UINT64_MAX >> (64 - count);
        for (uint64_t left = banned; left != 0; left &= left - 1)
            logits[start + (size_t)__builtin_ctzll(left)] = 0;
        are_finite &= takt_logits_are_finite(logits + start, count);
        for (uint64_t left = banned; left != 0; left &= left - 1)
            logits[start + (size_t)__builtin_ctzll(left)] = -INFINITY;
    }
    return are_finite;
}

/* ---- Bias and penalties ---- */

static bool has_penalties(const takt_request_options *options) {
    return options->repetition_penalty != 1 || options->presence_penalty != 0 ||
           options->frequency_penalty != 0;
}

static bool adjusts_logits(const takt_request_options *options) {
    return options->logit_bias_count > 0 || has_penalties(options);
}

static void penalize(takt_sampler *sampler, const takt_request_options *options,
                     takt_history history) {
    /* The lowest bit says that a token was seen at all; the rest counts it in the answer. */
    for (size_t i = 0; i < history.count; i++) {
        if (history.tokens[i] < 0) /* A picture's. */
            continue;
        uint32_t *count = &sampler->counts[history.tokens[i]];
        *count = (*count | 1) + (i >= history.prompt_count ? 2 : 0);
    }
    for (size_t i = 0; i < history.count; i++) {
        if (history.tokens[i] < 0 || sampler->counts[history.tokens[i]] == 0)
            continue;
        uint32_t *count = &sampler->counts[history.tokens[i]];
        float *logit = &sampler->adjusted[history.tokens[i]];
        const float repetition = options->repetition_penalty;
        const uint32_t in_answer = *count / 2;
        *logit = *logit > 0 ? *logit / repetition : *logit * repetition;
        if (in_answer > 0)
            *logit -= options->presence_penalty + options->frequency_penalty * (float)in_answer;
        *count = 0;
    }
}

static const float *adjust(takt_sampler *sampler, const float *logits,
                           const takt_request_options *options, takt_history history) {
    if (!adjusts_logits(options))
        return logits;
    memcpy(sampler->adjusted, logits, sampler->vocabulary * sizeof(float));
    for (size_t i = 0; i < options->logit_bias_count; i++)
        sampler->adjusted[options->logit_bias[i].token] += options->logit_bias[i].bias;
    if (has_penalties(options))
        penalize(sampler, options, history);
    return sampler->adjusted;
}

/* ---- The likeliest tokens ---- */

static bool ranks_below(takt_candidate a, takt_candidate b) {
    return a.logit < b.logit || (a.logit == b.logit && a.token > b.token);
}

/* Puts `added` in place of the entry at `at`, in a heap whose root ranks lowest. */
static void sift_down(takt_candidate *heap, size_t count, size_t at, takt_candidate added) {
    for (size_t child = 2 * at + 1; child < count; child = 2 * at + 1) {
        if (child + 1 < count && ranks_below(heap[child + 1], heap[child]))
            child++;
        if (!ranks_below(heap[child], added))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = added;
}

/* Leaves the best `count` tokens in the candidates, best first. */
static void rank_best(takt_sampler *sampler, const float *logits, size_t count) {
    takt_candidate *heap = sampler->candidates;
    for (size_t token = count; token-- > 0;)
        sift_down(heap, count, token, (takt_candidate){(takt_token)token, logits[token]});

    float lowest = heap[0].logit;
    for (size_t token = count; token < sampler->vocabulary; token++) {
        if (logits[token] > lowest) {
            sift_down(heap, count, 0, (takt_candidate){(takt_token)token, logits[token]});
            lowest = heap[0].logit;
        }
    }
    for (size_t left = count; left-- > 1;) {
        const takt_candidate last = heap[left];
        heap[left] = heap[0];
        sift_down(heap, left, 0, last);
    }
}

/* The sum of exp((logit - largest) / temperature) over the vocabulary. */
static float total_weight(takt_sampler *sampler, const float *logits, float largest,
                          float temperature) {
    const size_t padded = takt_round_up(sampler->vocabulary, TAKT_SUM_LANES);
    for (size_t i = 0; i < sampler->vocabulary; i++)
        sampler->weights[i] = (logits[i] - largest) / temperature;
    for (size_t i = sampler->vocabulary; i < padded; i++)
        sampler->weights[i] = -INFINITY;
    float unused = 0;
    return sampler->kernels->exponentiate(sampler->weights, padded, &unused);
}

/* Adds up ranked candidates' weights until they reach `goal`. Returns how many that took. */
static size_t count_to_weight(const takt_candidate *ranked, size_t count, float temperature,
                              double goal, double *weight) {
    size_t taken = 0;
    *weight = 0;
    do
        *weight += takt_expf((ranked[taken++].logit - ranked[0].logit) / temperature);
    while (taken < count && *weight < goal);
    return taken;
}

/* Of the candidates that top-k has kept. */
static size_t count_within_top_p(const takt_candidate *ranked, size_t count,
                                 const takt_request_options *options) {
    if (options->top_p == 1)
        return count;
    double weight = 0;
    count_to_weight(ranked, count, options->temperature, INFINITY, &weight);
    return count_to_weight(ranked, count, options->temperature, options->top_p * weight, &weight);
}

/* Ranks the tokens that top-k and top-p keep, and returns their number. */
static size_t rank_kept(takt_sampler *sampler, const float *logits, float largest,
                        const takt_request_options *options) {
    const float temperature = options->temperature;
    double weight = 0;
    if (options->top_k > 0) {
        const size_t count = takt_min(options->top_k, sampler->vocabulary);
        rank_best(sampler, logits, count);
        return count_within_top_p(sampler->candidates, count, options);
    }

    /* A few tokens usually hold the weight, so the whole vocabulary is seldom ranked. */
    const double goal =
        (double)options->top_p * total_weight(sampler, logits, largest, temperature);
    for (size_t wanted = 64;; wanted *= 16) {
        const size_t count = takt_min(wanted, sampler->vocabulary);
        rank_best(sampler, logits, count);
        const size_t kept = count_to_weight(sampler->candidates, count, temperature, goal, &weight);
        if (weight >= goal || count == sampler->vocabulary)
            return kept;
    }
}

/* ---- Gumbel-max: the largest of logit / temperature + noise is a sample of the softmax. ---- */

typedef struct draw {
    uint64_t key;
    double largest;
    double inverse_temperature;
    double least_score; /* From min-p. */
    double best_score;
    takt_token best;
} draw;

/* SplitMix64's finaliser. */
static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

static uint64_t add_to_key(uint64_t key, uint64_t value) {
    return scramble(key + (value + 1) * 0x9E3779B97F4A7C15);
}

static void consider(draw *state, takt_token token, float logit) {
    const double score = (logit - state->largest) * state->inverse_temperature;
    if (score < state->least_score)
        return;
    /* The noise is -log(-log(1 - tail)), which is less than -log(tail). That bound costs one
     * instruction, and rules out nearly every token. */
    const uint64_t tail = add_to_key(state->key, (uint64_t)token) >> 11 | 1;
    const int halvings = __builtin_clzll(tail) - 10;
    if (score + 0.7 * halvings < state->best_score)
        return;

    const double noisy = score - takt_log(-takt_log(1 - (double)tail * 0x1p-53));
    if (noisy > state->best_score || (noisy == state->best_score && token < state->best)) {
        state->best_score = noisy;
        state->best = token;
    }
}

static draw start_draw(takt_candidate likeliest, const takt_request_options *options,
                       takt_history history) {
    draw state = {
        .key = add_to_key(add_to_key(scramble(options->choice), options->seed), history.count),
        .largest = likeliest.logit,
        .inverse_temperature = 1.0 / options->temperature,
        .least_score = options->min_p > 0 ? takt_log(options->min_p) : -DBL_MAX,
        .best_score = -DBL_MAX,
    };
    consider(&state, likeliest.token, likeliest.logit);
    return state;
}

static takt_token draw_among(const takt_candidate *ranked, size_t count,
                             const takt_request_options *options, takt_history history) {
    draw state = start_draw(ranked[0], options, history);
    for (size_t i = 1; i < count; i++)
        consider(&state, ranked[i].token, ranked[i].logit);
    return state.best;
}

takt_token takt_sample(takt_sampler *sampler, const float *logits,
                       const takt_request_options *options, takt_history history) {
    logits = adjust(sampler, logits, options, history);
    rank_best(sampler, logits, 1);
    const takt_candidate likeliest = sampler->candidates[0];
    if (likeliest.logit == -INFINITY)
        return TAKT_NO_TOKEN;
    if (options->temperature == 0)
        return likeliest.token;
    if (options->top_k > 0 || options->top_p < 1)
        return draw_among(sampler->candidates, rank_kept(sampler, logits, likeliest.logit, options),
                          options, history);

    draw state = start_draw(likeliest, options, history);
    for (size_t token = 0; token < sampler->vocabulary; token++)
        consider(&state, (takt_token)token, logits[token]);
    return state.best;
}

bool takt_picks_from_shortlist(const takt_request_options *options) {
    const bool keeps_few = options->top_k > 0 && options->top_k <= TAKT_SHORTLIST;
    return (options->temperature == 0 || keeps_few) && !adjusts_logits(options);
}

takt_token takt_sample_shortlist(const takt_shortlist *shortlist,
                                 const takt_request_options *options, takt_history history) {
    if (options->temperature == 0)
        return shortlist->best[0].token;
    const size_t count = takt_min(options->top_k, shortlist->count);
    return draw_among(shortlist->best, count_within_top_p(shortlist->best, count, options), options,
                      history);
}

float takt_logprobs(takt_sampler *sampler, const float *logits, takt_token token, takt_logprob *top,
                    size_t top_count) {
    rank_best(sampler, logits, takt_max(top_count, 1));
    const takt_candidate *ranked = sampler->candidates;
    const float largest = ranked[0].logit;
    const double log_total = largest + takt_log(total_weight(sampler, logits, largest, 1));
    for (size_t i = 0; i < top_count; i++)
        top[i] = (takt_logprob){ranked[i].token, (float)(ranked[i].logit - log_total)};
    return (float)(logits[token] - log_total);
}
