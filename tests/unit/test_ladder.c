/* Tasks when the engine is stuck, and when many threads use one. test_tasks.py has the rest. */
#include <math.h>

#include "../tiny_model.h"
#include "engine/model.h"
#include "model/architectures.h"
#include "tasks/drift.h"

#define LABELS      "\"labels\": [\"a\", \"ab\", \"abc\", \"b\", \"ba\"]"
#define UNSURE_RULE "{\"keywords\": [\"oil\"], \"label\": \"b\", \"confidence\": 0.01}"

static const char label_task[] = "{\"version\": 1, " LABELS ", \"rules\": [" UNSURE_RULE "], "
                                 "\"instruction\": \"Which?\", \"deadline_ms\": 600000}";

static const char fields_task[] =
    "{\"version\": 1, \"instruction\": \"Fill in.\", \"deadline_ms\": 600000,"
    " \"schema\": {\"type\": \"object\", \"required\": [\"n\"],"
    "  \"properties\": {\"n\": {\"type\": \"integer\", \"minimum\": 0, \"maximum\": 9}}},"
    " \"rules\": [{\"pattern\": \"x(?<n>\\\\d+)\"}]}";

static takt_task *load_task(takt_model *model, const char *json) {
    takt_task_options options;
    takt_task_options_init(&options, sizeof options);
    options.json = json;
    takt_task *task = NULL;
    takt_error error;
    if (takt_task_load(model->runtime, "task", &options, &task, &error) != TAKT_OK ||
        takt_task_set_model(task, model, &error) != TAKT_OK)
        fail_msg("%s", error.message);
    return task;
}

static takt_job *submit_job(takt_task *task, const char *text, uint32_t deadline_ms) {
    takt_job_options options;
    takt_job_options_init(&options, sizeof options, task);
    options.text = takt_text_of(text);
    options.deadline_ms = deadline_ms;
    takt_job *job = NULL;
    assert_int_equal(takt_job_submit(task, &options, &job, NULL), TAKT_OK);
    return job;
}

static const takt_verdict *verdict_of(takt_job *job) {
    const takt_verdict *verdict = NULL;
    assert_int_equal(takt_job_wait(job, TAKT_UNLIMITED, &verdict, NULL), TAKT_OK);
    return verdict;
}

/* ---- A stuck engine ---- */

static takt_mutex gate;

static void forward_through_gate(takt_step *step, const takt_weights *weights) {
    takt_mutex_lock(&gate);
    takt_mutex_unlock(&gate);
    takt_llama_forward(step, weights);
}

static void a_stuck_engine_keeps_no_job_from_its_verdict(void **state) {
    (void)state;
    takt_mutex_init(&gate);
    takt_model *model = load_tiny_model(1, 2, TAKT_KV_F16);
    takt_architecture gated = *model->config.architecture;
    gated.forward = forward_through_gate;
    model->config.architecture = &gated;
    takt_task *task = load_task(model, label_task);

    takt_mutex_lock(&gate);
    /* More than the task has places for, so any that the engine kept would run out. */
    for (int round = 0; round < 40; round++) {
        takt_job *job = submit_job(task, "oil", 2);
        const takt_verdict *verdict = verdict_of(job);
        assert_int_equal(verdict->rung, TAKT_RUNG_RULES);
        assert_string_equal(verdict->label, "b");
        takt_job_free(job);
    }

    /* One that only polls hears of the deadline as news. */
    takt_job *polled = submit_job(task, "oil", 30);
    const takt_verdict *verdict = NULL;
    for (uint64_t seen = 0; takt_job_wait(polled, 0, &verdict, NULL) == TAKT_ERR_TIMEOUT;)
        assert_true(takt_runtime_wait(model->runtime, &seen, 60000));
    assert_non_null(strstr(verdict->why, "; model: "));
    takt_job_free(polled);
    takt_mutex_unlock(&gate);

    takt_job *later = submit_job(task, "oil", TAKT_UNLIMITED);
    assert_int_equal(verdict_of(later)->rung, TAKT_RUNG_MODEL);
    takt_job_free(later);
    takt_task_free(task);
    takt_model_free(model);
    takt_mutex_destroy(&gate);
}

/* ---- Many threads ---- */

enum { CALLERS = 4, TEXTS = 8, ROUNDS = 40 };

typedef struct caller {
    takt_task *task;
    const float *expected;
    random_state chance;
    size_t wrong_count;
    takt_thread thread;
} caller;

static float confidence_on(takt_task *task, size_t number) {
    char text[32];
    snprintf(text, sizeof text, "alarm %zu", number);
    takt_job *job = NULL;
    const takt_verdict *verdict = NULL;
    const bool is_answered =
        takt_task_run(task, takt_text_of(text), &job, &verdict, NULL) == TAKT_OK;
    const float confidence =
        is_answered && verdict->rung == TAKT_RUNG_MODEL ? verdict->confidence : -1;
    takt_job_free(job);
    return confidence;
}

