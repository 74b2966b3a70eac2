/* Formats, through the C interface. The grammars themselves have tests of their own. */
#include "../simulation.h"

static takt_request_options formatted(takt_format format, const char *source) {
    takt_request_options options = topic_request(0, 10, 200);
    options.ignore_eos = false;
    options.hash_logits = false;
    options.format = format;
    options.format_source = takt_text_of(source);
    return options;
}

static void an_answer_ends_with_its_format_and_logprobs_follow_the_mask(void **state) {
    (void)state;
    takt_model *model = load_tiny_model(2, 1, TAKT_KV_F16);
    takt_request_options options = formatted(TAKT_FORMAT_CHOICES, "[\" on\", \" off\"]");
    options.top_logprobs = 5;
    takt_request *request = submit(model, &options);
    char text[16] = "";
    const takt_event *event = NULL;
    for (size_t i = 0; !takt_request_next(request, TAKT_UNLIMITED, &event, NULL); i++) {
        if (event->result)
            break;
        double total = 0;
        for (size_t j = 0; j < event->top_count; j++)
            total += exp((double)event->top[j].logprob);
        assert_float_equal(total, 1, 1e-5);
        /* A space has two tokens, and "o" is followed by one of two letters. */
        assert_int_equal(event->top_count, i == 0 || i == 2 ? 2 : 1);
        strncat(text, event->text.bytes, sizeof text - 1 - strlen(text));
    }
    assert_true(strcmp(text, " on") == 0 || strcmp(text, " off") == 0);
    const takt_result result = finish(request);
    assert_int_equal(result.finish, TAKT_FINISH_END_OF_TURN);
    assert_int_equal(result.generated_tokens, strlen(text));
    takt_model_free(model);
}

/* A hash of the logits needs all of them, and so turns the shortcut off. */
static void a_part_of_the_head_gives_the_bits_of_the_whole(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(1, 0), 0);
    takt_request_options options = formatted(TAKT_FORMAT_REGEX, "[0-9]{40}");
    const client partial = run_client(model, &options);
    assert_int_equal(model->work.logit_rows, 0);
    options.hash_logits = true;
    assert_int_equal(run_client(model, &options).digest, partial.digest);
    assert_int_equal(model->work.logit_rows, 1);
    end_simulation(model);
}

static void forced_text_goes_through_as_a_draft(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(1, 0), 0);
    takt_request_options options = formatted(TAKT_FORMAT_REGEX, "the_bearing_of_pump_[1-9]_is_hot");
    options.draft_depth = TAKT_DRAFT_AUTO;
    const client drafted = run_client(model, &options);
    assert_int_equal(drafted.result.generated_tokens, 28);
    assert_in_range(stats_of(model).steps, 2, 8);
    options.draft_depth = 0;
    assert_int_equal(run_client(model, &options).digest, drafted.digest);
    end_simulation(model);
}

static takt_status try_format(takt_model *model, takt_request_options options,
                              takt_request **request) {
    return takt_request_submit(model, &options, request, NULL);
}

static void formats_stay_within_their_room(void **state) {
    (void)state;
    enum { MOST_OPEN = 64 };
    takt_model_options options = simulated_options(1, 0);
    options.queue_requests = MOST_OPEN;
    options.format_bytes = 2 * TAKT_MIB;
    takt_model *model = begin_simulation(options, 0);
    for (size_t round = 0; round < 3; round++) {
        takt_request *open[MOST_OPEN] = {0};
        takt_status status = TAKT_OK;
        size_t count = 0;
        for (; status == TAKT_OK && count < MOST_OPEN; count++) {
            char source[32];
            snprintf(source, sizeof source, "%zu-%zu", round, count);
            status = try_format(model, formatted(TAKT_FORMAT_REGEX, source), &open[count]);
        }
        assert_int_equal(status, TAKT_ERR_BUSY);
        assert_true(count > 4);
        for (size_t i = 0; i < count; i++)
            takt_request_free(open[i]);
    }
    end_simulation(model);
}

static void unplanned_formats_give_their_memory_back(void **state) {
    (void)state;
    takt_runtime *runtime = start_runtime(1, 0);
    const size_t free_bytes = takt_budget_free(&runtime->budget);
    takt_model *model = NULL;
    assert_int_equal(takt_model_load(runtime, tiny_model_path, NULL, &model, NULL), TAKT_OK);
    const takt_request_options options = formatted(TAKT_FORMAT_JSON_SCHEMA, "{\"enum\": [1, 2]}");
    assert_int_equal(finish(submit(model, &options)).generated_tokens, 1);
    takt_model_free(model);
    assert_int_equal(takt_budget_free(&runtime->budget), free_bytes);
    takt_runtime_free(runtime);
}

static void options_that_contradict_a_format_are_errors(void **state) {
    (void)state;
    takt_model *model = load_tiny_model(1, 1, TAKT_KV_F16);
    takt_request *request = NULL;
    assert_int_equal(try_format(model, formatted(TAKT_FORMAT_TEXT, "a"), &request),
                     TAKT_ERR_ARGUMENT);
    assert_int_equal(try_format(model, formatted(TAKT_FORMAT_REGEX, "("), &request),
                     TAKT_ERR_ARGUMENT);
    takt_request_options options = formatted(TAKT_FORMAT_REGEX, "a");
    options.ignore_eos = true;
    assert_int_equal(try_format(model, options, &request), TAKT_ERR_ARGUMENT);

    const takt_logit_bias ban = {3 + 'a', -INFINITY};
    options.ignore_eos = false;
    options.logit_bias = &ban;
    options.logit_bias_count = 1;
    request = submit(model, &options);
    const takt_event *event = NULL;
    takt_error error;
    assert_int_equal(takt_request_next(request, TAKT_UNLIMITED, &event, &error), TAKT_ERR_ARGUMENT);
    assert_non_null(strstr(error.message, "ban every token"));
    takt_request_free(request);
    takt_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_ends_with_its_format_and_logprobs_follow_the_mask),
        cmocka_unit_test(a_part_of_the_head_gives_the_bits_of_the_whole),
        cmocka_unit_test(forced_text_goes_through_as_a_draft),
        cmocka_unit_test(formats_stay_within_their_room),
        cmocka_unit_test(unplanned_formats_give_their_memory_back),
        cmocka_unit_test(options_that_contradict_a_format_are_errors),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
