/* The C interface, as a host program uses it. */
#include <fenv.h>

#include "../tiny_model.h"

enum { STREAMS = 5, LONGEST_PROMPT = 600 };

static void fill_prompt(char *prompt, size_t size, random_state *chance) {
    for (size_t i = 0; i < size; i++)
        prompt[i] = (char)('a' + random_below(chance, 26));
    prompt[size] = '\0';
}

static uint64_t hash_when_alone(const takt_request_options *options, takt_kv_type kv_type) {
    takt_model *model = load_tiny_model(1, 1, kv_type);
    const uint64_t hash = finish(submit(model, options)).logits_hash;
    takt_model_free(model);
    return hash;
}

/* Streams are reused, so their pages are out of order and hold what earlier requests left. */
static void a_request_has_the_same_bits_among_others(void **state) {
    (void)state;
    random_state chance = {11};
    for (takt_kv_type kv_type = TAKT_KV_F16; kv_type <= TAKT_KV_Q8; kv_type++) {
        takt_model *model = load_tiny_model(3, STREAMS, kv_type);
        for (int round = 0; round < 2; round++) {
            char prompts[STREAMS][LONGEST_PROMPT + 1];
            takt_request_options options[STREAMS];
            takt_request *requests[STREAMS];
            for (size_t i = 0; i < STREAMS; i++) {
                fill_prompt(prompts[i], 1 + random_below(&chance, LONGEST_PROMPT), &chance);
                options[i] = tiny_request(prompts[i], 1 + (uint32_t)random_below(&chance, 80));
                requests[i] = submit(model, &options[i]);
            }
            for (size_t i = 0; i < STREAMS; i++)
                assert_int_equal(finish(requests[i]).logits_hash,
                                 hash_when_alone(&options[i], kv_type));
        }
        takt_model_free(model);
    }
}

static void a_kept_prefix_changes_no_bits(void **state) {
    (void)state;
    char prompt[301];
    fill_prompt(prompt, 300, &(random_state){12});
    takt_model *model = load_tiny_model(2, 1, TAKT_KV_F16);
    const takt_request_options options = tiny_request(prompt, 20);
    assert_int_equal(finish(submit(model, &options)).cached_tokens, 0);

    prompt[100] = '!';
    const takt_result result = finish(submit(model, &options));
    /* The start token and a space come before the text. */
    assert_int_equal(result.cached_tokens, 2 + 100);
    assert_int_equal(result.logits_hash, hash_when_alone(&options, TAKT_KV_F16));
    takt_model_free(model);
}

static void the_hosts_rounding_mode_changes_no_bits(void **state) {
    (void)state;
    const takt_request_options options = tiny_request("pump", 8);
    const uint64_t expected = hash_when_alone(&options, TAKT_KV_F16);
    fesetround(FE_UPWARD);
    const uint64_t actual = hash_when_alone(&options, TAKT_KV_F16);
    const int mode_after = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(actual, expected);
    assert_int_equal(mode_after, FE_UPWARD);
}

static void an_unread_request_holds_up_no_other(void **state) {
    (void)state;
    takt_model *model = load_tiny_model(2, 2, TAKT_KV_F16);
    const takt_request_options options = tiny_request("valve", 400);
    takt_request *unread = submit(model, &options);
    const takt_result other = finish(submit(model, &options));
    assert_int_equal(other.generated_tokens, 400);
    assert_int_equal(finish(unread).logits_hash, other.logits_hash);
    takt_model_free(model);
}

static void a_cancelled_request_ends_and_says_so(void **state) {
    (void)state;
    takt_model *model = load_tiny_model(2, 1, TAKT_KV_F16);
    const takt_request_options options = tiny_request("fan", TAKT_UNLIMITED);
    takt_request *request = submit(model, &options);
    takt_request *second = NULL;
    assert_int_equal(takt_request_submit(model, &options, &second, NULL), TAKT_ERR_BUSY);

    takt_request_cancel(request);
    assert_int_equal(finish(request).finish, TAKT_FINISH_CANCELLED);
    const takt_result uncancelled = finish(submit(model, &options));
    assert_int_equal(uncancelled.finish, TAKT_FINISH_CONTEXT_FULL);
    assert_int_equal(uncancelled.prompt_tokens + uncancelled.generated_tokens, 1024);
    takt_model_free(model);
}

