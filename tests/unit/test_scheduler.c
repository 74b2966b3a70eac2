/* Who runs when: the step bound, priorities, deadlines and the queue, in simulated time. */
#include "../simulation.h"

/* The longest step while a long prompt arrives beside a running answer. */
static double longest_step_beside_answer(takt_model *model, size_t topic) {
    const takt_request_options answer = topic_request(0, 10, 400);
    const takt_request_options prompt = topic_request(topic, 500, 1);
    client answering = connect_client(model, &answer);
    take_steps(model, 10);
    client arriving = connect_client(model, &prompt);
    double longest_ms = 0;
    for (read_events(&answering); !arriving.has_ended; read_events(&arriving)) {
        const size_t before = answering.event_count;
        longest_ms = fmax(longest_ms, take_step(model));
        read_events(&answering);
        assert_int_equal(answering.event_count, before + 1);
    }
    takt_request_free(answering.request);
    return longest_ms;
}

static void steps_fill_their_bound_as_the_machine_changes(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(2, 0), 60);
    const double paces[] = {1, 3, 0.6};
    for (size_t i = 0; i < TAKT_COUNT(paces); i++) {
        slowness = paces[i];
        longest_step_beside_answer(model, 1 + 2 * i);
        const uint64_t late_before = stats_of(model).late_steps;
        assert_in_range(longest_step_beside_answer(model, 2 + 2 * i), 45, 60);
        assert_int_equal(stats_of(model).late_steps, late_before);
    }
    end_simulation(model);
}

static void with_no_bound_only_an_answer_slows_a_prompt(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(2, 0), 0);
    const takt_request_options alone = topic_request(1, 448, 1);
    run_client(model, &alone);
    assert_int_equal(stats_of(model).steps, 448 / 64);
    assert_in_range(longest_step_beside_answer(model, 2), 2 * 12, 4 * 12);
    end_simulation(model);
}

static void a_bound_that_is_too_short_is_counted_and_work_goes_on(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(2, 0), 1);
    longest_step_beside_answer(model, 1);
    const takt_stats stats = stats_of(model);
    assert_int_equal(stats.late_steps, stats.steps);
    end_simulation(model);
}

static void urgent_work_starts_next_step_and_paused_work_ends_unchanged(void **state) {
    (void)state;
    /* First the streams are short, and then the pages. */
    const takt_model_options shortages[] = {simulated_options(2, 2048), simulated_options(3, 512)};
    for (size_t i = 0; i < TAKT_COUNT(shortages); i++) {
        takt_model *model = begin_simulation(shortages[i], 0);
        const takt_request_options first = topic_request(0, 150, 100);
        const takt_request_options second = topic_request(1, 150, 100);
        client batch[] = {connect_client(model, &first), connect_client(model, &second)};
        take_steps(model, 40);

        takt_request_options urgent = topic_request(2, 250, 5);
        urgent.priority = 1;
        assert_true(takt_schedule_step(model));
        client overtaking = connect_client(model, &urgent);
        end_step(model);
        run_to_end(model, &overtaking);
        assert_int_equal(overtaking.result.queue_steps, 1);

        run_to_end(model, &batch[0]);
        run_to_end(model, &batch[1]);
        assert_int_equal(batch[0].result.pauses, 0);
        assert_int_equal(batch[1].result.pauses, 1);
        takt_request_options afresh = second;
        afresh.reuse_prefix = false;
        assert_int_equal(batch[1].digest, run_client(model, &afresh).digest);
        end_simulation(model);
    }
}

static void nothing_starves_and_urgent_work_keeps_moving(void **state) {
    (void)state;
    takt_model_options options = simulated_options(2, 0);
    options.ageing_ms = 1000;
    takt_model *model = begin_simulation(options, 0);
    takt_request_options urgent = topic_request(0, 8, 10);
    urgent.priority = 1000;
    const takt_request_options humble = topic_request(1, 8, 40);
    client flood[4];
    client patient[4];
    for (size_t i = 0; i < 4; i++) {
        flood[i] = connect_client(model, &urgent);
        patient[i] = connect_client(model, &humble);
    }

    for (size_t step = 0; !patient[3].has_ended; step++) {
        assert_in_range(step, 0, 600);
        take_step(model);
        for (size_t i = 0; i < 4; i++) {
            read_events(&patient[i]);
            read_events(&flood[i]);
            if (flood[i].has_ended) {
                assert_in_range(flood[i].result.queue_steps, 0, 30);
                assert_int_equal(flood[i].result.pauses, 0);
                flood[i] = connect_client(model, &urgent);
            }
        }
    }
    assert_in_range(patient[0].result.queue_ms, 1000, 1200);
    for (size_t i = 0; i < 4; i++)
        takt_request_free(flood[i].request);
    end_simulation(model);
}

