/* The prefix cache across restarts. What a model computes from nothing is the oracle. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "../simulation.h"
#include "engine/prefix_file.h"

enum { MOST_FILE_BYTES = 512 * 1024 };

static char path[64];
static takt_error error;

/* ---- Models ---- */

static takt_model_options roomy_options(void) {
    takt_model_options options = simulated_options(1, 1024);
    options.pinned_tokens = 256;
    return options;
}

static takt_model *start(void) {
    return begin_simulation(roomy_options(), 0);
}

static takt_model *start_with_ttl(uint32_t ttl_ms) {
    takt_model_options options = roomy_options();
    options.cache_ttl_ms = ttl_ms;
    return begin_simulation(options, 0);
}

static void save_within(takt_model *model, size_t most_bytes) {
    if (takt_model_save_prefixes(model, path, most_bytes, &error) != TAKT_OK)
        fail_msg("%s", error.message);
}

static void save(takt_model *model) {
    save_within(model, UINT64_MAX);
}

static uint64_t restore(takt_model *model) {
    uint64_t tokens = UINT64_MAX;
    if (takt_model_restore_prefixes(model, path, &tokens, &error) != TAKT_OK)
        fail_msg("%s", error.message);
    return tokens;
}

static takt_result answer(takt_model *model, size_t topic, size_t tokens) {
    const takt_request_options options = topic_request(topic, tokens, 2);
    return run_client(model, &options).result;
}

/* Caches a prompt, and returns how much of it was cached before. */
static uint32_t use(takt_model *model, size_t topic, size_t tokens, uint64_t scope) {
    takt_request_options options = topic_request(topic, tokens, 0);
    options.cache_scope = scope;
    return run_client(model, &options).result.cached_tokens;
}

static uint32_t pin(takt_model *model, size_t topic, size_t tokens) {
    takt_request_options options = topic_request(topic, tokens, 0);
    options.pin = true;
    return run_client(model, &options).result.cached_tokens;
}

static void forget(takt_model *model) {
    takt_pages_expire(&model->pages, simulated_ns, 0);
}

static uint64_t restorable_tokens(void) {
    takt_model *model = start();
    const uint64_t tokens = restore(model);
    end_simulation(model);
    return tokens;
}

/* ---- Files ---- */

typedef struct contents {
    size_t size;
    uint8_t bytes[MOST_FILE_BYTES];
} contents;

static contents before;
static contents after;

static void read_file(contents *file) {
    const int handle = open(path, O_RDONLY);
    file->size = (size_t)read(handle, file->bytes, sizeof file->bytes);
    assert_in_range(file->size, 0, sizeof file->bytes - 1);
    close(handle);
}

static void write_file(const void *bytes, size_t size) {
    unlink(path);
    const int handle = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(handle, bytes, size), size);
    close(handle);
}

static void assert_file_is(const contents *expected) {
    read_file(&after);
    assert_int_equal(after.size, expected->size);
    assert_memory_equal(after.bytes, expected->bytes, after.size);
}

