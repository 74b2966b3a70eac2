/* A prefix file that is torn, damaged or someone else's costs only time. */
#include <signal.h>
#include <sys/resource.h>

#include "../prefix_rig.h"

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

static void assert_refused(takt_model *model, takt_status status, const char *reason) {
    assert_int_equal(takt_model_restore_prefixes(model, path, NULL, &error), status);
    assert_non_null(strstr(error.message, reason));
    assert_int_equal(takt_model_save_prefixes(model, path, UINT64_MAX, &error), status);
    assert_non_null(strstr(error.message, reason));
    assert_int_equal(takt_model_save_prefixes(model, path, 0, NULL), status);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        with_file(a_torn_file_gives_its_whole_slots),
        with_file(a_flipped_bit_drops_its_slot_and_the_descendants),
        with_file(a_label_is_checked_beyond_its_checksum),
        with_file(a_full_disk_is_an_error_that_a_later_save_makes_good),
        with_file(a_file_that_would_give_other_bits_is_discarded),
        with_file(a_file_of_another_kind_is_never_written),
        with_file(the_file_is_its_owners_alone),
        with_file(a_file_that_another_holds_is_not_waited_for),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
