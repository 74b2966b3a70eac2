/* Pictures in the scheduler, on a clock that moves only with the work that is done. */
#include "../remove_tree.h"
#include "../simulation.h"
#include "../tiny_tower.h"
#include "model/architectures.h"

enum { STEP_MS = 30, SLICE_MS = 3 };

static char folder[] = "/tmp/takt-tower-XXXXXX";
static takt_runtime *runtime;
static takt_model *seeing;
static takt_picture *red;
static takt_picture *blue;

static uint64_t read_clock_after_slices(void) {
    static size_t stage;
    static size_t rows;
    const takt_tower *tower = &seeing->encoding.tower;
    if ((tower->stage != stage || tower->done_rows != rows) && tower->stage + tower->done_rows > 0)
        pass_ms(SLICE_MS);
    stage = tower->stage;
    rows = tower->done_rows;
    return simulated_ns;
}

static void forward_in_time(takt_step *step, const takt_weights *weights) {
    const double attention_ms = 0.01 * (double)step->row_count;
    pass_ms(fmax(10, 2 * (double)step->row_count) + attention_ms);
    takt_llama_forward(step, weights);
    step->attention_ns = (uint64_t)(attention_ms * 1e6);
}

static takt_model *load(const char *path, takt_architecture *timed) {
    takt_model_options options = simulated_options(3, 0);
    options.media_bytes = 4 * TAKT_MIB;
    takt_model *model = load_or_fail(runtime, path, &options);
    *timed = *model->config.architecture;
    timed->forward = forward_in_time;
    model->config.architecture = timed;
    return model;
}

static takt_status load_picture(const char *png, takt_picture **picture) {
    const takt_text file = {png, sizeof red_png - 1};
    return takt_picture_load(seeing, file, TAKT_DETAIL_HIGH, picture, NULL);
}

/* The engine thread is stopped, and the test takes its steps. */
static int begin(void **state) {
    (void)state;
    static takt_architecture timed;
    runtime = start_runtime(1, 0);
    takt_runtime_stop_engine(runtime);

    seeing = load(folder, &timed);
    runtime->now_ns = read_clock_after_slices;
    runtime->step_ns = STEP_MS * TAKT_NS_PER_MS;
    return (int)(load_picture(red_png, &red) | load_picture(blue_png, &blue));
}

static int end(void **state) {
    (void)state;
    takt_picture_free(red);
    takt_picture_free(blue);
    const size_t left_bytes = seeing->media_budget.used_bytes;
    takt_model_free(seeing);
    takt_runtime_free(runtime);
    return left_bytes > 0 ? -1 : 0;
}

static void finish_step(takt_model *model) {
    takt_prepare_step(model);
    takt_run_step(model);
    takt_publish_step(model);
}

static void take_turn(void) {
    takt_model *model = takt_runtime_schedule(runtime);
    assert_non_null(model);
    finish_step(model);
}

static client finish_client(client reader) {
    for (read_events(&reader); !reader.has_ended; read_events(&reader))
        take_turn();
    return reader;
}

static takt_request_options asking_about(takt_picture *const *pictures, size_t count) {
    static const takt_message question = {"user", {"What is it?", 11}};
    static takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = &question;
    chat.message_count = 1;
    takt_request_options options = tiny_request(NULL, 8);
    options.chat = &chat;
    options.pictures = pictures;
    options.picture_count = count;
    options.repetition_penalty = 1.1F;
    return options;
}

static takt_result ask(takt_request_options options) {
    return finish_client(connect_client(seeing, &options)).result;
}

static void the_cache_tells_pictures_apart(void **state) {
    (void)state;
    assert_int_equal(takt_picture_get_info(red)->tiles, TOWER_TILES);
    const takt_result first = ask(asking_about(&red, 1));
    const takt_result other = ask(asking_about(&blue, 1));
    assert_int_equal(other.prompt_tokens, first.prompt_tokens);
    assert_in_range(other.cached_tokens, 0, strlen("_<row_1_col_1>"));
    assert_int_not_equal(other.logits_hash, first.logits_hash);

    takt_picture *same = NULL;
    assert_int_equal(load_picture(red_png, &same), TAKT_OK);
    const takt_result again = ask(asking_about(&same, 1));
    takt_picture_free(same);
    assert_int_equal(again.cached_tokens, first.prompt_tokens - 1);
    assert_int_equal(again.logits_hash, first.logits_hash);
}

/* Returns the longest gap of an answer from `model`, while pictures are encoded. */
static double longest_gap_ms(takt_model *model) {
    takt_request_options options = tiny_request("The line stopped because the guard was open", 20);
    options.draft_depth = 0;
    /* A model's first steps teach it its pace. */
    ask(options);
    options.max_tokens = 400;
    client answer = connect_client(model, &options);
    for (; answer.event_count < 20; read_events(&answer))
        take_turn();

    takt_picture *const both[] = {red, blue};
    options = asking_about(both, 2);
    client question = connect_client(seeing, &options);
    uint64_t last_ns = simulated_ns;
    uint64_t longest_ns = 0;
    size_t encoding_steps = 0;
    for (; !question.has_ended; read_events(&question)) {
        const size_t count = answer.event_count;
        take_turn();
        read_events(&answer);
        encoding_steps += seeing->encoding.was_at_work;
        if (answer.event_count == count)
            continue;
        longest_ns = takt_max(longest_ns, simulated_ns - last_ns);
        last_ns = simulated_ns;
    }
    assert_false(answer.has_ended);
    takt_request_free(answer.request);
    assert_in_range(encoding_steps, 2 * TOWER_TILES * 2, SIZE_MAX);
    return takt_milliseconds(longest_ns);
}

