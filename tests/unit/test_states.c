/* Where a model with a state can go on from a cached prefix, in memory and from a file. Whatever it
 * reuses, it gives what it gives with no cache. */
#include <sys/stat.h>

#include "../simulation.h"
#include "../tiny_hybrids.h"
#include "engine/probe.h"

enum { PROMPT = 300, ANSWER = 20 };

static char prefix_path[sizeof tiny_model_path + 16];

static takt_model *begin_with(uint32_t streams, uint32_t kept_states) {
    takt_model_options options = simulated_options(streams, 2048);
    options.kept_states = kept_states;
    options.pinned_tokens = PROMPT;
    return begin_simulation(options, 0);
}

/* Returns how many tokens were cached. */
static uint32_t run_and_compare(takt_model *model, takt_request_options options) {
    const client reader = run_client(model, &options);
    takt_model *fresh = begin_with(1, 0);
    options.draft_depth = 0;
    const client alone = run_client(fresh, &options);
    end_simulation(fresh);
    assert_int_equal(reader.digest, alone.digest);
    assert_int_equal(reader.result.logits_hash, alone.result.logits_hash);
    return reader.result.cached_tokens;
}

/* The first topic's first `shared` tokens, and then another's. */
static takt_request_options branch(size_t shared, size_t topic, size_t length) {
    static takt_token tokens[TOPIC_TOKENS];
    memcpy(tokens, topic_request(0, shared, 0).tokens, shared * sizeof *tokens);
    takt_request_options options = topic_request(topic, length, ANSWER);
    memcpy(tokens + shared, options.tokens, (length - shared) * sizeof *tokens);
    options.tokens = tokens;
    return options;
}

/* Runs a request, and makes one that goes on from its answer. */
static takt_request_options next_turn(takt_model *model, takt_request_options options) {
    static takt_token tokens[TOPIC_TOKENS];
    takt_request *request = submit(model, &options);
    while (request->shared.state == TAKT_REQUEST_IN_LINE)
        take_step(model);
    memcpy(tokens, request->sequence.tokens, request->sequence.token_count * sizeof *tokens);
    options.tokens = tokens;
    options.token_count = request->sequence.token_count + 10;
    takt_request_free(request);
    return options;
}

static void a_prompt_is_reused_by_itself_and_by_a_longer_one(void) {
    takt_model *model = begin_with(1, 3);
    assert_int_equal(run_and_compare(model, topic_request(0, PROMPT, ANSWER)), 0);
    assert_int_equal(run_and_compare(model, topic_request(0, PROMPT, ANSWER)), PROMPT - 1);
    assert_int_equal(run_and_compare(model, topic_request(0, PROMPT + 90, ANSWER)), PROMPT - 1);
    end_simulation(model);
}

static void a_conversation_goes_on_even_with_no_kept_state(void) {
    takt_model *model = begin_with(1, 0);
    const takt_request_options next = next_turn(model, topic_request(0, PROMPT, ANSWER));
    assert_int_equal(run_and_compare(model, next), PROMPT + ANSWER - 1);
    assert_int_equal(run_and_compare(model, topic_request(0, PROMPT, ANSWER)), 0);
    end_simulation(model);
}

static void the_next_turn_may_differ_after_the_last_control_token(void) {
    takt_model *model = begin_with(1, 2);
    for (size_t turn = 0; turn < 2; turn++) {
        takt_request_options options = branch(PROMPT, 1 + turn, PROMPT + 5 + turn * 50);
        ((takt_token *)options.tokens)[PROMPT - 1] = 1;
        assert_int_equal(run_and_compare(model, options), turn * PROMPT);
    }
    end_simulation(model);
}

static void a_shared_instruction_is_found_by_the_second_and_reused_by_the_third(void) {
    takt_model *model = begin_with(1, 3);
    assert_int_equal(run_and_compare(model, branch(150, 1, PROMPT)), 0);
    assert_int_equal(run_and_compare(model, branch(150, 2, PROMPT)), 0);
    for (size_t topic = 3; topic < 8; topic++)
        assert_int_equal(run_and_compare(model, branch(150, topic, PROMPT)), 150);
    end_simulation(model);
}

static void an_instruction_outlasts_the_conversations_that_use_it(void) {
    takt_model *model = begin_with(1, 3);
    const takt_request_options instruction = topic_request(0, 150, 0);
    run_client(model, &instruction);
    for (size_t topic = 1; topic < 4; topic++) {
        takt_request_options options = branch(150, topic, 200);
        assert_int_equal(run_and_compare(model, options), 149);
        for (size_t turn = 0; turn < 4; turn++)
            options = next_turn(model, options);
    }
    end_simulation(model);
}

static void pin(takt_model *model, takt_request_options options) {
    options.max_tokens = 0;
    options.pin = true;
    run_client(model, &options);
}