static void measuring_rates_disturbs_no_request(void **state) {
    (void)state;
    takt_model *model = load_tiny_model(2, 1, TAKT_KV_F16);
    const takt_request_options options = tiny_request("pump", 100);
    const takt_result alone = finish(submit(model, &options));

    takt_rates rates;
    takt_rates_init(&rates, sizeof rates);
    takt_request *request = submit(model, &options);
    const takt_status meanwhile = takt_model_measure_rates(model, &rates, NULL);
    assert_true(meanwhile == TAKT_OK || meanwhile == TAKT_ERR_BUSY);
    assert_int_equal(finish(request).logits_hash, alone.logits_hash);

    assert_int_equal(takt_model_measure_rates(model, &rates, NULL), TAKT_OK);
    assert_true(rates.read_bytes_per_second > 0 && rates.multiply_adds_per_second > 0);
    takt_model_free(model);
}

static void handles_may_be_freed_in_any_order(void **state) {
    (void)state;
    takt_model *model = load_tiny_model(2, 2, TAKT_KV_F16);
    const takt_request_options options = tiny_request("belt", 200);
    takt_request *abandoned = submit(model, &options);
    takt_request *request = submit(model, &options);
    takt_model_free(model);
    takt_request_free(abandoned);
    assert_int_equal(finish(request).generated_tokens, 200);
}

static void *run_requests(void *model) {
    const takt_request_options options = tiny_request("motor", 10);
    uint64_t *hash = calloc(1, sizeof *hash);
    for (int i = 0; i < 20 && hash; i++)
        *hash += finish(submit(model, &options)).logits_hash;
    return hash;
}

static void threads_may_share_a_model(void **state) {
    (void)state;
    takt_model *model = load_tiny_model(2, STREAMS, TAKT_KV_F16);
    takt_thread threads[STREAMS];
    for (size_t i = 0; i < STREAMS; i++)
        assert_int_equal(takt_thread_start(&threads[i], run_requests, model, NULL), TAKT_OK);
    const takt_request_options options = tiny_request("motor", 10);
    const uint64_t expected = 20 * hash_when_alone(&options, TAKT_KV_F16);
    for (size_t i = 0; i < STREAMS; i++) {
        void *hash = NULL;
        pthread_join(threads[i], &hash);
        assert_memory_equal(hash, &expected, sizeof expected);
        free(hash);
    }
    takt_model_free(model);
}

static void models_share_one_budget(void **state) {
    (void)state;
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.context_tokens = 1024;
    takt_plan plan;
    takt_plan_init(&plan, sizeof plan);
    takt_runtime *runtime = start_runtime(1, 1);
    assert_int_equal(takt_model_plan(runtime, tiny_model_path, &options, &plan, NULL),
                     TAKT_ERR_BUDGET);
    takt_runtime_free(runtime);

    runtime = start_runtime(1, plan.total_bytes);
    takt_model *first = NULL;
    takt_model *second = NULL;
    assert_int_equal(takt_model_load(runtime, tiny_model_path, &options, &first, NULL), TAKT_OK);
    assert_int_equal(takt_model_load(runtime, tiny_model_path, &options, &second, NULL),
                     TAKT_ERR_BUDGET);
    assert_null(second);
    takt_model_free(first);
    assert_int_equal(takt_model_load(runtime, tiny_model_path, &options, &second, NULL), TAKT_OK);
    takt_model_free(second);
    takt_runtime_free(runtime);
}

