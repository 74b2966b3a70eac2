/* Draws are held to the distribution that the options define, worked out here the slow way. */
#include <math.h>

#include "../random.h"
#include "../unit_test.h"
#include "engine/sampler.h"

enum { VOCABULARY = 150, DRAWS = 20000 };

static takt_sampler sampler = {&takt_kernels_reference};
static float logits[VOCABULARY];

static int set_up(void **state) {
    (void)state;
    static _Alignas(64) uint8_t memory[32 * VOCABULARY];
    takt_sampler_lay_out(&sampler, VOCABULARY, &(takt_layout){memory});
    random_state chance = {5};
    for (size_t i = 0; i < VOCABULARY; i++)
        logits[i] = random_between(&chance, -2, 2);
    return 0;
}

static takt_request_options at_temperature(float temperature) {
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.temperature = temperature;
    options.seed = 1;
    return options;
}

static void normalize(double *shares) {
    double total = 0;
    for (size_t i = 0; i < VOCABULARY; i++)
        total += shares[i];
    for (size_t i = 0; i < VOCABULARY; i++)
        shares[i] /= total;
}

/* Drops each token that has too many tokens, or too much probability, above it. */
static void cut_tail(double *shares, double most_tokens, double most_share) {
    double kept[VOCABULARY];
    for (size_t i = 0; i < VOCABULARY; i++) {
        double tokens_above = 0;
        double share_above = 0;
        for (size_t j = 0; j < VOCABULARY; j++) {
            tokens_above += shares[j] > shares[i];
            share_above += shares[j] > shares[i] ? shares[j] : 0;
        }
        kept[i] = tokens_above < most_tokens && share_above < most_share ? shares[i] : 0;
    }
    memcpy(shares, kept, sizeof kept);
    normalize(shares);
}

static void expected_shares(const takt_request_options *options, double *shares) {
    double largest = 0;
    for (size_t i = 0; i < VOCABULARY; i++) {
        shares[i] = exp((double)logits[i] / options->temperature);
        largest = fmax(largest, shares[i]);
    }
    bool above_min_p[VOCABULARY];
    for (size_t i = 0; i < VOCABULARY; i++)
        above_min_p[i] = shares[i] >= options->min_p * largest;
    normalize(shares);
    cut_tail(shares, options->top_k ? options->top_k : VOCABULARY, 2);
    cut_tail(shares, VOCABULARY, options->top_p);
    for (size_t i = 0; i < VOCABULARY; i++)
        shares[i] *= above_min_p[i];
    normalize(shares);
}

static void check_distribution(takt_request_options options) {
    /* Half the draws differ by seed and half by position, since the noise is keyed by both. */
    double counts[VOCABULARY] = {0};
    for (size_t draw = 0; draw < DRAWS; draw++) {
        options.seed = draw % 2 ? draw : 0;
        counts[takt_sample(&sampler, logits, &options,
                           (takt_history){.count = draw % 2 ? 1 : draw})]++;
    }

    double shares[VOCABULARY];
    expected_shares(&options, shares);
    double chi_square = 0;
    double kept = 0;
    for (size_t i = 0; i < VOCABULARY; i++) {
        const double expected = shares[i] * (double)DRAWS;
        if (expected == 0) {
            assert_true(counts[i] == 0);
            continue;
        }
        assert_true(counts[i] > 0 || expected < 12);
        chi_square += pow(counts[i] - expected, 2) / expected;
        kept++;
    }
    assert_true(chi_square < kept + 4 * sqrt(2 * kept));
}

static void draws_follow_the_softmax(void **state) {
    (void)state;
    check_distribution(at_temperature(0.8F));
    check_distribution(at_temperature(3));
}

static void draws_follow_each_filter(void **state) {
    (void)state;
    static const struct {
        uint32_t top_k;
        float top_p;
        float min_p;
    } filters[] = {{7, 1, 0}, {0, 0.3F, 0}, {0, 0.95F, 0}, {0, 1, 0.3F}, {40, 0.7F, 0.6F}};
    for (size_t i = 0; i < TAKT_COUNT(filters); i++) {
        takt_request_options options = at_temperature(1.2F);
        options.top_k = filters[i].top_k;
        options.top_p = filters[i].top_p;
        options.min_p = filters[i].min_p;
        check_distribution(options);
    }
}

static void ties_go_to_the_lower_id(void **state) {
    (void)state;
    const float tied[VOCABULARY] = {[20] = 1, [9] = 1, [140] = 1};
    takt_request_options options = at_temperature(0);
    assert_int_equal(takt_sample(&sampler, tied, &options, (takt_history){0}), 9);
    options.temperature = 1;
    options.top_k = 1;
    assert_int_equal(takt_sample(&sampler, tied, &options, (takt_history){0}), 9);

    takt_logprob top[4];
    takt_logprobs(&sampler, tied, 0, top, TAKT_COUNT(top));
    const takt_token order[] = {9, 20, 140, 0};
    for (size_t i = 0; i < TAKT_COUNT(top); i++)
        assert_int_equal(top[i].token, order[i]);
}

static void a_banned_token_is_never_drawn(void **state) {
    (void)state;
    const float peaked[VOCABULARY] = {[0] = 50};
    takt_request_options options = at_temperature(100);
    options.logit_bias = &(takt_logit_bias){0, -INFINITY};
    options.logit_bias_count = 1;
    for (options.seed = 0; options.seed < 2000; options.seed++) {
        options.top_k = options.seed % 2 ? VOCABULARY : 0;
        assert_int_not_equal(takt_sample(&sampler, peaked, &options, (takt_history){0}), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_follow_the_softmax),
        cmocka_unit_test(draws_follow_each_filter),
        cmocka_unit_test(ties_go_to_the_lower_id),
        cmocka_unit_test(a_banned_token_is_never_drawn),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