static void a_scope_finds_only_its_own_states_and_the_pinned(void) {
    takt_model *model = begin_with(1, 3);
    pin(model, topic_request(0, 150, 0));
    for (size_t topic = 8; topic < 14; topic++)
        run_and_compare(model, topic_request(topic, 100, ANSWER));

    takt_request_options options = branch(150, 1, PROMPT);
    for (options.cache_scope = 1; options.cache_scope < 3; options.cache_scope++)
        assert_int_equal(run_and_compare(model, options), 149);
    end_simulation(model);
}

static void pinned_states_outlast_each_other_and_every_pause(void) {
    takt_model *model = begin_with(1, 2);
    const takt_request_options idle = topic_request(9, 50, 200);
    client paused = connect_client(model, &idle);
    take_steps(model, 5);
    for (size_t topic = 1; topic < 3; topic++) {
        takt_request_options options = branch(60, topic, 120);
        options.priority = 1;
        pin(model, options);
    }
    take_steps(model, 5);
    takt_request_options options = topic_request(8, 50, ANSWER);
    options.priority = 1;
    run_and_compare(model, options);
    run_to_end(model, &paused);
    for (size_t topic = 1; topic < 3; topic++)
        assert_int_equal(run_and_compare(model, branch(60, topic, 200)), 119);

    options = topic_request(7, 10, 0);
    options.pin = true;
    takt_request *request = NULL;
    assert_int_equal(takt_request_submit(model, &options, &request, NULL), TAKT_ERR_BUDGET);
    end_simulation(model);
}

/* Schedules the step in which the pin copies its state, and leaves that to be run. */
static client begin_last_step_of_pin(takt_model *model, size_t topic) {
    takt_request_options options = topic_request(topic, 120, 0);
    options.pin = true;
    options.deadline_ms = 60000;
    const client reader = connect_client(model, &options);
    while (takt_schedule_step(model) && !takt_step_reaches_end(reader.request))
        end_step(model);
    return reader;
}

static void a_pin_that_ends_in_its_last_step_pins_and_unpins_nothing(void) {
    takt_model *model = begin_with(1, 2);
    pin(model, topic_request(0, 120, 0));
    for (size_t topic = 0; topic < 3; topic++) {
        client reader = begin_last_step_of_pin(model, topic);
        const bool is_late = topic == 2;
        if (is_late)
            pass_ms(60000);
        else
            takt_request_cancel(reader.request);
        end_step(model);
        read_events(&reader);
        assert_int_equal(reader.result.finish,
                         is_late ? TAKT_FINISH_DEADLINE : TAKT_FINISH_CANCELLED);
        assert_int_equal(stats_of(model).pinned_kv_tokens, 128);
        assert_int_equal(takt_states_pinned_count(&model->states), 1);
    }
    pin(model, topic_request(3, 120, 0));
    assert_int_equal(takt_states_pinned_count(&model->states), 2);
    end_simulation(model);
}

static void a_pin_in_its_last_step_leaves_room_for_the_next(void) {
    takt_model *model = begin_with(1, 2);
    client first = begin_last_step_of_pin(model, 0);
    takt_request_options options = topic_request(1, 120, 0);
    options.pin = true;
    client second = connect_client(model, &options);
    end_step(model);
    run_to_end(model, &first);
    run_to_end(model, &second);
    assert_int_equal(takt_states_pinned_count(&model->states), 2);
    end_simulation(model);
}

static void a_state_expires_with_its_pages(void) {
    takt_model_options options = simulated_options(1, 0);
    options.cache_ttl_ms = 60000;
    takt_model *model = begin_simulation(options, 0);
    run_and_compare(model, topic_request(0, PROMPT, ANSWER));
    pass_ms(60000);
    stats_of(model);
    for (size_t i = 0; i < model->states.count; i++)
        assert_int_equal(model->states.states[i].name.token_count, 0);
    end_simulation(model);
}

/* ---- The file ---- */

static void save(takt_model *model, uint64_t most_bytes) {
    assert_int_equal(takt_model_save_prefixes(model, prefix_path, most_bytes, NULL), TAKT_OK);
}

static takt_model *restart(takt_model *model) {
    end_simulation(model);
    model = begin_with(1, 3);
    assert_int_equal(takt_model_restore_prefixes(model, prefix_path, NULL, NULL), TAKT_OK);
    return model;
}

static void a_saved_prefix_is_extended_after_a_restart(void) {
    takt_model *model = begin_with(1, 3);
    run_and_compare(model, topic_request(0, PROMPT, ANSWER));
    save(model, UINT64_MAX);
    const uint64_t saved_bytes = stats_of(model).saved_prefix_bytes;
    save(model, UINT64_MAX);
    assert_int_equal(stats_of(model).saved_prefix_bytes, saved_bytes);

    model = restart(model);
    assert_int_equal(run_and_compare(model, topic_request(0, PROMPT + 90, ANSWER)), PROMPT - 1);
    end_simulation(model);
}

