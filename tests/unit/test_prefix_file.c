/* The prefix cache across restarts: what is written, and what comes back. */
#include <sys/syscall.h>

#include "../prefix_rig.h"

static takt_model *start_with_ttl(uint32_t ttl_ms) {
    takt_model_options options = roomy_options();
    options.cache_ttl_ms = ttl_ms;
    return begin_simulation(options, 0);
}

static uint32_t pin(takt_model *model, size_t topic, size_t tokens) {
    takt_request_options options = topic_request(topic, tokens, 0);
    options.pin = true;
    return run_client(model, &options).result.cached_tokens;
}

static size_t written_bytes;
static size_t write_count;
static size_t interrupted_write;
static takt_model *interrupted;
static void (*interrupt)(takt_model *);

/* Stands in for the C library's, to count bytes and to act in the middle of a save. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int handle, const void *bytes, size_t size, off_t offset) {
    written_bytes += size;
    write_count++;
    if (write_count == interrupted_write)
        interrupt(interrupted);
    return syscall(SYS_pwrite64, handle, bytes, size, offset);
}

static size_t bytes_to_save(takt_model *model) {
    const size_t start_bytes = written_bytes;
    save(model);
    return written_bytes - start_bytes;
}

/* ---- Warm starts ---- */

static void restored_pages_give_the_bits_of_computed_ones(void **state) {
    (void)state;
    for (takt_kv_type type = TAKT_KV_F16; type <= TAKT_KV_Q8; type++) {
        takt_model_options options = roomy_options();
        options.kv_type = type;
        takt_model *model = begin_simulation(options, 0);
        const takt_result cold = answer(model, 0, 200);
        forget(model);
        unlink(path);
        assert_int_equal(restore(model), 0);
        use(model, 0, 150, 0);
        save(model);
        end_simulation(model);

        model = begin_simulation(options, 0);
        assert_int_equal(restore(model), 150);
        assert_int_equal(restore(model), 0);
        assert_int_equal(stats_of(model).cached_kv_tokens, 192);
        const takt_result warm = answer(model, 0, 200);
        assert_int_equal(warm.cached_tokens, 150);
        assert_int_equal(warm.logits_hash, cold.logits_hash);
        end_simulation(model);
    }
}

/* A model that drafts for itself guesses right, unless its own keys and values are missing. */
static void a_draft_model_computes_restored_pages_for_itself(void **state) {
    (void)state;
    takt_model_options options = roomy_options();
    options.draft_model = tiny_model_path;
    options.draft_depth = 3;
    takt_model *model = begin_simulation(options, 0);
    takt_request_options request = topic_request(0, 150, 40);
    request.draft_depth = 3;
    const takt_result cold = run_client(model, &request).result;
    save(model);
    forget(model);
    takt_request_options other = topic_request(1, 150, 40);
    other.draft_depth = 3;
    run_client(model, &other);
    forget(model);

    assert_int_equal(restore(model), 189);
    for (size_t i = 0; i < model->pages.page_count; i++)
        assert_true(!model->pages.pages[i].parent || model->pages.pages[i].drafted_count == 0);
    const takt_result warm = run_client(model, &request).result;
    assert_int_equal(warm.cached_tokens, 149);
    assert_int_equal(warm.logits_hash, cold.logits_hash);
    assert_true(warm.accepted_tokens > 0);
    end_simulation(model);
}

static void scopes_stay_apart_and_a_pin_must_be_made_again(void **state) {
    (void)state;
    takt_model *model = start();
    pin(model, 0, 130);
    assert_int_equal(use(model, 0, 200, 1), 130);
    use(model, 1, 100, 2);
    save(model);
    end_simulation(model);

    model = start();
    assert_int_equal(restore(model), 130 + 72 + 100);
    assert_int_equal(stats_of(model).pinned_kv_tokens, 0);
    assert_int_equal(use(model, 0, 100, 3), 0);
    assert_int_equal(use(model, 1, 100, 1), 0);
    assert_int_equal(use(model, 1, 101, 2), 100);
    assert_int_equal(pin(model, 0, 130), 129);
    assert_int_equal(use(model, 0, 201, 1), 200);
    assert_int_equal(use(model, 0, 201, 4), 130);
    end_simulation(model);
}

static void the_end_of_a_page_keeps_nothing_of_its_last_user(void **state) {
    (void)state;
    for (takt_kv_type type = TAKT_KV_F16; type <= TAKT_KV_Q8; type++) {
        takt_model_options options = roomy_options();
        options.kv_type = type;
        takt_model *model = begin_simulation(options, 0);
        use(model, 0, 21, 1);
        const takt_kv *kv = &model->step.kv;
        memcpy(before.bytes, kv->pages, kv->page_bytes);
        forget(model);
        use(model, 1, 64, 2);
        forget(model);
        use(model, 0, 21, 1);
        assert_memory_not_equal(kv->pages, before.bytes, kv->page_bytes);

        save(model);
        read_file(&after);
        assert_memory_equal(after.bytes + takt_slot_page_offset(model, 0), before.bytes,
                            kv->page_bytes);
        end_simulation(model);
    }
}