/* Between its real questions, it asks others and leaves them, or gives them no time. */
static void *call_at_random(void *argument) {
    caller *c = argument;
    for (int round = 0; round < ROUNDS; round++) {
        takt_job_options options;
        takt_job_options_init(&options, sizeof options, c->task);
        options.text = takt_text_of("oil x12");
        options.deadline_ms = (uint32_t)random_below(&c->chance, 3);
        takt_job *left = NULL;
        c->wrong_count += takt_job_submit(c->task, &options, &left, NULL) != TAKT_OK;
        const size_t number = random_below(&c->chance, TEXTS);
        if (number % 2)
            takt_job_free(left);
        c->wrong_count += confidence_on(c->task, number) != c->expected[number];
        if (number % 2 == 0)
            takt_job_free(left);
    }
    return NULL;
}

static void check_among_callers(const char *json) {
    takt_model *model = load_tiny_model(1, 8, TAKT_KV_F16);
    takt_task *task = load_task(model, json);
    float expected[TEXTS];
    for (size_t number = 0; number < TEXTS; number++) {
        expected[number] = confidence_on(task, number);
        assert_true(expected[number] > 0);
    }

    caller callers[CALLERS];
    for (size_t i = 0; i < CALLERS; i++) {
        callers[i] = (caller){task, expected, {i}};
        assert_int_equal(takt_thread_start(&callers[i].thread, call_at_random, &callers[i], NULL),
                         0);
    }
    for (int swaps = 0; swaps < 10; swaps++)
        assert_int_equal(takt_task_set_model(task, model, NULL), TAKT_OK);
    takt_model_free(model);
    for (size_t i = 0; i < CALLERS; i++) {
        takt_thread_join(callers[i].thread);
        assert_int_equal(callers[i].wrong_count, 0);
    }

    takt_task_stats stats;
    takt_task_stats_init(&stats, sizeof stats);
    assert_int_equal(takt_task_get_stats(task, &stats, NULL), TAKT_OK);
    assert_int_equal(stats.open_jobs, 0);
    assert_true(stats.answers[TAKT_RUNG_MODEL] >= TEXTS + CALLERS * ROUNDS);
    takt_task_free(task);
}

static void verdicts_are_the_same_among_other_callers(void **state) {
    (void)state;
    check_among_callers(label_task);
    check_among_callers(fields_task);
}

/* ---- Memory ---- */

static void a_task_gives_back_what_it_took_whatever_the_budget(void **state) {
    (void)state;
    takt_runtime *runtime = start_runtime(1, 0);
    takt_task_options options;
    takt_task_options_init(&options, sizeof options);
    options.json = fields_task;
    takt_status status = TAKT_ERR_BUDGET;
    for (size_t bytes = 0; status == TAKT_ERR_BUDGET; bytes += 16 * TAKT_KIB) {
        runtime->budget.limit_bytes = bytes;
        takt_task *task = NULL;
        status = takt_task_load(runtime, "task", &options, &task, NULL);
        if (status == TAKT_OK)
            assert_int_equal(takt_task_get_info(task)->memory_bytes, runtime->budget.used_bytes);
        takt_task_free(task);
        assert_int_equal(runtime->budget.used_bytes, 0);
    }
    assert_int_equal(status, TAKT_OK);
    takt_runtime_free(runtime);
}

/* ---- Drift ---- */

static takt_drift drift_of(size_t count, size_t shift) {
    static float trained[200];
    for (size_t i = 0; i < TAKT_COUNT(trained); i++)
        trained[i] = floorf((float)i / 2);
    takt_recent recent = {0};
    for (size_t i = 0; i < count; i++)
        takt_recent_add(&recent, (float)(i * 37 % 100 + shift));
    return takt_drift_between(&recent, (takt_sample_values){trained, TAKT_COUNT(trained)});
}

/* The figures are those of SciPy's ks_2samp() with its exact method, which ours approaches. */
static void drift_is_scipys(void **state) {
    (void)state;
    static const struct {
        size_t count;
        size_t shift;
        takt_drift expected;
    } cases[] = {
        {100, 0, {0, 1}},           {30, 10, {0.1333333, 0.6938}}, {100, 10, {0.1, 0.5083}},
        {100, 20, {0.2, 0.009074}}, {400, 8, {0.08, 0.355}},       {900, 12, {0.1224219, 0.02423}},
    };
    for (size_t i = 0; i < TAKT_COUNT(cases); i++) {
        const takt_drift drift = drift_of(cases[i].count, cases[i].shift);
        assert_true(fabs(drift.distance - cases[i].expected.distance) < 1e-6);
        assert_true(fabs(drift.p_value / cases[i].expected.p_value - 1) < 0.15);
    }
    assert_true(isnan(drift_of(29, 0).distance));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stuck_engine_keeps_no_job_from_its_verdict),
        cmocka_unit_test(verdicts_are_the_same_among_other_callers),
        cmocka_unit_test(a_task_gives_back_what_it_took_whatever_the_budget),
        cmocka_unit_test(drift_is_scipys),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
