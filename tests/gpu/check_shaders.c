/* Holds every shader to the reference kernels, bit for bit.
 *
 * usage: check_shaders GPU REFERENCE trust|distrust [TESTS]
 *
 * REFERENCE is reference or reference-nofma. TESTS is a pattern such as "*product*". */
#include <stdio.h>

#include "kernels/scalar_math.h"
#include "rig.h"

static rig r;
static takt_matrix matrices[3];
static takt_delta_weights weights;

static const takt_shape small_shape = {
    .layers = 2,
    .width = 96,
    .ffn_width = 40,
    .heads = 2,
    .kv_heads = 1,
    .head_size = 32,
    .vocabulary = 50,
    .norm_epsilon = 1e-5F,
    .turned_size = 32,
    .score_size = 32,
};

#define PASS(name)                                                                                 \
    static void name(takt_step *s, const struct takt_weights *unused __attribute__((unused)))

static void try_rows(takt_model_pass pass, size_t count, float magnitude) {
    rig_fill(&r, magnitude);
    rig_add_rows(&r, 0, 5, count, 0);
    rig_expect_agreement(&r, pass);
}

/* ---- Products ---- */

PASS(multiply_every_way) {
    takt_matmul(s, s->k, s->normed, &matrices[0]);
    takt_matmul_add(s, s->hidden, s->normed, &matrices[1]);
    takt_embed(s, s->x, &matrices[1]);
}

static void fill_with_odd_rows(takt_vectors inputs) {
    const float constants[] = {0, 3, -3, 1e-31F};
    for (size_t row = 0; row < TAKT_COUNT(constants); row++)
        for (size_t column = 0; column < inputs.width; column++)
            takt_vector(inputs, row)[column] = constants[row];
    takt_vector(inputs, 4)[300] = NAN;
    takt_vector(inputs, 5)[0] = 1e30F;
}

/* A matrix's row is a few rounds and part of one, and the step's rows fill workgroups or do not. */
static void a_product_is_the_references(void **state) {
    const takt_form_id form = (takt_form_id)((const takt_form *)*state - takt_forms);
    takt_shape shape = small_shape;
    shape.width = takt_form_is_dense(&takt_forms[form]) ? 2 * 256 + 41 : 5 * 256;
    shape.vocabulary = shape.ffn_width;
    rig_open(&r, shape, TAKT_KV_F16, 37);
    matrices[0] = rig_matrix(&r, form, shape.head_size, shape.width);
    matrices[0].bias = rig_floats(&r, shape.head_size, -1, 1);
    matrices[1] = rig_matrix(&r, form, shape.ffn_width, shape.width);
    matrices[1].one_input_scale = !takt_form_is_dense(&takt_forms[form]);
    rig_start(&r, multiply_every_way);

    const size_t counts[] = {1, 2, 3, 8, 13, 17, 37};
    for (size_t i = 0; i < TAKT_COUNT(counts); i++)
        try_rows(multiply_every_way, counts[i], 3);

    rig_fill(&r, 3);
    fill_with_odd_rows(r.step.normed);
    rig_add_rows(&r, 0, 0, 20, 0);
    rig_expect_agreement(&r, multiply_every_way);
    rig_close(&r);
}

PASS(multiply_with_gates) {
    takt_matmul_gated(s, s->hidden, s->normed, &matrices[0], &matrices[1], TAKT_SILU);
    takt_matmul_gated(s, takt_columns(s->q, 0, 40), s->normed, &matrices[1], &matrices[2],
                      TAKT_SQUARED_RELU);
    takt_matmul_gated(s, takt_columns(s->mixed, 0, 40), s->normed, &matrices[2], &matrices[2],
                      TAKT_TANH_GELU);
}

static void gated_products_may_mix_forms(void **state) {
    (void)state;
    takt_shape shape = small_shape;
    shape.width = 256;
    rig_open(&r, shape, TAKT_KV_F16, 2);
    matrices[0] = rig_matrix(&r, TAKT_FORM_F16, shape.ffn_width, shape.width);
    matrices[1] = rig_matrix(&r, TAKT_FORM_Q4, shape.ffn_width, shape.width);
    matrices[2] = rig_matrix(&r, TAKT_FORM_Q2_64, shape.ffn_width, shape.width);
    rig_start(&r, multiply_with_gates);
    for (size_t round = 0; round < 20; round++)
        try_rows(multiply_with_gates, 1 + round % 2, (float)(1 + round));
    rig_close(&r);
}

/* ---- Each row on its own ---- */