static void a_tower_keeps_the_bound_of_its_own_models_answers(void **state) {
    (void)state;
    assert_in_range(longest_gap_ms(seeing), STEP_MS / 2, STEP_MS);
}

static void a_tower_keeps_the_bound_of_another_models_answers(void **state) {
    (void)state;
    static takt_architecture timed;
    takt_model *other = load(tiny_model_path, &timed);
    assert_in_range(longest_gap_ms(other), STEP_MS / 2, STEP_MS);
    takt_model_free(other);
}

static void no_interruption_changes_a_bit(void **state) {
    (void)state;
    takt_request_options slow = asking_about(&red, 1);
    takt_request_options urgent = asking_about(&blue, 1);
    slow.reuse_prefix = urgent.reuse_prefix = false;
    urgent.priority = 1;
    const uint64_t slow_hash = ask(slow).logits_hash;
    const uint64_t urgent_hash = ask(urgent).logits_hash;

    for (size_t turns = 1; turns < 14; turns++) {
        slow.cache_scope = urgent.cache_scope = turns;
        const client first = connect_client(seeing, &slow);
        for (size_t i = 0; i < turns; i++)
            take_turn();
        assert_int_equal(ask(urgent).logits_hash, urgent_hash);
        assert_int_equal(finish_client(first).result.logits_hash, slow_hash);
    }
}

static void a_request_and_its_picture_can_be_freed_while_it_is_encoded(void **state) {
    (void)state;
    const size_t used_bytes = seeing->media_budget.used_bytes;
    takt_picture *own = NULL;
    assert_int_equal(load_picture(red_png, &own), TAKT_OK);
    const takt_request_options options = asking_about(&own, 1);
    takt_request *request = submit(seeing, &options);
    takt_picture_free(own);
    while (takt_runtime_schedule(runtime) && !seeing->encoding.request)
        finish_step(seeing);
    takt_request_free(request);
    assert_true(seeing->media_budget.used_bytes > used_bytes);
    finish_step(seeing);
    assert_int_equal(seeing->media_budget.used_bytes, used_bytes);
    assert_int_equal(stats_of(seeing).used_kv_tokens, 0);
}

static void a_deadline_counts_the_tower(void **state) {
    (void)state;
    const double first_token_ms = ask(asking_about(&red, 1)).prefill_ms;
    const size_t used_bytes = seeing->media_budget.used_bytes;
    takt_request_options options = asking_about(&blue, 1);
    options.deadline_ms = (uint32_t)(0.6 * first_token_ms);
    takt_request *request = NULL;
    assert_int_equal(takt_request_submit(seeing, &options, &request, NULL), TAKT_ERR_DEADLINE);
    assert_int_equal(seeing->media_budget.used_bytes, used_bytes);
    options.deadline_ms = (uint32_t)(1.5 * first_token_ms);
    assert_int_equal(ask(options).finish, TAKT_FINISH_MAX_TOKENS);
}

static void pictures_stay_within_their_room(void **state) {
    (void)state;
    takt_picture *held[64] = {0};
    size_t count = 0;
    takt_status status = TAKT_OK;
    while (count < TAKT_COUNT(held) && status == TAKT_OK)
        status = load_picture(red_png, &held[count++]);
    assert_int_equal(status, TAKT_ERR_BUSY);
    takt_picture_free(held[0]);
    assert_int_equal(load_picture(red_png, &held[0]), TAKT_OK);
    for (size_t i = 0; i < count; i++)
        takt_picture_free(held[i]);
}

static void a_prompt_needs_a_place_for_each_picture(void **state) {
    (void)state;
    takt_request_options options = tiny_request("<image> and <image>", 1);
    options.pictures = &red;
    options.picture_count = 1;
    takt_request *request = NULL;
    takt_error error;
    takt_request_submit(seeing, &options, &request, &error);
    assert_string_equal(error.message,
                        "the prompt has places for 0 pictures, but the request has 1");
    options.prompt_flags = TAKT_TOKENIZE_CONTROL_TOKENS;
    takt_request_submit(seeing, &options, &request, &error);
    assert_string_equal(error.message,
                        "the prompt has places for 2 pictures, but the request has 1");

    takt_picture *many[TAKT_MAX_PICTURES + 1];
    for (size_t i = 0; i < TAKT_COUNT(many); i++)
        many[i] = red;
    options = asking_about(many, TAKT_MAX_PICTURES);
    assert_int_equal(takt_request_submit(seeing, &options, &request, NULL), TAKT_ERR_CONTEXT);
    options.picture_count++;
    assert_int_equal(takt_request_submit(seeing, &options, &request, NULL), TAKT_ERR_LIMIT);
}

static int write_models(void **state) {
    if (!mkdtemp(folder))
        return -1;
    write_tiny_tower(folder);
    return write_tiny_model(state);
}

static int remove_models(void **state) {
    return remove_tree(folder) | remove_tiny_model(state);
}

#define SIMULATED(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        SIMULATED(the_cache_tells_pictures_apart),
        SIMULATED(a_tower_keeps_the_bound_of_its_own_models_answers),
        SIMULATED(a_tower_keeps_the_bound_of_another_models_answers),
        SIMULATED(no_interruption_changes_a_bit),
        SIMULATED(a_request_and_its_picture_can_be_freed_while_it_is_encoded),
        SIMULATED(a_deadline_counts_the_tower),
        SIMULATED(pictures_stay_within_their_room),
        SIMULATED(a_prompt_needs_a_place_for_each_picture),
    };
    return cmocka_run_group_tests(tests, write_models, remove_models);
}
