/* Writes each row of a table again, with more columns after its own. */
#ifndef TAKT_CLI_RECORDS_WRITER_H
#define TAKT_CLI_RECORDS_WRITER_H

#include "cli/records/sink.h"
#include "cli/records/table.h"

typedef enum cli_layout {
    CLI_LAYOUT_CSV,
    CLI_LAYOUT_JSON_LINES,
    CLI_LAYOUT_LIST /* For one text: a line for each added column. */
} cli_layout;

/* One with no bytes is empty in CSV, and null in JSON. */
typedef struct cli_cell {
    takt_text text;
    bool is_json; /* Spelt as a JSON value already. */
} cli_cell;

typedef struct cli_writer {
    cli_sink sink;
    cli_layout layout;
    char delimiter;

    const takt_text *added_names; /* Borrowed. */
    size_t added_count;
} cli_writer;

/* Names the added columns, and writes CSV's header. */
void cli_writer_begin(cli_writer *writer, const cli_table_info *table, const takt_text *names,
                      size_t count);
/* `added` has a cell for each of those names. */
void cli_writer_row(cli_writer *writer, const cli_row *row, const cli_cell *added);

#endif