PASS(treat_rows) {
    takt_embed(s, s->x, &matrices[0]);
    takt_split_gates(s);
    takt_rmsnorm(s, s->normed, s->normed, (takt_norm){weights.norm});
    takt_rmsnorm_heads(s, s->q, (takt_norm){weights.norm});
    takt_rope(s, &s->kv, s->q);
    takt_rope(s, &s->state.near, s->k);
    takt_add(s, s->x, s->normed);
    takt_scale(s, s->v, 1.7F);
    takt_gate(s, s->mixed, s->q_gates, &takt_sigmoid_curve);
    takt_drop_unread_rows(s);
    takt_gate(s, s->hidden, s->hidden, &takt_gelu_curve);
}

static void norms_rope_and_gates_are_the_references(void **state) {
    (void)state;
    const takt_shape shape = {
        .layers = 2,
        .width = 2048 + 75,
        .ffn_width = 3000,
        .heads = 6,
        .kv_heads = 2,
        .head_size = 48,
        .vocabulary = 50,
        .norm_epsilon = 1e-6F,
        .turned_size = 20,
        .gates_attention = true,
        .window = 9,
        .mixers = {TAKT_MIXER_WINDOW},
    };
    rig_open(&r, shape, TAKT_KV_F16, 12);
    matrices[0] = rig_matrix(&r, TAKT_FORM_F16, shape.vocabulary, shape.width);
    weights.norm = rig_floats(&r, shape.width, -2, 2);
    rig_start(&r, treat_rows);
    for (int exponent = -12; exponent <= 5; exponent++)
        try_rows(treat_rows, 1 + random_below(&r.chance, 12), ldexpf(1.3F, exponent));
    rig_close(&r);
}

/* ---- Attention ---- */

PASS(attend) {
    takt_kv_append(s, &s->kv, 1, s->k, s->v);
    takt_attention(s, &s->kv, 1, s->mixed, s->q);
    takt_kv_append(s, &s->state.near, 0, s->v, s->k);
    takt_attention(s, &s->state.near, 0, s->q, s->mixed);
}

static void try_attention(takt_kv_type type, size_t heads, size_t kv_heads, size_t head_size) {
    const takt_shape shape = {
        .layers = 3,
        .width = 32,
        .ffn_width = 32,
        .heads = heads,
        .kv_heads = kv_heads,
        .head_size = head_size,
        .vocabulary = 50,
        .score_size = 77,
        .window = 300,
        .mixers = {TAKT_MIXER_WINDOW},
    };
    rig_open(&r, shape, type, 64);
    rig_start(&r, attend);
    /* Long steps and short ones, until the first sequence has three spans. */
    size_t ends[RIG_SEQUENCES] = {0};
    for (size_t step = 0; ends[0] < 2 * GPU_SPAN_TOKENS + 40; step++) {
        const size_t counts[RIG_SEQUENCES] = {step % 2 ? 1 + step % 3 : 61, step % 3,
                                              step % 4 == 0};
        for (size_t i = 0; i < RIG_SEQUENCES; i++) {
            rig_add_rows(&r, i, ends[i], counts[i], 0);
            ends[i] += counts[i];
        }
        rig_fill(&r, (float)(1 + step % 4));
        rig_expect_agreement(&r, attend);
    }
    assert_true(r.step.attention_ns > 0);
    rig_close(&r);
}

static void attention_is_the_references(void **state) {
    (void)state;
    try_attention(TAKT_KV_F16, 6, 2, 48);
    try_attention(TAKT_KV_Q8, 6, 2, 48);
}

static void attention_takes_the_largest_heads_and_groups(void **state) {
    (void)state;
    try_attention(TAKT_KV_Q8, 1, 1, TAKT_MAX_HEAD_SIZE);
    try_attention(TAKT_KV_F16, 16, 1, 16);
}

/* ---- Recurrent layers ---- */

/* Each step has some drafts, of which some are then accepted. */
static void try_sequences(takt_model_pass pass) {
    size_t ends[RIG_SEQUENCES] = {0};
    size_t accepted[RIG_SEQUENCES] = {0};
    for (size_t step = 0; step < 12; step++) {
        for (size_t i = step % 2; i < RIG_SEQUENCES; i++) {
            const size_t sure = step % 3 == 0 ? 11 : 1;
            const size_t drafts = random_below(&r.chance, 8);
            rig_add_rows(&r, i, ends[i], sure + drafts, drafts)->unsettled_count =
                (uint32_t)accepted[i];
            accepted[i] = random_below(&r.chance, drafts + 1);
            ends[i] += sure + accepted[i];
        }
        rig_fill(&r, 2);
        rig_expect_agreement(&r, pass);
    }
}

