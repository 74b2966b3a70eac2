/* Splits a row of CSV into cells, with libcsv. */
#ifndef TAKT_CLI_RECORDS_CELLS_H
#define TAKT_CLI_RECORDS_CELLS_H

#include "cli/records/lines.h"

/* No sound line has this, so a row split by it is one cell. */
#define CLI_NO_DELIMITER '\0'

typedef struct cli_cells {
    takt_text items[TAKT_MAX_COLUMNS];
    size_t count;
    size_t filled_count; /* Up to the last that is not blank. */
    cli_buffer bytes;

    bool is_whole;
    bool is_too_large;
} cli_cells;

bool cli_has_paired_quotes(takt_text text);

/* Splits the row that starts with `first`, the line just read, and reads on if a quoted cell does.
 * A failure's words can follow "line 7". If they are about its quotes, the lines are left after
 * `first`, so that a stray quote swallows no other row. */
takt_status cli_cells_split(cli_cells *cells, cli_lines *lines, const cli_text_line *first,
                            char delimiter, takt_error *error);

#endif
