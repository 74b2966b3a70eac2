/* Saves and restores the tiny model's prefix cache, and looks into the file. What a model computes
 * from nothing is the oracle. */
#ifndef TAKT_TESTS_PREFIX_RIG_H
#define TAKT_TESTS_PREFIX_RIG_H

#include <fcntl.h>
#include <sys/stat.h>

#include "engine/prefix_file.h"
#include "simulation.h"

enum { MOST_FILE_BYTES = 512 * 1024 };

static char path[64];
static takt_error error;

/* ---- Models ---- */

static inline takt_model_options roomy_options(void) {
    takt_model_options options = simulated_options(1, 1024);
    options.pinned_tokens = 256;
    return options;
}

static inline takt_model *start(void) {
    return begin_simulation(roomy_options(), 0);
}

static inline void save_within(takt_model *model, size_t most_bytes) {
    if (takt_model_save_prefixes(model, path, most_bytes, &error) != TAKT_OK)
        fail_msg("%s", error.message);
}

static inline void save(takt_model *model) {
    save_within(model, UINT64_MAX);
}

static inline uint64_t restore(takt_model *model) {
    uint64_t tokens = UINT64_MAX;
    if (takt_model_restore_prefixes(model, path, &tokens, &error) != TAKT_OK)
        fail_msg("%s", error.message);
    return tokens;
}

static inline takt_result answer(takt_model *model, size_t topic, size_t tokens) {
    const takt_request_options options = topic_request(topic, tokens, 2);
    return run_client(model, &options).result;
}

/* Caches a prompt, and returns how much of it was cached before. */
static inline uint32_t use(takt_model *model, size_t topic, size_t tokens, uint64_t scope) {
    takt_request_options options = topic_request(topic, tokens, 0);
    options.cache_scope = scope;
    return run_client(model, &options).result.cached_tokens;
}

static inline void forget(takt_model *model) {
    takt_pages_expire(&model->pages, simulated_ns, 0);
}

static inline uint64_t restorable_tokens(void) {
    takt_model *model = start();
    const uint64_t tokens = restore(model);
    end_simulation(model);
    return tokens;
}

/* On the real clock, with an engine thread. */
static inline takt_model *load(const char *isa, const takt_model_options *options) {
    takt_runtime_options runtime_options = tiny_runtime_options(1);
    runtime_options.isa = isa;
    return load_tiny_model_with(&runtime_options, options);
}

/* ---- Files ---- */

typedef struct contents {
    size_t size;
    uint8_t bytes[MOST_FILE_BYTES];
} contents;

static contents before;
static contents after;

static inline void read_file(contents *file) {
    const int handle = open(path, O_RDONLY);
    file->size = (size_t)read(handle, file->bytes, sizeof file->bytes);
    assert_in_range(file->size, 0, sizeof file->bytes - 1);
    close(handle);
}

static inline struct stat file_facts(void) {
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    return facts;
}

/* Changes a label, and gives it a checksum to match. */
static inline void edit_label(takt_model *model, size_t slot, void (*edit)(takt_slot_label *)) {
    takt_prefix_file prefixes;
    takt_slot_label label;
    assert_int_equal(takt_prefix_file_open(&prefixes, model, path, false, NULL), TAKT_OK);
    assert_int_equal(takt_label_read(&prefixes, slot, &label, NULL), TAKT_OK);
    edit(&label);
    assert_int_equal(takt_label_write(&prefixes, slot, label, NULL), TAKT_OK);
    takt_file_close(&prefixes.file);
}

static inline int name_file(void **state) {
    (void)state;
    snprintf(path, sizeof path, "%s.prefixes", tiny_model_path);
    return 0;
}

static inline int remove_file(void **state) {
    (void)state;
    unlink(path);
    return 0;
}

#define with_file(test) cmocka_unit_test_setup_teardown(test, name_file, remove_file)

#endif