PASS(convolve) {
    takt_gated_convolution(s, 1, s->normed, s->triples, weights.taps);
}

static void a_convolution_is_the_references(void **state) {
    (void)state;
    takt_shape shape = small_shape;
    shape.layers = 3;
    shape.width = 160;
    shape.taps = 3;
    shape.mixers[0] = shape.mixers[1] = TAKT_MIXER_CONVOLUTION;
    rig_open(&r, shape, TAKT_KV_F16, 64);
    weights.taps = rig_floats(&r, shape.taps * shape.width, -1, 1);
    rig_start(&r, convolve);
    try_sequences(convolve);
    rig_close(&r);
}

PASS(remember) {
    takt_delta_net(s, 1, s->delta_outputs, &weights);
    takt_recall_hidden(s, s->x, s->normed);
    takt_keep_hidden(s, s->normed);
}

static void start_delta_net(size_t key_heads, size_t value_heads, size_t size) {
    takt_shape shape = small_shape;
    shape.layers = 3;
    shape.taps = 4;
    shape.has_draft_head = true;
    shape.delta_key_heads = key_heads;
    shape.delta_value_heads = value_heads;
    shape.delta_head_size = size;
    shape.mixers[0] = shape.mixers[1] = TAKT_MIXER_DELTA_NET;
    rig_open(&r, shape, TAKT_KV_F16, 64);
    weights.taps = rig_floats(&r, shape.taps * takt_delta_input_width(&shape), -1, 1);
    weights.fades = rig_floats(&r, value_heads, -0.5F, -0.01F);
    weights.times = rig_floats(&r, value_heads, -1, 1);
    weights.norm = rig_floats(&r, size, -2, 2);
    rig_start(&r, remember);
}

static void a_delta_net_is_the_references(void **state) {
    (void)state;
    start_delta_net(2, 4, 96);
    try_sequences(remember);
    rig_close(&r);
}

/* The CPU takes their logarithm in doubles. */
static void decays_are_the_cpus_over_their_whole_range(void **state) {
    (void)state;
    start_delta_net(1, 16, 32);
    const takt_vectors times = r.step.times;
    for (size_t round = 0; round < 8; round++) {
        rig_fill(&r, round % 2 ? 4 : 45);
        rig_add_rows(&r, 0, 0, r.most_rows, 0);
        rig_expect_agreement(&r, remember);
        const float *decays = rig_read(&r, times.values, r.most_rows * times.stride);
        for (size_t i = 0; i < r.most_rows * times.width; i++) {
            const size_t head = i % times.width;
            const size_t at = i / times.width * times.stride + head;
            const float time = times.values[at] + weights.times[head];
            const float softplus = time < 20 ? (float)takt_log(1.0 + takt_expf(time)) : time;
            rig_expect_bits(&decays[at], &(float){takt_expf(weights.fades[head] * softplus)}, 1);
        }
    }
    rig_close(&r);
}

/* ---- The output head ---- */

PASS(do_nothing) {
    (void)s;
}

static void start_head(size_t vocabulary) {
    takt_shape shape = small_shape;
    shape.vocabulary = vocabulary;
    rig_open(&r, shape, TAKT_KV_F16, 4);
    matrices[0] = rig_matrix(&r, TAKT_FORM_Q4, vocabulary, shape.width);
    rig_start(&r, do_nothing);
    assert_int_equal(takt_vulkan.record_head(&r.step, &matrices[0], NULL), TAKT_OK);
    rig_fill(&r, 2);
}

static void expect_shortlist(const takt_shortlist *shortlist, const float *logits,
                             size_t vocabulary) {
    assert_non_null(shortlist);
    assert_int_equal(shortlist->count, takt_min(vocabulary, TAKT_SHORTLIST));
    for (size_t rank = 0; rank < shortlist->count; rank++) {
        const takt_candidate candidate = shortlist->best[rank];
        size_t better = 0;
        for (takt_token token = 0; (size_t)token < vocabulary; token++)
            better += logits[token] > candidate.logit ||
                      (logits[token] == candidate.logit && token < candidate.token);
        rig_expect_bits(&candidate.logit, &logits[candidate.token], 1);
        assert_int_equal(better, rank);
    }
}

