/* Drafts change how many steps an answer takes, and nothing else. */
#include "../simulation.h"

static takt_model *begin_drafting(uint32_t streams, const char *draft_model) {
    takt_model_options options = simulated_options(streams, 0);
    options.draft_depth = 15;
    options.draft_model = draft_model;
    return begin_simulation(options, 0);
}

static client run_at_depth(takt_model *model, takt_request_options options, uint32_t depth) {
    options.draft_depth = depth;
    return run_client(model, &options);
}

/* Returns the result at depth 15. The earlier runs have taught the drafters the whole answer. */
static takt_result expect_same_at_every_depth(takt_model *model, takt_request_options options) {
    const client plain = run_at_depth(model, options, 0);
    assert_int_equal(plain.result.drafted_tokens, 0);
    const uint32_t depths[] = {1, 3, TAKT_DRAFT_AUTO, 15};
    client drafted = {0};
    for (size_t i = 0; i < TAKT_COUNT(depths); i++) {
        drafted = run_at_depth(model, options, depths[i]);
        assert_int_equal(drafted.digest, plain.digest);
        assert_int_equal(drafted.result.logits_hash, plain.result.logits_hash);
        assert_int_equal(drafted.result.finish, plain.result.finish);
    }
    return drafted.result;
}

static void an_answer_is_the_same_at_every_depth_and_temperature(void **state) {
    (void)state;
    const float temperatures[] = {0, 0.7F, 2};
    for (size_t i = 0; i < TAKT_COUNT(temperatures); i++) {
        takt_model *model = begin_drafting(1, NULL);
        takt_request_options options = topic_request(i, 50, 256);
        options.temperature = temperatures[i];
        options.repetition_penalty = 1.2F;
        options.presence_penalty = 0.3F;
        options.frequency_penalty = 0.1F;
        assert_true(expect_same_at_every_depth(model, options).accepted_tokens > 200);
        end_simulation(model);
    }
}

static void every_kind_of_end_may_land_inside_a_draft(void **state) {
    (void)state;
    takt_model *model = begin_drafting(1, tiny_model_path);
    for (uint32_t max_tokens = 1; max_tokens < 20; max_tokens++)
        expect_same_at_every_depth(model, topic_request(0, 10, max_tokens));
    takt_result result = expect_same_at_every_depth(model, topic_request(1, 490, 100));
    assert_int_equal(result.finish, TAKT_FINISH_CONTEXT_FULL);

    const takt_logit_bias letters[] = {{3 + 'a', 100}, {3 + 'b', 100}, {2, 96}};
    const takt_text stop = takt_text_of("abba");
    takt_request_options options = topic_request(2, 10, 400);
    options.temperature = 2;
    options.logit_bias = letters;
    options.logit_bias_count = 3;
    options.ignore_eos = false;
    result = expect_same_at_every_depth(model, options);
    assert_int_equal(result.finish, TAKT_FINISH_END_OF_TURN);
    assert_true(result.accepted_tokens > 0);

    options.logit_bias_count = 2;
    options.stop = &stop;
    options.stop_count = 1;
    result = expect_same_at_every_depth(model, options);
    assert_int_equal(result.finish, TAKT_FINISH_STOP_STRING);
    assert_true(result.drafted_tokens > result.accepted_tokens);
    end_simulation(model);
}

/* So its noise is the request's, and its pages follow every share, copy and eviction. */
static void a_model_that_drafts_for_itself_is_never_wrong(void **state) {
    (void)state;
    takt_model_options model_options = simulated_options(2, 512);
    model_options.draft_model = tiny_model_path;
    model_options.phrase_bytes = 0;
    takt_model *model = begin_simulation(model_options, 0);
    random_state chance = {5};
    for (int round = 0; round < 12; round++) {
        takt_request_options options =
            topic_request(random_below(&chance, 2), 1 + random_below(&chance, 400), 40);
        options.seed = random_bits(&chance);
        assert_true(run_at_depth(model, options, 7).result.accepted_tokens > 25);
    }
    const takt_tally *record = &model->drafting.model_tally;
    assert_true(record->guesses > 100 && record->hits == record->guesses);
    end_simulation(model);
}