static void urgent_work_waits_for_one_aged_request_and_not_for_all(void **state) {
    (void)state;
    takt_model_options options = simulated_options(1, 0);
    options.ageing_ms = 1000;
    takt_model *model = begin_simulation(options, 0);
    takt_request_options urgent = topic_request(0, 8, 100);
    urgent.priority = 1;
    const takt_request_options humble = topic_request(1, 8, 20);
    takt_request *patient[5];
    for (size_t i = 0; i < TAKT_COUNT(patient); i++)
        patient[i] = submit(model, &humble);
    run_client(model, &urgent);
    assert_int_equal(run_client(model, &urgent).result.queue_steps, 20);
    for (size_t i = 0; i < TAKT_COUNT(patient); i++)
        takt_request_free(patient[i]);
    end_simulation(model);
}

static takt_status try_request(takt_model *model, const takt_request_options *options) {
    takt_request *request = NULL;
    const takt_status status = takt_request_submit(model, options, &request, NULL);
    takt_request_free(request);
    return status;
}

/* Holds the forecast against what then happens. */
static void expect_deadlines_judged_well(takt_model *model, takt_request_options options) {
    uint32_t least_ms = 1;
    options.deadline_ms = least_ms;
    while (try_request(model, &options) == TAKT_ERR_DEADLINE)
        options.deadline_ms = ++least_ms;
    options.deadline_ms = TAKT_UNLIMITED;
    const double actual_ms = run_client(model, &options).result.prefill_ms;
    assert_in_range(least_ms, 0.75 * actual_ms, 1.25 * actual_ms);
}

static void a_first_token_that_cannot_come_in_time_is_refused(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(2, 2048), 0);
    longest_step_beside_answer(model, 1);
    expect_deadlines_judged_well(model, topic_request(2, 400, 1));
    /* Now it is cached. */
    expect_deadlines_judged_well(model, topic_request(2, 400, 1));

    const takt_request_options busy[] = {topic_request(3, 200, 100), topic_request(4, 200, 120),
                                         topic_request(5, 200, 120)};
    for (int32_t priority = 0; priority <= 1; priority++) {
        client batch[TAKT_COUNT(busy)];
        for (size_t i = 0; i < TAKT_COUNT(busy); i++)
            batch[i] = connect_client(model, &busy[i]);
        take_steps(model, 30);
        takt_request_options behind = topic_request(6 + (size_t)priority, 100, 1);
        behind.priority = priority;
        expect_deadlines_judged_well(model, behind);
        for (size_t i = 0; i < TAKT_COUNT(busy); i++)
            takt_request_free(batch[i].request);
    }
    end_simulation(model);
}

static void a_bad_spell_is_not_believed_for_ever(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(1, 0), 0);
    takt_request_options options = topic_request(0, 20, 1);
    options.reuse_prefix = false;
    slowness = 30;
    run_client(model, &options);
    slowness = 1;
    options.deadline_ms = 300;
    assert_int_equal(try_request(model, &options), TAKT_ERR_DEADLINE);
    pass_ms(10000);
    for (int i = 0; i < 3; i++)
        assert_int_equal(run_client(model, &options).result.finish, TAKT_FINISH_MAX_TOKENS);
    end_simulation(model);
}

static void a_request_that_runs_out_ends_even_in_mid_step(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(1, 0), 0);
    takt_request_options options = topic_request(0, 4, 100);
    options.deadline_ms = 100;
    client late = connect_client(model, &options);
    take_steps(model, 8);
    assert_true(takt_schedule_step(model));
    read_events(&late);
    assert_false(late.has_ended);

    pass_ms(4);
    read_events(&late);
    assert_int_equal(late.result.finish, TAKT_FINISH_DEADLINE);
    assert_int_equal(late.result.generated_tokens, 8);
    end_step(model);
    assert_int_equal(stats_of(model).used_kv_tokens, 0);
    end_simulation(model);
}

