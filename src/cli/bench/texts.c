#include "cli/bench/texts.h"

#include <stdlib.h>

#include "bench/call.h"
#include "cli/records/table.h"

/* What a row's item points to. */
typedef struct kept_row {
    takt_message message;
    takt_text label;
} kept_row;

static takt_text copy_text(takt_arena *arena, takt_text text) {
    return (takt_text){takt_arena_copy(arena, text), text.size};
}

static bool add_row(bench_list *items, const cli_row *row, takt_arena *arena) {
    kept_row *kept = takt_arena_alloc(arena, 1, sizeof *kept);
    if (!kept)
        return false;
    *kept = (kept_row){{"user", copy_text(arena, row->text)}, copy_text(arena, row->label)};
    const bool has_label = row->label.size > 0;
    const bench_item item = {
        .line = row->line,
        .messages = &kept->message,
        .message_count = 1,
        .schema = takt_text_of(""),
        .match = has_label ? BENCH_MATCH_LABEL : BENCH_MATCH_NONE,
        .expected = &kept->label,
        .expected_count = has_label,
    };
    return kept->message.content.bytes && kept->label.bytes &&
           bench_list_append(items, &item, 1, sizeof item, SIZE_MAX);
}

static takt_status read_rows(bench_list *items, cli_table *table, takt_arena *arena,
                             takt_error *error) {
    const cli_table_info *info = cli_table_get_info(table);
    for (const cli_row *row; (row = cli_table_next(table));) {
        if (items->count == TAKT_MAX_WORKLOAD_LINES)
            return takt_fail(error, TAKT_ERR_LIMIT, "%s has more than %d rows", info->name,
                             TAKT_MAX_WORKLOAD_LINES);
        if (!add_row(items, row, arena))
            return takt_fail_memory(error, info->name);
    }
    TAKT_TRY(cli_table_end(table, error));
    /* Leaving rows out would change what is measured. */
    if (info->bad_rows > 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has rows that cannot be read", info->name);
    if (items->count == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has no texts", info->name);
    return TAKT_OK;
}

static takt_status keep_items(bench_workload *workload, const char *path, const bench_list *items,
                              takt_arena *arena, takt_error *error) {
    bench_item *kept = takt_arena_alloc(arena, items->count, sizeof *kept);
    if (!kept)
        return takt_fail_memory(error, path);
    memcpy(kept, items->items, items->count * sizeof *kept);
    return bench_workload_of_items(workload, path, kept, items->count, arena, error);
}

takt_status cli_texts_read(bench_workload *workload, const cli_arguments *arguments,
                           const char *path, takt_arena *arena, takt_error *error) {
    cli_table *table = NULL;
    TAKT_TRY(cli_table_open(&table, arguments, path, CLI_LABELS_OPTIONAL, error));
    bench_list items = {0};
    takt_status status = read_rows(&items, table, arena, error);
    cli_table_close(table);
    if (status == TAKT_OK)
        status = keep_items(workload, path, &items, arena, error);
    free(items.items);
    return status;
}
