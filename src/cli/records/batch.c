#include "cli/records/batch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/output.h"
#include "cli/overwrite.h"
#include "cli/system.h"

enum { USUAL_STREAMS = 4, MOST_HELD_BYTES = TAKT_MAX_ROW_BYTES };

const cli_option cli_one_text_option = {"text", "TEXT", "One text, in place of a file", CLI_STRING};
const cli_option cli_rows_output_option = {
    "output", "FILE", "Write here, once it is whole (default: stdout)", CLI_PATH, .letter = 'o'};
const cli_option cli_rows_json_option = {"json", NULL, "Write one JSON object for each row",
                                         CLI_FLAG};
const cli_option cli_rows_streams_option = {
    "streams",   "N",        "Limit on rows computed at once (default: 4, or 1 from a pipe)",
    CLI_INTEGER, .least = 1, .most = CLI_MOST_FLIGHTS};

/* ---- Opening ---- */

static const char *input_path(const cli_arguments *arguments) {
    return arguments->operands[1] ? arguments->operands[1] : "-";
}

static takt_status open_one_text(cli_batch *batch, const char *text, takt_error *error) {
    static const cli_option *const file_options[] = {CLI_TABLE_OPTIONS, &cli_label_column_option};
    for (size_t i = 0; i < TAKT_COUNT(file_options); i++)
        TAKT_TRY(cli_excludes(batch->arguments, file_options[i], &cli_one_text_option, error));
    if (batch->arguments->operands[1])
        return cli_fail_usage(error,
                              "give a FILE or --text, not both; text with spaces needs quotes");
    if (cli_trim(takt_text_of(text)).size == 0)
        return cli_fail_usage(error, "--text is empty");
    return cli_table_of_text(&batch->table, text, error);
}

static takt_status open_input(cli_batch *batch, cli_labels labels, takt_error *error) {
    const cli_arguments *arguments = batch->arguments;
    const char *text = cli_string(arguments, &cli_one_text_option, NULL);
    if (text)
        return open_one_text(batch, text, error);
    if (!arguments->operands[1] && cli_is_terminal(stdin))
        return cli_fail_usage(error, "give a FILE, --text TEXT, or - to type texts");
    const char *path = input_path(arguments);
    if (strchr(path, ' ') && !takt_path_exists(path))
        return takt_fail(error, TAKT_ERR_IO, "there is no file '%s'; for a text, give --text",
                         path);
    return cli_table_open(&batch->table, arguments, path, labels, error);
}

takt_status cli_batch_check_output(const cli_batch *batch, const cli_option *option,
                                   takt_error *error) {
    const cli_arguments *arguments = batch->arguments;
    const char *output = cli_string(arguments, option, "-");
    if (strcmp(output, "-") == 0)
        return TAKT_OK;
    bool is_taken = cli_would_replace(output, input_path(arguments)) ||
                    cli_would_replace(output, arguments->operands[0]);
    /* An output that is begun has only its partial name so far. */
    const cli_sink *rows = &batch->writer.sink;
    is_taken |= rows->is_file && cli_would_replace(output, rows->file.partial_path.text);
    for (size_t i = 0; i < arguments->value_count; i++) {
        const cli_value *other = &arguments->values[i];
        if (other->option != option && cli_takes_path(other->option))
            is_taken |= cli_would_replace(output, other->string);
    }
    if (is_taken)
        return cli_fail_usage(error, "--%s %s would replace a file that this command uses",
                              option->name, output);
    return TAKT_OK;
}

static takt_status open_output(cli_batch *batch, bool is_always_json, takt_error *error) {
    const cli_arguments *arguments = batch->arguments;
    const cli_table_info *table = cli_table_get_info(batch->table);
    const char *path = cli_string(arguments, &cli_rows_output_option, "-");
    const bool wants_csv = takt_ends_with(path, ".csv");
    cli_writer *writer = &batch->writer;
    if (is_always_json || cli_given(arguments, &cli_rows_json_option) ||
        table->form == CLI_FORM_JSON_LINES || takt_ends_with(path, ".jsonl"))
        writer->layout = CLI_LAYOUT_JSON_LINES;
    else if (cli_given(arguments, &cli_one_text_option) && !wants_csv)
        writer->layout = CLI_LAYOUT_LIST;
    if (wants_csv && writer->layout == CLI_LAYOUT_JSON_LINES && !table->is_empty)
        return cli_fail_usage(error, "%s would hold JSON Lines; name it .jsonl", path);

    writer->delimiter = table->delimiter;
    if (writer->delimiter == '\0')
        writer->delimiter = table->form == CLI_FORM_CSV || wants_csv ? ',' : '\t';
    TAKT_TRY(cli_batch_check_output(batch, &cli_rows_output_option, error));
    return cli_sink_open(&writer->sink, path, error);
}