static void a_state_is_saved_with_the_drafts_that_it_has_yet_to_take_in(void) {
    takt_model *model = begin_with(1, 3);
    takt_request_options options = topic_request(0, PROMPT, 6);
    options.format = TAKT_FORMAT_REGEX;
    options.format_source = takt_text_of("bearings");
    options.ignore_eos = false;
    options.draft_depth = 7;
    options = next_turn(model, options);
    assert_int_equal(stats_of(model).accepted_tokens, 5);
    save(model, UINT64_MAX);
    model = restart(model);
    assert_int_equal(run_and_compare(model, options), PROMPT + 5);
    end_simulation(model);
}

static void flip_byte(long offset) {
    FILE *file = fopen(prefix_path, "r+b");
    if (!file)
        abort();
    fseek(file, offset, SEEK_SET);
    const int byte = fgetc(file);
    fseek(file, offset, SEEK_SET);
    fputc(byte ^ 0x40, file);
    fclose(file);
}

static void a_damaged_or_small_file_costs_only_time(void) {
    takt_model *model = begin_with(1, 3);
    run_and_compare(model, topic_request(0, PROMPT, ANSWER));
    save(model, UINT64_MAX);
    struct stat whole;
    assert_int_equal(stat(prefix_path, &whole), 0);

    size_t misses = 0;
    for (long ninth = 1; ninth < 9; ninth++) {
        flip_byte(whole.st_size * ninth / 9);
        model = restart(model);
        misses += run_and_compare(model, topic_request(0, PROMPT, ANSWER)) == 0;
        save(model, UINT64_MAX);
    }
    assert_in_range(misses, 1, 7);

    save(model, (uint64_t)whole.st_size / 2);
    struct stat half;
    assert_int_equal(stat(prefix_path, &half), 0);
    assert_in_range(half.st_size, 1, whole.st_size / 2);
    model = restart(model);
    run_and_compare(model, topic_request(0, PROMPT, ANSWER));
    end_simulation(model);
}

static void the_self_check_passes_after_other_work(void) {
    takt_model *model = load_tiny_model(2, 1, TAKT_KV_F16);
    const takt_request_options options = topic_request(0, 100, ANSWER);
    finish(submit(model, &options));
    takt_error error;
    if (takt_model_check(model, NULL, &error) != TAKT_OK)
        fail_msg("%s", error.message);
    takt_model_free(model);
}

/* As while another thread restores the prefix file into the model's only state. */
static void the_first_self_check_is_refused_if_no_state_is_free(void) {
    takt_model *model = begin_with(1, 0);
    takt_state *only = takt_states_cheapest(&model->states);
    takt_state_hold(only);
    takt_known_answer answer;
    assert_int_equal(takt_probe_reference(model, &answer, NULL), TAKT_ERR_BUSY);
    assert_int_equal(stats_of(model).used_kv_tokens, 0);

    takt_state_free(only);
    assert_int_equal(takt_probe_reference(model, &answer, NULL), TAKT_OK);
    end_simulation(model);
}

typedef struct scenario {
    void (*run)(void);
} scenario;

static void on_every_hybrid(void **state) {
#if defined(__SANITIZE_THREAD__)
    /* One thread does nearly all, so this would take minutes to find nothing. */
    skip();
#endif
    const scenario *test = *state;
    snprintf(prefix_path, sizeof prefix_path, "%s.prefixes", tiny_model_path);
    for (tiny_hybrid kind = 0; kind < TINY_HYBRIDS; kind++) {
        become_tiny_hybrid(kind);
        test->run();
        unlink(prefix_path);
    }
}

#define ON_EVERY_HYBRID(test)                                                                      \
    {                                                                                              \
        #test, on_every_hybrid, .initial_state = &(scenario) {                                     \
            test                                                                                   \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_HYBRID(a_prompt_is_reused_by_itself_and_by_a_longer_one),
        ON_EVERY_HYBRID(a_conversation_goes_on_even_with_no_kept_state),
        ON_EVERY_HYBRID(the_next_turn_may_differ_after_the_last_control_token),
        ON_EVERY_HYBRID(a_shared_instruction_is_found_by_the_second_and_reused_by_the_third),
        ON_EVERY_HYBRID(an_instruction_outlasts_the_conversations_that_use_it),
        ON_EVERY_HYBRID(a_scope_finds_only_its_own_states_and_the_pinned),
        ON_EVERY_HYBRID(pinned_states_outlast_each_other_and_every_pause),
        ON_EVERY_HYBRID(a_pin_that_ends_in_its_last_step_pins_and_unpins_nothing),
        ON_EVERY_HYBRID(a_pin_in_its_last_step_leaves_room_for_the_next),
        ON_EVERY_HYBRID(a_state_expires_with_its_pages),
        ON_EVERY_HYBRID(a_saved_prefix_is_extended_after_a_restart),
        ON_EVERY_HYBRID(a_state_is_saved_with_the_drafts_that_it_has_yet_to_take_in),
        ON_EVERY_HYBRID(a_damaged_or_small_file_costs_only_time),
        ON_EVERY_HYBRID(the_self_check_passes_after_other_work),
        ON_EVERY_HYBRID(the_first_self_check_is_refused_if_no_state_is_free),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
