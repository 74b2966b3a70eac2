/* The prefix cache and the cache of whole replies. */
#include "../simulation.h"

static uint32_t cached_tokens(takt_model *model, size_t topic, size_t tokens, uint64_t scope) {
    takt_request_options options = topic_request(topic, tokens, 0);
    options.cache_scope = scope;
    return run_client(model, &options).result.cached_tokens;
}

static void a_prefix_is_reused_to_the_token_and_within_its_scope(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(2, 0), 0);
    assert_int_equal(cached_tokens(model, 0, 150, 1), 0);
    assert_int_equal(cached_tokens(model, 0, 200, 1), 150);
    assert_int_equal(cached_tokens(model, 0, 100, 1), 99);
    assert_int_equal(stats_of(model).cached_kv_tokens, 256);
    assert_int_equal(cached_tokens(model, 0, 200, 2), 0);
    end_simulation(model);
}

static void running_requests_share_their_pages(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(4, 512), 0);
    takt_request_options options = topic_request(0, 260, 50);
    client choices[4];
    for (options.choice = 0; options.choice < 4; options.choice++)
        choices[options.choice] = connect_client(model, &options);
    take_steps(model, 20);
    assert_int_equal(stats_of(model).running_requests, 4);
    assert_int_equal(stats_of(model).used_kv_tokens, 256 + 4 * 64);
    for (size_t i = 0; i < 4; i++)
        run_to_end(model, &choices[i]);
    assert_int_equal(choices[3].result.cached_tokens / 64, 4);
    assert_int_not_equal(choices[0].digest, choices[1].digest);
    end_simulation(model);
}

static void the_least_recently_used_goes_first_and_from_its_end(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(1, 512), 0);
    cached_tokens(model, 0, 192, 0);
    cached_tokens(model, 1, 192, 0);
    assert_int_equal(cached_tokens(model, 0, 193, 0), 192);
    cached_tokens(model, 2, 128, 0);
    assert_int_equal(cached_tokens(model, 0, 194, 0), 193);
    assert_int_equal(cached_tokens(model, 1, 192, 0), 128);
    end_simulation(model);
}

static void a_prefix_expires_after_its_last_use(void **state) {
    (void)state;
    takt_model_options options = simulated_options(1, 0);
    options.cache_ttl_ms = 1000;
    takt_model *model = begin_simulation(options, 0);
    cached_tokens(model, 0, 100, 0);
    pass_ms(900);
    assert_int_equal(cached_tokens(model, 0, 110, 0), 100);
    pass_ms(900);
    assert_int_equal(cached_tokens(model, 0, 120, 0), 110);
    pass_ms(1000);
    assert_int_equal(stats_of(model).cached_kv_tokens, 0);
    assert_int_equal(cached_tokens(model, 0, 130, 0), 0);
    end_simulation(model);
}

static void a_pinned_prompt_outlasts_everything_and_serves_every_scope(void **state) {
    (void)state;
    takt_model_options options = simulated_options(1, 0);
    options.pinned_tokens = 100;
    options.cache_ttl_ms = 1000;
    takt_model *model = begin_simulation(options, 0);
    takt_request_options pin = topic_request(0, 100, 0);
    pin.pin = true;
    cached_tokens(model, 0, 100, 0);
    cached_tokens(model, 0, 70, 9);
    run_client(model, &pin);
    assert_int_equal(cached_tokens(model, 0, 120, 9), 100);
    assert_int_equal(stats_of(model).pinned_kv_tokens, 128);

    assert_int_equal(cached_tokens(model, 1, 512, 0), 0);
    pass_ms(5000);
    assert_int_equal(cached_tokens(model, 0, 300, 7), 100);
    assert_int_equal(cached_tokens(model, 0, 300, 8), 100);

    takt_request *refused = NULL;
    pin.token_count = 1;
    assert_int_equal(takt_request_submit(model, &pin, &refused, NULL), TAKT_ERR_BUDGET);
    end_simulation(model);
}

static void an_untouched_pool_does_not_grow_for_the_cache(void **state) {
    (void)state;
    takt_model_options options = simulated_options(4, 0);
    options.touch_kv = false;
    takt_model *model = begin_simulation(options, 0);
    for (size_t topic = 0; topic < TOPICS; topic++)
        cached_tokens(model, topic, 100, 0);
    assert_int_equal(stats_of(model).cached_kv_tokens, 128);
    end_simulation(model);
}