static void a_full_queue_refuses_all_but_the_urgent(void **state) {
    (void)state;
    takt_model_options model_options = simulated_options(1, 0);
    model_options.queue_requests = 2;
    takt_model *model = begin_simulation(model_options, 0);
    takt_request_options options = topic_request(0, 100, 10);
    takt_request *open[3];
    for (size_t i = 0; i < 3; i++)
        open[i] = submit(model, &options);
    assert_int_equal(try_request(model, &options), TAKT_ERR_BUSY);

    options.priority = 1;
    takt_request *urgent = submit(model, &options);
    assert_int_equal(try_request(model, &options), TAKT_ERR_BUSY);
    takt_request_free(urgent);

    /* A place is free at once, even while its request is being computed. */
    options.priority = 0;
    assert_true(takt_schedule_step(model));
    takt_request_free(open[0]);
    open[0] = submit(model, &options);
    end_step(model);
    assert_int_equal(stats_of(model).used_kv_tokens, 0);
    assert_int_equal(stats_of(model).waiting_requests, 3);
    for (size_t i = 0; i < 3; i++)
        takt_request_free(open[i]);
    end_simulation(model);
}

static void a_reader_that_stops_gives_up_its_stream_and_its_pages(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(1, 512), 0);
    const takt_request_options slow = topic_request(0, 100, 300);
    const takt_request_options other = topic_request(1, 500, 12);
    client stopped = connect_client(model, &slow);
    assert_int_equal(run_client(model, &other).result.generated_tokens, 12);
    run_to_end(model, &stopped);
    assert_int_equal(stopped.result.pauses, 1);
    assert_int_equal(stopped.digest, run_client(model, &slow).digest);
    end_simulation(model);
}

/* Of 100 steps, those that a request of this priority gets while another model has one of 0. */
static size_t steps_beside_another_model(int32_t priority, uint32_t ageing_ms) {
    takt_model_options options = simulated_options(1, 0);
    options.ageing_ms = ageing_ms;
    takt_model *busy = begin_simulation(options, 0);
    takt_runtime *runtime = busy->runtime;
    takt_runtime_stop_engine(runtime);
    takt_runtime_add_model(runtime, busy);
    takt_model *other = NULL;
    assert_int_equal(takt_model_load(runtime, tiny_model_path, &options, &other, NULL), TAKT_OK);

    takt_request_options request = topic_request(0, 10, 120);
    takt_request *usual = submit(busy, &request);
    request.priority = priority;
    takt_request *ranked = submit(other, &request);
    for (size_t i = 0; i < 100; i++)
        end_step(takt_runtime_schedule(runtime));
    const size_t steps = stats_of(other).steps;
    takt_request_free(usual);
    takt_request_free(ranked);
    takt_model_free(other);
    takt_model_free(busy);
    return steps;
}

static void models_take_turns_by_their_requests_priority(void **state) {
    (void)state;
    assert_int_equal(steps_beside_another_model(0, TAKT_UNLIMITED), 50);
    assert_int_equal(steps_beside_another_model(1, TAKT_UNLIMITED), 100);
    assert_int_equal(steps_beside_another_model(-1, TAKT_UNLIMITED), 0);
    /* 20 steps of 12 ms age it, and it then has every other one. */
    assert_in_range(steps_beside_another_model(-1, 240), 39, 41);
    assert_int_equal(steps_beside_another_model(-TAKT_MAX_PRIORITY, 240), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_fill_their_bound_as_the_machine_changes),
        cmocka_unit_test(with_no_bound_only_an_answer_slows_a_prompt),
        cmocka_unit_test(a_bound_that_is_too_short_is_counted_and_work_goes_on),
        cmocka_unit_test(urgent_work_starts_next_step_and_paused_work_ends_unchanged),
        cmocka_unit_test(nothing_starves_and_urgent_work_keeps_moving),
        cmocka_unit_test(urgent_work_waits_for_one_aged_request_and_not_for_all),
        cmocka_unit_test(a_bad_spell_is_not_believed_for_ever),
        cmocka_unit_test(a_first_token_that_cannot_come_in_time_is_refused),
        cmocka_unit_test(a_request_that_runs_out_ends_even_in_mid_step),
        cmocka_unit_test(a_full_queue_refuses_all_but_the_urgent),
        cmocka_unit_test(a_reader_that_stops_gives_up_its_stream_and_its_pages),
        cmocka_unit_test(models_take_turns_by_their_requests_priority),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