static void a_restore_takes_only_free_and_resident_pages(void **state) {
    (void)state;
    takt_model *model = start();
    use(model, 0, 256, 0);
    save(model);
    end_simulation(model);

    takt_model_options options = roomy_options();
    options.touch_kv = false;
    model = begin_simulation(options, 0);
    assert_int_equal(restore(model), 0);
    use(model, 1, 192, 0);
    forget(model);
    use(model, 2, 64, 0);
    assert_int_equal(restore(model), 128);
    assert_int_equal(use(model, 2, 64, 0), 63);
    end_simulation(model);

    options = simulated_options(1, 128);
    options.context_tokens = 128;
    model = begin_simulation(options, 0);
    assert_int_equal(restore(model), 128);
    const takt_request_options request = topic_request(1, 99, 2);
    client running = connect_client(model, &request);
    assert_int_equal(takt_model_restore_prefixes(model, path, NULL, NULL), TAKT_ERR_BUSY);
    run_to_end(model, &running);
    end_simulation(model);
}

/* ---- Wear and the bound ---- */

static void a_save_writes_only_what_the_file_lacks(void **state) {
    (void)state;
    takt_model *model = start_with_ttl(3600000);
    const size_t page_bytes = model->step.kv.page_bytes;
    pin(model, 0, 70);
    use(model, 1, 140, 0);
    assert_int_equal(bytes_to_save(model) / page_bytes, 5);
    assert_int_equal(bytes_to_save(model), 0);
    use(model, 1, 140, 0);
    assert_int_equal(bytes_to_save(model), 0);
    use(model, 1, 200, 0);
    assert_int_equal(bytes_to_save(model) / page_bytes, 2);
    end_simulation(model);

    model = start_with_ttl(3600000);
    restore(model);
    pin(model, 0, 70);
    assert_int_equal(bytes_to_save(model), 0);
    end_simulation(model);
}

static void the_bound_keeps_what_is_pinned_and_then_what_is_recent(void **state) {
    (void)state;
    takt_model *model = start();
    pin(model, 0, 128);
    use(model, 1, 192, 0);
    use(model, 2, 192, 0);
    use(model, 1, 192, 0);
    save(model);
    const size_t bound = takt_slot_offset(model, 7) - 1;
    save_within(model, bound);
    assert_in_range(file_facts().st_size, 1, bound);

    takt_model *next = start();
    assert_int_equal(restore(next), 6 * 64);
    assert_int_equal(use(next, 0, 200, 0), 128);
    assert_int_equal(use(next, 1, 200, 0), 192);
    assert_int_equal(use(next, 2, 200, 0), 64);
    end_simulation(next);

    save_within(model, takt_slot_offset(model, 1));
    assert_int_equal(restorable_tokens(), 64);
    save_within(model, 10);
    assert_int_equal(file_facts().st_size, 0);
    assert_int_equal(restorable_tokens(), 0);
    end_simulation(model);
}

static void a_save_leaves_the_order_of_eviction_alone(void **state) {
    (void)state;
    takt_model *model = begin_simulation(simulated_options(1, 512), 0);
    use(model, 0, 256, 0);
    use(model, 1, 256, 0);
    save(model);
    use(model, 2, 128, 0);
    assert_int_equal(use(model, 1, 256, 0), 255);
    end_simulation(model);
}

/* ---- Time ---- */

static void what_expires_is_erased_from_the_file(void **state) {
    (void)state;
    takt_model *model = start_with_ttl(60000);
    use(model, 0, 128, 0);
    save(model);
    pass_ms(40000);
    use(model, 1, 64, 0);
    save(model);
    pass_ms(40000);
    save(model);

    read_file(&after);
    assert_int_equal(after.size, takt_slot_offset(model, 3));
    for (size_t at = takt_slot_offset(model, 0); at < takt_slot_offset(model, 2); at++)
        assert_int_equal(after.bytes[at], 0);
    assert_int_equal(bytes_to_save(model), 0);
    assert_int_equal(restorable_tokens(), 64);

    pass_ms(40000);
    save(model);
    assert_int_equal(file_facts().st_size, takt_slot_offset(model, 0));
    end_simulation(model);
}

static void make_an_hour_older(takt_slot_label *label) {
    label->used_ms -= 3600000;
}

static void make_an_hour_newer(takt_slot_label *label) {
    label->used_ms += 3600000;
}

static void a_page_goes_on_ageing_across_a_restart(void **state) {
    (void)state;
    takt_model *model = start();
    use(model, 0, 128, 0);
    save(model);
    end_simulation(model);

    model = start_with_ttl(3000000);
    edit_label(model, 0, make_an_hour_older);
    assert_int_equal(restore(model), 128);
    forget(model);
    edit_label(model, 1, make_an_hour_older);
    assert_int_equal(restore(model), 0);
    end_simulation(model);

    model = start_with_ttl(4000000);
    assert_int_equal(restore(model), 128);
    pass_ms(300000);
    assert_int_equal(stats_of(model).cached_kv_tokens, 128);
    pass_ms(100001);
    assert_int_equal(stats_of(model).cached_kv_tokens, 0);

    /* A new use is noted, although it adds no page. */
    assert_int_equal(restore(model), 128);
    use(model, 0, 128, 0);
    save(model);
    end_simulation(model);
    model = start_with_ttl(3000000);
    assert_int_equal(restore(model), 128);

    /* The calendar has been set back. */
    forget(model);
    edit_label(model, 1, make_an_hour_newer);
    assert_int_equal(restore(model), 64);
    end_simulation(model);
}

