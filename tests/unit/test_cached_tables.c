/* Tokenizer tables that were already wrong when the packed cache's checksum was taken. */
#include "../tiny_model.h"
#include "engine/model.h"
#include "text/bpe_tables.h"

static takt_model *load(takt_runtime *runtime, takt_cache_use expected) {
    takt_model *model = NULL;
    assert_int_equal(takt_model_load(runtime, tiny_model_path, NULL, &model, NULL), TAKT_OK);
    assert_int_equal(takt_model_get_info(model)->cache_use, expected);
    return model;
}

/* Writes the model's cache file again, with `size` bytes of its tables set to `value`. */
static void repack(const takt_model *model, const void *place, size_t size, int value) {
    const takt_packed *packed = &model->packed;
    char *tables = memcpy(test_malloc(packed->tables.size), packed->pages, packed->tables.size);
    memset(tables + ((const char *)place - packed->tables.bytes), value, size);

    /* The fingerprint is the third word from the end. */
    takt_packed_key key = {0, packed->tables.size, model->plan.weight_bytes};
    const char *end = (const char *)packed->pages + packed->page_bytes;
    memcpy(&key.fingerprint, end - 3 * sizeof(uint64_t), sizeof key.fingerprint);
    takt_packed_writer writer;
    takt_packed written;
    assert_int_equal(takt_packed_begin(&writer, model->info.cache_note, &key,
                                       (takt_text){tables, packed->tables.size}, NULL),
                     TAKT_OK);
    const takt_status status = takt_packed_append(&writer, packed->weights, key.weight_bytes, NULL);
    assert_int_equal(takt_packed_end(&writer, status, &written, NULL), TAKT_OK);
    takt_packed_close(&written);
    test_free(tables);
}

static void tables_that_lead_out_of_bounds_are_rebuilt(void **state) {
    (void)state;
    char folder[] = "/tmp/takt-tables-XXXXXX";
    takt_runtime_options options;
    takt_runtime_options_init(&options, sizeof options);
    options.threads = 1;
    options.cache_folder = mkdtemp(folder);
    takt_runtime *runtime = NULL;
    assert_int_equal(takt_runtime_create(&options, &runtime, NULL), TAKT_OK);
    takt_model *model = load(runtime, TAKT_CACHE_WRITTEN);
    takt_bpe_tables tables;
    assert_true(takt_bpe_tables_place(&tables, model->packed.tables));

    /* A change that is only wrong, and not dangerous, cannot be told from a right one. */
    repack(model, tables.texts.bytes, 1, 'x');
    takt_model_free(load(runtime, TAKT_CACHE_MAPPED));

    const takt_added_table *added = &tables.added[TAKT_PASS_ORIGINAL];
    const struct {
        const void *place;
        size_t size;
        int value;
    } faults[] = {
        {&tables.header->version, 1, 9},
        {&tables.header->longest_token_bytes, 4, 0},
        {&tables.header->markers.start, 2, 9},
        {&tables.header->has_second_start, 1, 2},
        {&tables.header->second_start, 2, 9},
        {&tables.header->byte_tokens['a'], 2, 9},
        {&tables.header->rules.splitter, 1, 99},
        {&tables.header->rules.nfc, 1, 2},
        {&tables.texts.starts[TINY_VOCABULARY], 3, 9},
        {tables.texts.slots, 2, 9},
        {&tables.notes.starts[1], 3, 9},
        {added->tokens, 4, 0xFF},
        {added->spellings.bytes, 1, 0xC3},
        {&added->filter->longest_by_first_byte['<'], 2, 9},
    };
    for (size_t i = 0; i < TAKT_COUNT(faults); i++) {
        repack(model, faults[i].place, faults[i].size, faults[i].value);
        takt_model_free(load(runtime, TAKT_CACHE_REBUILT));
    }

    assert_int_equal(unlink(model->info.cache_note), 0);
    assert_int_equal(rmdir(folder), 0);
    takt_model_free(model);
    takt_runtime_free(runtime);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_that_lead_out_of_bounds_are_rebuilt)};
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