static void an_older_struct_gets_defaults_and_a_newer_one_is_refused(void **state) {
    (void)state;
    takt_runtime *runtime = start_runtime(1, 0);
    struct {
        takt_model_options options;
        uint64_t later_field;
    } caller;
    takt_plan plan;
    takt_plan_init(&plan, sizeof plan);

    memset(&caller, 0xFF, sizeof caller);
    takt_model_options_init(&caller.options, offsetof(takt_model_options, streams));
    caller.options.context_tokens = 128;
    assert_int_equal(caller.options.streams, UINT32_MAX);
    assert_int_equal(takt_model_plan(runtime, tiny_model_path, &caller.options, &plan, NULL),
                     TAKT_OK);
    assert_int_equal(plan.context_tokens, 128);
    assert_int_equal(plan.streams, 1);

    takt_error error;
    takt_model_options_init((takt_model_options *)&caller, sizeof caller);
    assert_int_equal(takt_model_plan(runtime, tiny_model_path, &caller.options, &plan, &error),
                     TAKT_ERR_ARGUMENT);
    assert_non_null(strstr(error.message, "later library"));
    takt_runtime_free(runtime);
}

static void expect_refusal(takt_model *model, takt_request_options options, takt_status status,
                           const char *cause) {
    takt_request *request = NULL;
    takt_error error;
    assert_int_equal(takt_request_submit(model, &options, &request, &error), status);
    assert_null(request);
    if (!strstr(error.message, cause))
        fail_msg("\"%s\" does not name \"%s\"", error.message, cause);
}

static void wrong_requests_are_refused_by_name(void **state) {
    (void)state;
    takt_model *model = load_tiny_model(1, 1, TAKT_KV_F16);
    expect_refusal(model, (takt_request_options){0}, TAKT_ERR_ARGUMENT, "_init()");
    expect_refusal(model, tiny_request(NULL, 1), TAKT_ERR_ARGUMENT, "exactly one");
    expect_refusal(model, tiny_request("\xFF", 1), TAKT_ERR_ARGUMENT, "UTF-8");

    takt_request_options options = tiny_request("x", 1);
    options.temperature = -1;
    expect_refusal(model, options, TAKT_ERR_ARGUMENT, "temperature");

    static takt_token tokens[2000] = {TINY_VOCABULARY};
    options = tiny_request(NULL, 1);
    options.tokens = tokens;
    options.token_count = 1;
    expect_refusal(model, options, TAKT_ERR_ARGUMENT, "a prompt token is 260");
    options.tokens = tokens + 1;
    options.token_count = 1999;
    expect_refusal(model, options, TAKT_ERR_CONTEXT, "1999 tokens, but the context holds 1024");

    options.token_count = 1023;
    assert_int_equal(finish(submit(model, &options)).generated_tokens, 1);
    takt_model_free(model);
}

static void a_null_argument_is_named_without_the_helper_that_found_it(void **state) {
    (void)state;
    takt_runtime *runtime = start_runtime(1, 0);
    takt_model *model = NULL;
    takt_error error;
    assert_int_equal(takt_model_load(runtime, NULL, NULL, &model, &error), TAKT_ERR_ARGUMENT);
    assert_string_equal(error.message, "`path` is NULL");
    takt_runtime_free(runtime);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_has_the_same_bits_among_others),
        cmocka_unit_test(a_kept_prefix_changes_no_bits),
        cmocka_unit_test(the_hosts_rounding_mode_changes_no_bits),
        cmocka_unit_test(an_unread_request_holds_up_no_other),
        cmocka_unit_test(a_cancelled_request_ends_and_says_so),
        cmocka_unit_test(measuring_rates_disturbs_no_request),
        cmocka_unit_test(handles_may_be_freed_in_any_order),
        cmocka_unit_test(threads_may_share_a_model),
        cmocka_unit_test(models_share_one_budget),
        cmocka_unit_test(an_older_struct_gets_defaults_and_a_newer_one_is_refused),
        cmocka_unit_test(wrong_requests_are_refused_by_name),
        cmocka_unit_test(a_null_argument_is_named_without_the_helper_that_found_it),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