static struct stat file_facts(void) {
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    return facts;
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

/* Changes a label, and gives it a checksum to match. */
static void edit_label(takt_model *model, size_t slot, void (*edit)(takt_slot_label *)) {
    takt_prefix_file prefixes;
    takt_slot_label label;
    assert_int_equal(takt_prefix_file_open(&prefixes, model, path, false, NULL), TAKT_OK);
    assert_int_equal(takt_label_read(&prefixes, slot, &label, NULL), TAKT_OK);
    edit(&label);
    assert_int_equal(takt_label_write(&prefixes, slot, label, NULL), TAKT_OK);
    takt_file_close(&prefixes.file);
}

static void assert_refused(takt_model *model, takt_status status, const char *reason) {
    assert_int_equal(takt_model_restore_prefixes(model, path, NULL, &error), status);
    assert_non_null(strstr(error.message, reason));
    assert_int_equal(takt_model_save_prefixes(model, path, UINT64_MAX, &error), status);
    assert_non_null(strstr(error.message, reason));
    assert_int_equal(takt_model_save_prefixes(model, path, 0, NULL), status);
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

/* ---- Damage ---- */

/* A file of one prompt's three pages, in `before`. Returns the hash of a longer prompt's answer. */
static uint64_t save_three_pages(takt_model *model) {
    const uint64_t hash = answer(model, 0, 151).logits_hash;
    forget(model);
    use(model, 0, 150, 0);
    save(model);
    read_file(&before);
    forget(model);
    return hash;
}

/* Damage at `offset` costs that slot and those below it, and the next save makes it good. */
static void assert_recovers(takt_model *model, size_t offset, uint64_t hash) {
    const size_t sound_tokens = 64 * takt_slots_within(model, offset);
    uint64_t tokens = UINT64_MAX;
    const bool is_in_header = offset < sizeof(takt_prefix_header) && file_facts().st_size > 0;
    assert_int_equal(takt_model_restore_prefixes(model, path, &tokens, NULL),
                     is_in_header ? TAKT_ERR_FORMAT : TAKT_OK);
    assert_int_equal(tokens, sound_tokens);
    const takt_result result = answer(model, 0, 151);
    assert_int_equal(result.cached_tokens, sound_tokens);
    assert_int_equal(result.logits_hash, hash);

    save(model);
    forget(model);
    assert_int_equal(restore(model), 152);
    forget(model);
}

static void a_torn_file_gives_its_whole_slots(void **state) {
    (void)state;
    takt_model *model = start();
    const uint64_t hash = save_three_pages(model);
    const size_t ends[] = {
        0,
        5,
        sizeof(takt_prefix_header) - 1,
        takt_slot_offset(model, 0),
        takt_slot_offset(model, 0) + 9,
        takt_slot_offset(model, 1) - 1,
        takt_slot_offset(model, 1),
        takt_slot_page_offset(model, 1),
        takt_slot_page_offset(model, 2) + 1000,
        before.size - 1,
    };
    for (size_t i = 0; i < TAKT_COUNT(ends); i++) {
        write_file(before.bytes, ends[i]);
        assert_recovers(model, ends[i], hash);
    }
    end_simulation(model);
}

static void a_flipped_bit_drops_its_slot_and_the_descendants(void **state) {
    (void)state;
    takt_model *model = start();
    const uint64_t hash = save_three_pages(model);
    const size_t after_magic = offsetof(takt_prefix_header, version);
    random_state chance = {9};
    for (size_t round = 0; round < 10; round++) {
        const size_t slot = random_below(&chance, 3);
        const size_t offsets[] = {
            after_magic + random_below(&chance, sizeof(takt_prefix_header) - after_magic),
            takt_slot_offset(model, slot) + random_below(&chance, sizeof(takt_slot_label)),
            takt_slot_page_offset(model, slot) + random_below(&chance, model->step.kv.page_bytes),
        };
        for (size_t i = 0; i < TAKT_COUNT(offsets); i++) {
            after = before;
            after.bytes[offsets[i]] ^= (uint8_t)(1 << random_below(&chance, 8));
            write_file(after.bytes, after.size);
            assert_recovers(model, offsets[i], hash);
        }
    }
    end_simulation(model);
}

static void give_a_token_past_the_vocabulary(takt_slot_label *label) {
    label->tokens[5] = TINY_VOCABULARY;
}

static void give_a_negative_token(takt_slot_label *label) {
    label->tokens[5] = -1;
}

static void give_too_many_tokens(takt_slot_label *label) {
    label->token_count = UINT32_MAX;
}

static void give_no_tokens(takt_slot_label *label) {
    label->token_count = 0;
}

static void give_an_unknown_parent(takt_slot_label *label) {
    label->parent_key = takt_label_key(label);
}

static uint64_t key_of_part;

static void keep_a_part(takt_slot_label *label) {
    label->token_count = 10;
    key_of_part = takt_label_key(label);
}

static void follow_the_part(takt_slot_label *label) {
    label->parent_key = key_of_part;
}

static void a_label_is_checked_beyond_its_checksum(void **state) {
    (void)state;
    void (*const edits[])(takt_slot_label *) = {
        give_a_token_past_the_vocabulary,
        give_a_negative_token,
        give_too_many_tokens,
        give_no_tokens,
        give_an_unknown_parent,
    };
    takt_model *model = start();
    save_three_pages(model);
    for (size_t i = 0; i < TAKT_COUNT(edits); i++) {
        write_file(before.bytes, before.size);
        edit_label(model, 1, edits[i]);
        assert_int_equal(restore(model), 64);
        forget(model);
    }
    write_file(before.bytes, before.size);
    edit_label(model, 1, keep_a_part);
    edit_label(model, 2, follow_the_part);
    assert_int_equal(restore(model), 64 + 10);
    end_simulation(model);
}

static void a_full_disk_is_an_error_that_a_later_save_makes_good(void **state) {
    (void)state;
    takt_model *model = start();
    use(model, 0, 150, 0);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){takt_slot_offset(model, 2) - 100, usual.rlim_max});
    const takt_status status = takt_model_save_prefixes(model, path, UINT64_MAX, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(status, TAKT_ERR_IO);
    assert_non_null(strstr(error.message, "cannot write"));

    assert_int_equal(restorable_tokens(), 64);
    assert_int_equal(use(model, 0, 160, 0), 150);
    save(model);
    assert_int_equal(restorable_tokens(), 160);
    end_simulation(model);
}

/* ---- Other people's files ---- */

static takt_model *load(const char *isa, const takt_model_options *options) {
    takt_runtime_options runtime_options = tiny_runtime_options(1);
    runtime_options.isa = isa;
    return load_tiny_model_with(&runtime_options, options);
}

static void assert_discarded(takt_model *model, const char *reason) {
    write_file(before.bytes, before.size);
    assert_int_equal(takt_model_restore_prefixes(model, path, NULL, &error), TAKT_ERR_FORMAT);
    assert_non_null(strstr(error.message, reason));
    assert_int_equal(stats_of(model).cached_kv_tokens, 0);
    assert_file_is(&before);
    save(model);
    assert_int_equal(file_facts().st_size, sizeof(takt_prefix_header));
    assert_int_equal(restore(model), 0);
    takt_model_free(model);
}

static void a_file_that_would_give_other_bits_is_discarded(void **state) {
    (void)state;
    takt_model_options options = roomy_options();
    takt_model *model = load("reference", &options);
    const takt_request_options request = topic_request(0, 10, 0);
    finish(submit(model, &request));
    save(model);
    takt_model_free(model);
    read_file(&before);

    assert_discarded(load("reference-nofma", &options), "another class of arithmetic");
    options.kv_type = TAKT_KV_Q8;
    assert_discarded(load("reference", &options), "another KV type");
    options = roomy_options();
    options.weights = "q4_0";
    assert_discarded(load("reference", &options), "another model");
    options = roomy_options();
    before.bytes[offsetof(takt_prefix_header, version)]++;
    assert_discarded(load("reference", &options), "another version");
}

static void a_file_of_another_kind_is_never_written(void **state) {
    (void)state;
    takt_model *model = start();
    use(model, 0, 100, 0);
    write_file("takt notes\n", 11);
    read_file(&before);
    assert_refused(model, TAKT_ERR_IO, "is not a prefix file");
    assert_file_is(&before);

    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_refused(model, TAKT_ERR_IO, "is not a regular file");
    end_simulation(model);
}

static void the_file_is_its_owners_alone(void **state) {
    (void)state;
    takt_model *model = start();
    const mode_t usual_mask = umask(0);
    save(model);
    umask(usual_mask);
    assert_int_equal(file_facts().st_mode & ACCESSPERMS, 0600);
    read_file(&before);
    use(model, 0, 100, 0);

    const mode_t modes[] = {0640, 0620, 0604, 0602};
    for (size_t i = 0; i < TAKT_COUNT(modes); i++) {
        chmod(path, modes[i]);
        assert_refused(model, TAKT_ERR_IO, "is open to other users");
    }
    chmod(path, 0600);
    if (chown(path, geteuid() + 1, getegid()) == 0)
        assert_refused(model, TAKT_ERR_IO, "belongs to another user");
    assert_file_is(&before);

    char target[sizeof path + 8];
    snprintf(target, sizeof target, "%s.target", path);
    unlink(path);
    assert_int_equal(symlink(target, path), 0);
    assert_refused(model, TAKT_ERR_IO, "is a link");
    assert_false(takt_path_exists(target));
    end_simulation(model);
}

static void a_file_that_another_holds_is_not_waited_for(void **state) {
    (void)state;
    takt_model *model = start();
    takt_file held;
    assert_int_equal(takt_file_open_private(&held, path, true, NULL), TAKT_OK);
    assert_refused(model, TAKT_ERR_BUSY, "is in use");
    takt_file_close(&held);
    save(model);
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

static int name_file(void **state) {
    (void)state;
    snprintf(path, sizeof path, "%s.prefixes", tiny_model_path);
    return 0;
}

static int remove_file(void **state) {
    (void)state;
    unlink(path);
    return 0;
}

#define with_file(test) cmocka_unit_test_setup_teardown(test, name_file, remove_file)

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
        with_file(a_torn_file_gives_its_whole_slots),
        with_file(a_flipped_bit_drops_its_slot_and_the_descendants),
        with_file(a_label_is_checked_beyond_its_checksum),
        with_file(a_full_disk_is_an_error_that_a_later_save_makes_good),
        with_file(a_file_that_would_give_other_bits_is_discarded),
        with_file(a_file_of_another_kind_is_never_written),
        with_file(the_file_is_its_owners_alone),
        with_file(a_file_that_another_holds_is_not_waited_for),
        with_file(a_page_that_changes_while_it_is_written_is_left_out),
        with_file(saving_disturbs_no_request_and_stores_no_mixed_page),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
