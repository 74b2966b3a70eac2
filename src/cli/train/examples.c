#include "cli/train/examples.h"

#include <xxhash.h>

#include "classic/linear_model.h"
#include "classic/ngrams.h"
#include "cli/records/table.h"

enum { FIRST_CAPACITY = 1024 };

static void mix_ngram(void *user, const takt_ngram *ngram) {
    uint64_t *fingerprint = user;
    *fingerprint = XXH3_64bits_withSeed(&ngram->key, sizeof ngram->key, *fingerprint);
}

static uint64_t fingerprint_of(takt_text text, uint64_t seed) {
    takt_visit_ngrams(text, mix_ngram, &seed);
    return seed;
}

/* An unusable row is reported. */
static bool is_usable(cli_table *table, const cli_row *row) {
    if (!takt_has_ngrams(row->text))
        cli_table_reject(table, row->line, "has no text");
    else if (!takt_has_ngrams(row->label))
        cli_table_reject(table, row->line, "has no label");
    else if (!takt_is_classifier_label(row->label))
        cli_table_reject(table, row->line, "has a label that is not one line of up to %d bytes",
                         TAKT_MAX_LABEL_BYTES);
    else
        return true;
    return false;
}

static bool make_room(cli_examples *examples, size_t *capacity, takt_arena *arena) {
    if (examples->count < *capacity)
        return true;
    *capacity = takt_max(2 * *capacity, FIRST_CAPACITY);
    cli_example *items = takt_arena_alloc(arena, *capacity, sizeof *items);
    if (items && examples->items)
        memcpy(items, examples->items, examples->count * sizeof *items);
    examples->items = items;
    return items != NULL;
}

static takt_status read_rows(cli_examples *examples, const cli_example_reader *reader,
                             cli_table *table, takt_error *error) {
    const cli_table_info *info = cli_table_get_info(table);
    size_t capacity = 0;
    size_t text_bytes = 0;
    for (const cli_row *row; (row = cli_table_next(table));) {
        if (!is_usable(table, row))
            continue;
        text_bytes += row->text.size;
        if (examples->count == TAKT_MAX_TRAINING_ROWS || text_bytes > TAKT_MAX_TRAINING_BYTES)
            return takt_fail(error, TAKT_ERR_LIMIT,
                             "%s is past the limit of %d rows or %zu MiB of text; use a sample",
                             info->name, TAKT_MAX_TRAINING_ROWS, takt_mib(TAKT_MAX_TRAINING_BYTES));

        cli_example example = {.fingerprint = fingerprint_of(row->text, reader->seed)};
        TAKT_TRY(cli_label_set_add(reader->labels, row->label, info->name, reader->arena,
                                   &example.label, error));
        example.text = (takt_text){takt_arena_copy(reader->arena, row->text), row->text.size};
        if (!example.text.bytes || !make_room(examples, &capacity, reader->arena))
            return takt_fail_memory(error, "reading the rows");
        examples->items[examples->count++] = example;
    }
    TAKT_TRY(cli_table_end(table, error));
    examples->skipped_count = info->bad_rows;
    if (examples->count == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has no row with both a text and a label",
                         info->name);
    return TAKT_OK;
}

takt_status cli_examples_read(cli_examples *examples, const cli_example_reader *reader,
                              const char *path, takt_error *error) {
    *examples = (cli_examples){0};
    cli_table *table = NULL;
    TAKT_TRY(cli_table_open(&table, reader->arguments, path, CLI_LABELS_REQUIRED, error));
    cli_table_show_progress(table, "reading");

    takt_budget *budget = reader->arena->budget;
    const size_t table_bytes = cli_table_get_info(table)->most_bytes;
    if (!takt_budget_reserve(budget, table_bytes)) {
        cli_table_close(table);
        return takt_fail_memory(error, "reading the rows");
    }
    const takt_status status = read_rows(examples, reader, table, error);
    cli_table_close(table);
    takt_budget_release(budget, table_bytes);
    return status;
}