/* ---- Beside a running engine ---- */

static void fill_the_pool(takt_model *model) {
    use(model, 1, 128, 0);
}

static void write_on_the_last_page(takt_model *model) {
    assert_int_equal(use(model, 0, 120, 0), 100);
}

/* The request could not run there if the save held the mutex, or a page of a pool this small. */
static void a_page_that_changes_while_it_is_written_is_left_out(void **state) {
    (void)state;
    enum { WRITES_PER_SLOT = 1 + TINY_LAYERS + 1, AT_FIRST_HEAD = 2 };
    const struct {
        void (*interrupt)(takt_model *);
        size_t slot;
    } cases[] = {{fill_the_pool, 0}, {fill_the_pool, 1}, {write_on_the_last_page, 1}};
    takt_model_options options = simulated_options(1, 128);
    options.context_tokens = 128;
    interrupted = begin_simulation(options, 0);
    for (size_t i = 0; i < TAKT_COUNT(cases); i++) {
        forget(interrupted);
        unlink(path);
        save(interrupted);
        use(interrupted, 0, 100, 0);
        interrupt = cases[i].interrupt;
        interrupted_write = write_count + cases[i].slot * WRITES_PER_SLOT + AT_FIRST_HEAD;
        save(interrupted);
        assert_int_equal(restorable_tokens(), 64 * cases[i].slot);
    }
    end_simulation(interrupted);
}

typedef struct saver {
    takt_model *model;
    atomic_bool stops;
    size_t failures;
} saver;

static void *save_again_and_again(void *argument) {
    saver *job = argument;
    while (!job->stops) {
        /* With no file, every page is copied each time. */
        unlink(path);
        job->failures += takt_model_save_prefixes(job->model, path, UINT64_MAX, NULL) != TAKT_OK;
    }
    return NULL;
}

/* The pool is one context, so pages are evicted and written on while they are being saved. */
static void saving_disturbs_no_request_and_stores_no_mixed_page(void **state) {
    (void)state;
    enum { PROMPTS = 6 };
    takt_model_options options = simulated_options(2, 256);
    options.context_tokens = 256;
    takt_model *model = load(NULL, &options);
    takt_model *next = load(NULL, &options);
    takt_request_options requests[PROMPTS];
    uint64_t hashes[PROMPTS];
    for (size_t i = 0; i < PROMPTS; i++) {
        requests[i] = topic_request(i / 2, 90 + 25 * i, 8);
        hashes[i] = finish(submit(model, &requests[i])).logits_hash;
    }

    size_t warm_tokens = 0;
    for (size_t round = 0; round < 12 || warm_tokens == 0; round++) {
        assert_in_range(round, 0, 1000);
        const size_t first = round % PROMPTS;
        const size_t second = (round + 1 + round / PROMPTS) % PROMPTS;
        saver job = {model};
        takt_thread thread;
        assert_int_equal(takt_thread_start(&thread, save_again_and_again, &job, NULL), TAKT_OK);
        takt_request *running[] = {submit(model, &requests[first]),
                                   submit(model, &requests[second])};
        const uint64_t first_hash = finish(running[0]).logits_hash;
        job.stops = true;
        takt_thread_join(thread);
        assert_int_equal(first_hash, hashes[first]);
        assert_int_equal(finish(running[1]).logits_hash, hashes[second]);
        assert_int_equal(job.failures, 0);

        takt_mutex_lock(&next->runtime->mutex);
        takt_pages_expire(&next->pages, takt_os_now_ns(), 0);
        takt_mutex_unlock(&next->runtime->mutex);
        restore(next);
        const takt_result warm = finish(submit(next, &requests[first]));
        assert_int_equal(warm.logits_hash, hashes[first]);
        warm_tokens += warm.cached_tokens;
    }
    takt_model_free(model);
    takt_model_free(next);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        with_file(restored_pages_give_the_bits_of_computed_ones),
        with_file(a_draft_model_computes_restored_pages_for_itself),
        with_file(scopes_stay_apart_and_a_pin_must_be_made_again),
        with_file(the_end_of_a_page_keeps_nothing_of_its_last_user),
        with_file(a_restore_takes_only_free_and_resident_pages),
        with_file(a_save_writes_only_what_the_file_lacks),
        with_file(the_bound_keeps_what_is_pinned_and_then_what_is_recent),
        with_file(a_save_leaves_the_order_of_eviction_alone),
        with_file(what_expires_is_erased_from_the_file),
        with_file(a_page_goes_on_ageing_across_a_restart),
        with_file(a_page_that_changes_while_it_is_written_is_left_out),
        with_file(saving_disturbs_no_request_and_stores_no_mixed_page),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