static void a_shortlist_has_the_likeliest_tokens_in_order(void **state) {
    (void)state;
    const size_t vocabularies[] = {50, 255, 5003};
    const size_t rows[] = {3, 0, 2};
    for (size_t i = 0; i < TAKT_COUNT(vocabularies); i++) {
        start_head(vocabularies[i]);
        /* With one input, many tokens tie. */
        memset(takt_vector(r.step.normed, 2) + 1, 0, (r.step.normed.width - 1) * sizeof(float));
        rig_send(&r);
        takt_matmul_logits(&r.step, rows, TAKT_COUNT(rows), &matrices[0]);
        takt_matmul_logits(&r.reference, rows, TAKT_COUNT(rows), &matrices[0]);
        for (size_t slot = 0; slot < TAKT_COUNT(rows); slot++) {
            const float *logits = takt_logits_of(&r.reference, slot);
            rig_expect_bits(takt_logits_of(&r.step, slot), logits, vocabularies[i]);
            expect_shortlist(takt_shortlist_of(&r.step, slot), logits, vocabularies[i]);
        }
        rig_expect_bits(takt_hidden_of(&r.step, 3), takt_hidden_of(&r.reference, 3),
                        r.step.normed.width);
        rig_close(&r);
    }
}

static void there_is_no_shortlist_of_equal_or_unsound_logits(void **state) {
    (void)state;
    start_head(1000);
    memset(takt_vector(r.step.normed, 0), 0, r.step.normed.width * sizeof(float));
    takt_vector(r.step.normed, 1)[7] = NAN;
    takt_vector(r.step.normed, 2)[7] = 1e36F;
    rig_send(&r);
    takt_matmul_logits_from(&r.step, 0, 4, &matrices[0]);
    for (size_t slot = 0; slot < 3; slot++)
        assert_null(takt_shortlist_of(&r.step, slot));
    assert_non_null(takt_shortlist_of(&r.step, 3));
    rig_close(&r);
}

/* ---- Copies and rates ---- */

static void pages_and_states_are_copied_and_emptied(void **state) {
    (void)state;
    start_delta_net(1, 1, 32);
    try_rows(remember, 9, 1);
    memset(takt_kv_head(&r.step.kv, 40, 0, 0), 7, r.step.kv.page_bytes);
    assert_int_equal(
        takt_vulkan.write(&r.step, takt_kv_head(&r.step.kv, 40, 0, 0), r.step.kv.page_bytes, NULL),
        TAKT_OK);
    takt_step *const both[] = {&r.step, &r.reference};
    for (size_t i = 0; i < TAKT_COUNT(both); i++) {
        takt_kv_copy_page(both[i], 3, 40);
        takt_state_copy(both[i], r.states[2], r.states[0]);
        takt_state_copy(both[i], r.states[0], NULL);
    }
    try_rows(remember, 1, 1);

    takt_rates rates = {0};
    assert_int_equal(
        takt_vulkan.measure(&r.step, r.step.kv.pages, 9 * r.step.kv.page_bytes, &rates, NULL),
        TAKT_OK);
    assert_true(rates.read_bytes_per_second > 0 && rates.multiply_adds_per_second > 0);
    rig_close(&r);
}

static int run_all(void) {
    enum { OTHERS = 10 };
    struct CMUnitTest tests[OTHERS + TAKT_FORM_COUNT - 1] = {
        cmocka_unit_test(gated_products_may_mix_forms),
        cmocka_unit_test(norms_rope_and_gates_are_the_references),
        cmocka_unit_test(attention_is_the_references),
        cmocka_unit_test(attention_takes_the_largest_heads_and_groups),
        cmocka_unit_test(a_convolution_is_the_references),
        cmocka_unit_test(a_delta_net_is_the_references),
        cmocka_unit_test(decays_are_the_cpus_over_their_whole_range),
        cmocka_unit_test(a_shortlist_has_the_likeliest_tokens_in_order),
        cmocka_unit_test(there_is_no_shortlist_of_equal_or_unsound_logits),
        cmocka_unit_test(pages_and_states_are_copied_and_emptied),
    };
    static char names[TAKT_FORM_COUNT][32];
    size_t count = OTHERS;
    for (size_t form = 0; form < TAKT_FORM_COUNT; form++) {
        snprintf(names[form], sizeof names[form], "product of %s", takt_forms[form].name);
        /* Only values are kept as I8, and attention reads those. */
        if (form != TAKT_FORM_I8)
            tests[count++] = (struct CMUnitTest){names[form], a_product_is_the_references,
                                                 .initial_state = (void *)&takt_forms[form]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    takt_error error;
    if (takt_kernels_choose(argv[2], &rig_kernels, &error) != TAKT_OK ||
        takt_vulkan.open(argv[1], &rig_gpu, &error) != TAKT_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    rig_distrusts_device = strcmp(argv[3], "distrust") == 0;
    if (argc > 4)
        cmocka_set_test_filter(argv[4]);
    const int failures = run_all();
    takt_vulkan.close(rig_gpu);
    return failures > 0;
}