static void all_streams_are_checked_in_one_step(void **state) {
    (void)state;
    takt_model *model = begin_drafting(8, NULL);
    takt_request_options options = topic_request(0, 4, 100);
    options.draft_depth = 15;
    run_client(model, &options);
    client streams[8];
    for (size_t i = 0; i < 8; i++)
        streams[i] = connect_client(model, &options);
    take_step(model);
    const uint64_t before = stats_of(model).generated_tokens;
    take_step(model);
    assert_int_equal(stats_of(model).generated_tokens - before, 8 * 16);
    for (size_t i = 0; i < 8; i++)
        takt_request_free(streams[i].request);
    end_simulation(model);
}

static void earlier_replies_serve_only_their_scope_and_only_for_a_time(void **state) {
    (void)state;
    takt_model_options model_options = simulated_options(1, 0);
    model_options.cache_ttl_ms = 60000;
    takt_model *model = begin_simulation(model_options, 0);
    takt_request_options options = topic_request(0, 10, 100);
    options.temperature = 5;
    assert_in_range(run_at_depth(model, options, 15).result.accepted_tokens, 0, 5);
    assert_in_range(run_at_depth(model, options, 15).result.accepted_tokens, 80, 99);
    options.cache_scope = 1;
    assert_in_range(run_at_depth(model, options, 15).result.accepted_tokens, 0, 5);
    pass_ms(60000);
    assert_in_range(run_at_depth(model, options, 15).result.accepted_tokens, 0, 5);
    end_simulation(model);
}

static double answer_ms(takt_model *model, takt_request_options options, uint32_t depth) {
    return run_at_depth(model, options, depth).result.decode_ms;
}

static void automatic_depth_backs_off_and_comes_back(void **state) {
    (void)state;
    takt_model *model = begin_drafting(1, NULL);
    takt_request_options noise = topic_request(0, 200, 300);
    noise.temperature = 5;
    const double plain_ms = answer_ms(model, noise, 0);
    noise.seed = 1;
    answer_ms(model, noise, TAKT_DRAFT_AUTO);
    noise.seed = 2;
    const takt_result unguessable = run_at_depth(model, noise, TAKT_DRAFT_AUTO).result;
    assert_in_range(unguessable.drafted_tokens, 0, 60);
    assert_true(unguessable.decode_ms < 1.01 * plain_ms);

    const takt_logit_bias always = {3 + 'a', 1000};
    noise.logit_bias = &always;
    noise.logit_bias_count = 1;
    assert_true(answer_ms(model, noise, TAKT_DRAFT_AUTO) < plain_ms / 3);
    end_simulation(model);
}

static void drafts_keep_to_the_step_bound(void **state) {
    (void)state;
    takt_model *model = begin_drafting(1, NULL);
    takt_request_options options = topic_request(0, 200, 200);
    run_at_depth(model, options, 15);
    model->runtime->step_ns = 25 * TAKT_NS_PER_MS;
    assert_true(run_at_depth(model, options, 15).result.accepted_tokens > 100);
    assert_int_equal(stats_of(model).late_steps, 0);
    end_simulation(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_is_the_same_at_every_depth_and_temperature),
        cmocka_unit_test(every_kind_of_end_may_land_inside_a_draft),
        cmocka_unit_test(a_model_that_drafts_for_itself_is_never_wrong),
        cmocka_unit_test(all_streams_are_checked_in_one_step),
        cmocka_unit_test(earlier_replies_serve_only_their_scope_and_only_for_a_time),
        cmocka_unit_test(automatic_depth_backs_off_and_comes_back),
        cmocka_unit_test(drafts_keep_to_the_step_bound),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
