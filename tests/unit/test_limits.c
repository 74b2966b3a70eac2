/* The limits that only a caller of the library can pass. test_limits.py has the others. */
#include <sys/mman.h>

#include "../tiny_model.h"
#include "base/limits.h"

enum { BUDGET_BYTES = 8 * 1024 * 1024 };

static void a_text_past_the_limit_is_not_even_read(void **state) {
    (void)state;
    takt_runtime *runtime = start_runtime(1, BUDGET_BYTES);
    takt_tokenizer *tokenizer = NULL;
    assert_int_equal(takt_tokenizer_load(runtime, tiny_model_path, &tokenizer, NULL), TAKT_OK);
    const size_t size = (size_t)TAKT_MAX_TEXT_BYTES + 1;
    char *unreadable = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(unreadable, MAP_FAILED);

    const takt_text text = {unreadable, size};
    size_t count = 0;
    takt_error error;
    assert_int_equal(takt_tokenize(tokenizer, text, 0, NULL, 0, &count, &error), TAKT_ERR_LIMIT);
    assert_non_null(strstr(error.message, "the limit is 1073741824"));
    munmap(unreadable, size);
    takt_tokenizer_free(tokenizer);
    takt_runtime_free(runtime);
}

static void too_many_jobs_are_refused(void **state) {
    (void)state;
    takt_runtime *runtime = start_runtime(1, BUDGET_BYTES);
    takt_task_options options;
    takt_task_options_init(&options, sizeof options);
    options.jobs = TAKT_MAX_JOBS + 1;
    takt_task *task = NULL;
    takt_error error;
    const char *path = TAKT_FIXTURES "/task-0.1.0.json";
    assert_int_equal(takt_task_load(runtime, path, &options, &task, &error), TAKT_ERR_ARGUMENT);
    assert_non_null(strstr(error.message, "to 4096"));
    takt_runtime_free(runtime);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_past_the_limit_is_not_even_read),
        cmocka_unit_test(too_many_jobs_are_refused),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
