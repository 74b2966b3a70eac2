/* What a runtime does with the machine: its threads' CPUs, locked memory, and waiting for news. */
#include <dirent.h>
#include <sched.h>
#include <sys/resource.h>

#include "../tiny_model.h"
#include "engine/model.h"
#include "model/architectures.h"

static int count_cpus(int thread_id) {
    cpu_set_t cpus;
    return sched_getaffinity(thread_id, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}

static size_t count_low_threads_on_one_cpu(void) {
    size_t count = 0;
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *entry; threads && (entry = readdir(threads));) {
        const int id = (int)strtol(entry->d_name, NULL, 10);
        count += id > 0 && count_cpus(id) == 1 && getpriority(PRIO_PROCESS, (id_t)id) >= 10;
    }
    if (threads)
        closedir(threads);
    return count;
}

static void takts_threads_are_placed_and_the_callers_is_not(void **state) {
    (void)state;
    const int callers_priority = getpriority(PRIO_PROCESS, 0);
    const int callers_cpus = count_cpus(0);
    char cpu[16];
    snprintf(cpu, sizeof cpu, "%d", sched_getcpu());
    takt_runtime_options options = tiny_runtime_options(0);
    options.cpus = cpu;
    options.cpu_priority = TAKT_CPU_LOW;
    takt_runtime *runtime = NULL;
    assert_int_equal(takt_runtime_create(&options, &runtime, NULL), TAKT_OK);
    assert_int_equal(takt_runtime_get_info(runtime)->threads, 1);
    takt_runtime_free(runtime);

    options.threads = 3;
    assert_int_equal(takt_runtime_create(&options, &runtime, NULL), TAKT_OK);
    assert_true(count_low_threads_on_one_cpu() >= 3);
    assert_int_equal(getpriority(PRIO_PROCESS, 0), callers_priority);
    assert_int_equal(count_cpus(0), callers_cpus);
    takt_runtime_free(runtime);
}

static void a_wrong_list_of_cpus_is_refused(void **state) {
    (void)state;
    const char *const lists[] = {"", "a", "1-", "1-0", "0,", "0 1", "-1", "99999", "0,1023"};
    for (size_t i = 0; i < TAKT_COUNT(lists); i++) {
        takt_runtime_options options = tiny_runtime_options(0);
        options.cpus = lists[i];
        takt_runtime *runtime = NULL;
        takt_error error;
        assert_int_equal(takt_runtime_create(&options, &runtime, &error), TAKT_ERR_ARGUMENT);
        assert_non_null(strstr(error.message, "CPU"));
    }
}

static size_t locked_bytes(void) {
    char status[4096] = "";
    FILE *file = fopen("/proc/self/status", "r");
    if (file) {
        assert_true(fread(status, 1, sizeof status - 1, file) > 0);
        fclose(file);
    }
    const char *line = strstr(status, "VmLck:");
    return line ? strtoul(line + strlen("VmLck:"), NULL, 10) * TAKT_KIB : 0;
}

/* The sanitizers make mlock() do nothing. */
static void a_model_is_locked_until_it_is_freed(void **state) {
    (void)state;
    if (SANITIZED)
        skip();
    takt_runtime_options options = tiny_runtime_options(0);
    options.lock_memory = true;
    takt_runtime *runtime = NULL;
    takt_model *model = NULL;
    assert_int_equal(takt_runtime_create(&options, &runtime, NULL), TAKT_OK);
    assert_int_equal(takt_model_load(runtime, tiny_model_path, NULL, &model, NULL), TAKT_OK);
    const takt_plan *plan = takt_model_get_info(model)->plan;
    assert_in_range(locked_bytes(), plan->weight_bytes + plan->kv_bytes, plan->total_bytes);
    takt_model_free(model);
    assert_int_equal(locked_bytes(), 0);
    takt_runtime_free(runtime);
}

static void one_thread_can_serve_many_requests(void **state) {
    (void)state;
    enum { REQUESTS = 6, TOKENS = 200 };
    takt_runtime *runtime = start_runtime(2, 0);
    takt_model_options model_options;
    takt_model_options_init(&model_options, sizeof model_options);
    model_options.streams = 2;
    model_options.queue_requests = REQUESTS - 2;
    takt_model *model = NULL;
    assert_int_equal(takt_model_load(runtime, tiny_model_path, &model_options, &model, NULL), 0);

    uint64_t seen = 0;
    assert_false(takt_runtime_wait(runtime, &seen, 1));
    takt_runtime_wake(runtime);
    assert_true(takt_runtime_wait(runtime, &seen, TAKT_UNLIMITED));

    const takt_request_options options = tiny_request("gear", TOKENS);
    takt_request *requests[REQUESTS];
    for (size_t i = 0; i < REQUESTS; i++)
        requests[i] = submit(model, &options);
    for (size_t tokens = 0; tokens < (size_t)REQUESTS * TOKENS;) {
        assert_true(takt_runtime_wait(runtime, &seen, 60000));
        const takt_event *event = NULL;
        for (size_t i = 0; i < REQUESTS; i++)
            while (!takt_request_next(requests[i], 0, &event, NULL) && !event->result)
                tokens++;
    }
    for (size_t i = 0; i < REQUESTS; i++)
        assert_int_equal(finish(requests[i]).generated_tokens, TOKENS);
    takt_model_free(model);
    takt_runtime_free(runtime);
}

static takt_model *measured;
static takt_status status_in_step;

static void forward_after_measuring(takt_step *step, const takt_weights *weights) {
    takt_rates rates;
    takt_rates_init(&rates, sizeof rates);
    status_in_step = takt_model_measure_rates(measured, &rates, NULL);
    takt_llama_forward(step, weights);
}

static void rates_are_not_measured_during_a_step(void **state) {
    (void)state;
    measured = load_tiny_model(2, 1, TAKT_KV_F16);
    takt_architecture measuring = *measured->config.architecture;
    measuring.forward = forward_after_measuring;
    measured->config.architecture = &measuring;
    const takt_request_options options = tiny_request("pump", 1);
    finish(submit(measured, &options));
    assert_int_equal(status_in_step, TAKT_ERR_BUSY);
    takt_model_free(measured);
}

static takt_plan plan_within(uint64_t memory_bytes, const takt_model_options *options) {
    takt_runtime *runtime = start_runtime(1, memory_bytes);
    takt_plan plan;
    takt_plan_init(&plan, sizeof plan);
    assert_int_equal(takt_model_plan(runtime, tiny_model_path, options, &plan, NULL), TAKT_OK);
    takt_runtime_free(runtime);
    return plan;
}

static void the_pool_shrinks_before_the_context(void **state) {
    (void)state;
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.streams = 32;
    options.shrink_kv = true;
    const takt_plan roomy = plan_within(0, &options);
    assert_int_equal(roomy.kv_tokens, 32 * 1024);

    const takt_plan half = plan_within(roomy.total_bytes - roomy.kv_bytes / 2, &options);
    assert_int_equal(half.context_tokens, 1024);
    assert_in_range(half.kv_tokens, 16 * 1024, 17 * 1024);

    options.shrink_kv = false;
    assert_in_range(plan_within(half.total_bytes, &options).context_tokens, 512, 1023);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takts_threads_are_placed_and_the_callers_is_not),
        cmocka_unit_test(a_wrong_list_of_cpus_is_refused),
        cmocka_unit_test(a_model_is_locked_until_it_is_freed),
        cmocka_unit_test(one_thread_can_serve_many_requests),
        cmocka_unit_test(rates_are_not_measured_during_a_step),
        cmocka_unit_test(the_pool_shrinks_before_the_context),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