takt_status cli_batch_open(cli_batch *batch, const cli_arguments *arguments, cli_labels labels,
                           bool is_always_json, takt_error *error) {
    batch->arguments = arguments;
    TAKT_TRY(open_input(batch, labels, error));
    /* On a pipe, a row's answer must not wait for the row after it. */
    const bool is_alone =
        cli_table_get_info(batch->table)->is_live || cli_given(arguments, &cli_one_text_option);
    batch->streams = cli_count(arguments, &cli_rows_streams_option, is_alone ? 1 : USUAL_STREAMS);
    batch->width = batch->streams;
    return open_output(batch, is_always_json, error);
}

size_t cli_batch_bytes(const cli_batch *batch) {
    /* The last row that is taken on has its names, its cells, and its text and label again. */
    const size_t rows_bytes = MOST_HELD_BYTES + 3 * TAKT_MAX_ROW_BYTES;
    return cli_table_get_info(batch->table)->most_bytes + rows_bytes;
}

/* ---- Running ---- */

static takt_status take_off(cli_batch *batch, const cli_work *work, const cli_row *row,
                            takt_error *error) {
    cli_flight *flight = cli_batch_flight(batch, batch->count);
    *flight = (cli_flight){.row = cli_row_copy(row), .start_ns = takt_os_now_ns()};
    if (!flight->row)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    batch->count++;
    batch->rows++;
    batch->empty_rows += row->text.size == 0;
    batch->held_bytes += cli_row_bytes(row);

    takt_status status = TAKT_OK;
    if (row->text.size == 0)
        takt_error_set(&flight->refusal, TAKT_OK, "the text is empty");
    else
        status = work->start(work->user, flight, error);
    batch->slow_count += flight->is_slow;
    return status;
}

static void drop_first(cli_batch *batch, const cli_work *work) {
    cli_flight *flight = cli_batch_flight(batch, 0);
    batch->held_bytes -= cli_row_bytes(flight->row);
    batch->slow_count -= flight->is_slow;
    batch->first = (batch->first + 1) % CLI_MOST_FLIGHTS;
    batch->count--;
    work->free_handle(flight->handle);
    free(flight->row);
}

static takt_status land_first(cli_batch *batch, const cli_work *work, takt_error *error) {
    cli_flight *flight = cli_batch_flight(batch, 0);
    const bool is_awaited = flight->is_slow || cli_table_get_info(batch->table)->is_live;
    TAKT_TRY(work->finish(work->user, flight, error));
    if (flight->refusal.status != TAKT_OK)
        cli_table_reject(batch->table, flight->row->line, "has no answer: %s",
                         flight->refusal.message);
    drop_first(batch, work);
    return cli_sink_check(&batch->writer.sink, is_awaited, error);
}

static bool must_land(const cli_batch *batch) {
    if (batch->count == 0)
        return false;
    return !batch->flights[batch->first].is_slow || batch->slow_count >= batch->width ||
           batch->count == CLI_MOST_FLIGHTS || batch->held_bytes > MOST_HELD_BYTES;
}

static takt_status fly_all(cli_batch *batch, const cli_work *work, takt_error *error) {
    for (const cli_row *row; (row = cli_table_next(batch->table));) {
        TAKT_TRY(take_off(batch, work, row, error));
        while (must_land(batch))
            TAKT_TRY(land_first(batch, work, error));
    }
    while (batch->count > 0)
        TAKT_TRY(land_first(batch, work, error));
    return cli_table_end(batch->table, error);
}

takt_status cli_batch_run(cli_batch *batch, const cli_work *work, takt_error *error) {
    /* Rows on a terminal are their own sign of progress. */
    if (!batch->writer.sink.is_terminal)
        cli_table_show_progress(batch->table, work->label);
    const takt_status status = fly_all(batch, work, error);
    while (batch->count > 0)
        drop_first(batch, work);
    TAKT_TRY(status);
    TAKT_TRY(cli_sink_check(&batch->writer.sink, true, error));

    const cli_table_info *table = cli_table_get_info(batch->table);
    if (batch->rows + table->bad_rows == 0)
        cli_note("%s has no rows", table->name);
    if (batch->empty_rows > 0)
        cli_note("%s has no text in %" PRIu64 " of its %" PRIu64 " rows, which got no answer",
                 table->name, batch->empty_rows, batch->rows);
    return TAKT_OK;
}

takt_status cli_batch_close(cli_batch *batch, takt_status status, takt_error *error) {
    const uint64_t bad_rows = batch->table ? cli_table_get_info(batch->table)->bad_rows : 0;
    cli_table_close(batch->table);
    TAKT_TRY(cli_sink_close(&batch->writer.sink, status, error));
    if (bad_rows > 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%" PRIu64 " row%s bad; any others were written",
                         bad_rows, bad_rows == 1 ? " was" : "s were");
    return TAKT_OK;
}
