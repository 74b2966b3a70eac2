/* Finds a CSV's delimiter, its header and the columns that are wanted, from its first lines. */
#ifndef TAKT_CLI_RECORDS_HEADER_H
#define TAKT_CLI_RECORDS_HEADER_H

#include "cli/records/cells.h"
#include "cli/records/row.h"

/* A column as the user asks for it. */
typedef struct cli_column {
    const char *name; /* Or a number, from 1. NULL if the column is not wanted. */
    const char *option;
    bool is_required;
    size_t index; /* Once it is found; otherwise CLI_NO_COLUMN. */
} cli_column;

typedef struct cli_header {
    cli_column text;
    cli_column label;
    char delimiter;     /* CLI_NO_DELIMITER until it is known, and for a single column. */
    bool is_absent;     /* The first row is data, and the columns' names are their numbers. */
    bool has_separator; /* The file starts with Excel's "sep=" line. */

    cli_cells names;
    bool is_padded; /* They had spaces around them, so the cells' are no data either. */
    uint64_t line;
    uint64_t title_lines; /* Those above it that are not blank. */
} cli_header;

/* CLI_NO_COLUMN unless the name is a number. */
size_t cli_column_number(const cli_column *column);

/* Looks at up to `most_lines`, and leaves the lines at the first row of data. If it fails, it
 * leaves them where they were. */
takt_status cli_header_find(cli_header *header, cli_lines *lines, size_t most_lines,
                            takt_error *error);

/* For a line that was just read, when no header could be waited for. */
bool cli_header_would_be(cli_header *header, cli_lines *lines, const cli_text_line *line);

#endif
