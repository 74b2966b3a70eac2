/* A step allocates nothing, and memory neither creeps nor stays behind. The sanitizers have
 * allocators of their own, so under them these tests skip. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../tiny_hybrids.h"
#include "classic/linear_model.h"

static atomic_size_t allocations;
static _Thread_local bool exempt;

#if !SANITIZED
/* These take the place of the C library's, for takt and for every library that it calls. */
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

TAKT_API void *malloc(size_t size) {
    allocations += !exempt;
    return __libc_malloc(size);
}

TAKT_API void *calloc(size_t count, size_t size) {
    allocations += !exempt;
    return __libc_calloc(count, size);
}

TAKT_API void *realloc(void *block, size_t size) {
    allocations += !exempt;
    return __libc_realloc(block, size);
}

TAKT_API void *aligned_alloc(size_t alignment, size_t size) {
    allocations += !exempt;
    return __libc_memalign(alignment, size);
}

TAKT_API void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    allocations += !exempt;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#endif

static void the_trap_sees_both_kinds_of_allocation(void **state) {
    (void)state;
    if (SANITIZED)
        skip();
    allocations = 0;
    takt_os_pages_free(takt_os_pages_take(1), 1);
    assert_int_equal(allocations, 1);
    FILE *file = fopen(tiny_model_path, "r");
    if (file)
        fclose(file);
    assert_true(allocations > 1);
}

static void a_prediction_allocates_nothing(void **state) {
    (void)state;
    if (SANITIZED)
        skip();
    takt_budget budget = {.limit_bytes = SIZE_MAX};
    takt_arena arena = {.budget = &budget};
    takt_classifier *classifier = NULL;
    const char *path = TAKT_FIXTURES "/alarms-0.1.0.classifier";
    assert_int_equal(takt_classifier_load(path, &arena, &classifier, NULL), TAKT_OK);
    const takt_text text = takt_text_of("Ｐump is leaking, leaking: 漏油");
    void *scratch =
        takt_arena_alloc(&arena, takt_classifier_scratch_bytes(classifier, text.size), 1);

    allocations = 0;
    const takt_prediction prediction = takt_classifier_predict(classifier, text, scratch);
    assert_int_equal(allocations, 0);
    assert_string_equal(classifier->info.labels[prediction.label], "Leak");
    takt_arena_release(&arena);
}

static void a_step_allocates_nothing(void **state) {
    (void)state;
    if (SANITIZED)
        skip();
    char prompt[400] = "";
    memset(prompt, 'a', sizeof prompt - 1);
    const takt_text stop = takt_text_of("never");
    takt_request_options options = tiny_request(prompt, 300);
    options.top_p = 0.9F;
    options.repetition_penalty = 1.1F;
    options.top_logprobs = 5;
    options.score_from = 200;
    options.stop = &stop;
    options.stop_count = 1;

    for (takt_kv_type kv_type = TAKT_KV_F16; kv_type <= TAKT_KV_Q8; kv_type++) {
        takt_model *model = load_tiny_model(2, 2, kv_type);
        allocations = 0;
        /* Submitting draws on the planned room for tokenizing, and on this thread alone. */
        exempt = true;
        takt_request *first = submit(model, &options);
        takt_request *second = submit(model, &options);
        exempt = false;
        assert_int_equal(finish(first).generated_tokens, 300);
        assert_int_equal(finish(second).generated_tokens, 300);
        assert_int_equal(allocations, 0);
        takt_model_free(model);
    }
}

static void generate(takt_model *model, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char prompt[64];
        snprintf(prompt, sizeof prompt, "%zu: alarm on line %zu", i * 7919, i);
        const takt_request_options options = tiny_request(prompt, 8);
        assert_int_equal(finish(submit(model, &options)).generated_tokens, 8);
    }
}

static void memory_is_flat_and_comes_back(void **state) {
    (void)state;
    if (SANITIZED)
        skip();
    /* The kernel's own count lags by a few dozen pages. */
    const size_t noise_bytes = 256 * TAKT_KIB;
    takt_model *model = load_tiny_model(2, 1, TAKT_KV_F16);
    generate(model, 10);
    const size_t loaded_bytes = takt_os_resident_bytes();
    generate(model, 1000);
    assert_in_range(takt_os_resident_bytes(), 1, loaded_bytes + noise_bytes);
    takt_model_free(model);

    const size_t unloaded_bytes = takt_os_resident_bytes();
    assert_in_range(unloaded_bytes, 1, loaded_bytes - 2 * noise_bytes);
    for (int i = 0; i < 100; i++) {
        model = load_tiny_model(2, 1, TAKT_KV_F16);
        generate(model, 1);
        takt_model_free(model);
    }
    assert_in_range(takt_os_resident_bytes(), 1, unloaded_bytes + noise_bytes);
}

static void nor_does_a_hybrids_step(void **state) {
    for (tiny_hybrid kind = 0; kind < TINY_HYBRIDS; kind++) {
        become_tiny_hybrid(kind);
        a_step_allocates_nothing(state);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_trap_sees_both_kinds_of_allocation),
        cmocka_unit_test(a_prediction_allocates_nothing),
        cmocka_unit_test(a_step_allocates_nothing),
        cmocka_unit_test(memory_is_flat_and_comes_back),
        cmocka_unit_test(nor_does_a_hybrids_step),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