static takt_model *begin_with_replies(void) {
    takt_model_options options = simulated_options(1, 0);
    options.reply_cache_tokens = 200;
    options.cache_ttl_ms = 60000;
    return begin_simulation(options, 0);
}

static takt_request_options repeatable(size_t topic, size_t prompt_tokens) {
    takt_request_options options = topic_request(topic, prompt_tokens, 20);
    options.top_logprobs = 0;
    options.reuse_reply = true;
    return options;
}

static bool is_reused(takt_model *model, takt_request_options options) {
    return run_client(model, &options).result.reused_reply;
}

static void a_repeated_request_takes_no_step(void **state) {
    (void)state;
    takt_model *model = begin_with_replies();
    const takt_request_options options = repeatable(0, 10);
    const client first = run_client(model, &options);
    const uint64_t steps = stats_of(model).steps;
    const client again = run_client(model, &options);
    assert_int_equal(stats_of(model).steps, steps);
    assert_true(again.result.reused_reply);
    assert_int_equal(again.digest, first.digest);
    assert_int_equal(again.result.logits_hash, first.result.logits_hash);
    assert_int_equal(again.result.finish, TAKT_FINISH_MAX_TOKENS);
    assert_int_equal(again.result.generated_tokens, 20);
    pass_ms(60000);
    assert_false(is_reused(model, options));
    end_simulation(model);
}

static void any_difference_makes_another_reply(void **state) {
    (void)state;
    takt_model *model = begin_with_replies();
    const takt_text stop = takt_text_of("never");
    const takt_logit_bias bias = {5, 1};
    takt_request_options changed[17];
    for (size_t i = 0; i < TAKT_COUNT(changed); i++)
        changed[i] = repeatable(0, 10);
    changed[0].token_count = 9;
    changed[1].cache_scope = 1;
    changed[2].seed = 43;
    changed[3].choice = 1;
    changed[4].max_tokens = 19;
    changed[5].ignore_eos = false;
    changed[6].temperature = 0.5F;
    changed[7].top_k = 5;
    changed[8].top_p = 0.5F;
    changed[9].min_p = 0.5F;
    changed[10].repetition_penalty = 2;
    changed[11].presence_penalty = 1;
    changed[12].frequency_penalty = 1;
    changed[13].logprobs = true;
    changed[14].stop = &stop;
    changed[14].stop_count = 1;
    changed[15].logit_bias = &bias;
    changed[15].logit_bias_count = 1;
    changed[16].hash_logits = false;
    is_reused(model, repeatable(0, 10));
    for (size_t i = 0; i < TAKT_COUNT(changed); i++) {
        assert_false(is_reused(model, changed[i]));
        /* It is in demand, so all those others do not push it out. */
        assert_true(is_reused(model, repeatable(0, 10)));
    }
    end_simulation(model);
}

static void replies_stay_within_their_room(void **state) {
    (void)state;
    takt_model *model = begin_with_replies();
    for (size_t topic = 0; topic < 5; topic++)
        is_reused(model, repeatable(topic, 30));
    assert_int_equal(stats_of(model).reply_cache_tokens, 200);
    for (int attempt = 0; attempt < 2; attempt++)
        assert_false(is_reused(model, repeatable(5, 181)));
    assert_true(is_reused(model, repeatable(1, 30)));
    assert_false(is_reused(model, repeatable(0, 30)));
    end_simulation(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prefix_is_reused_to_the_token_and_within_its_scope),
        cmocka_unit_test(running_requests_share_their_pages),
        cmocka_unit_test(the_least_recently_used_goes_first_and_from_its_end),
        cmocka_unit_test(a_prefix_expires_after_its_last_use),
        cmocka_unit_test(a_pinned_prompt_outlasts_everything_and_serves_every_scope),
        cmocka_unit_test(an_untouched_pool_does_not_grow_for_the_cache),
        cmocka_unit_test(a_repeated_request_takes_no_step),
        cmocka_unit_test(any_difference_makes_another_reply),
        cmocka_unit_test(replies_stay_within_their_room),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
