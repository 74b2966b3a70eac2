/* One row of a table, whatever the form of its file. */
#ifndef TAKT_CLI_RECORDS_ROW_H
#define TAKT_CLI_RECORDS_ROW_H

#include "base/error.h"

/* Every text in it is valid UTF-8, and none need end with a NUL. */
typedef struct cli_row {
    uint64_t line;  /* Where it starts, from 1. */
    takt_text text; /* These two have no space around them, and may be empty. */
    takt_text label;

    size_t cell_count;
    const takt_text *names;
    const takt_text *cells;
    bool has_json_cells; /* Each cell is a value as the file spells it, and not a text. */
} cli_row;

#define CLI_NO_COLUMN SIZE_MAX

takt_text cli_trim(takt_text text);

/* Letter case and the space around a name make no difference. */
bool cli_names_match(takt_text name, takt_text other);
/* The name that is spelt just so, else the first that matches, else CLI_NO_COLUMN. */
size_t cli_find_name(const takt_text *names, size_t count, takt_text name);

/* A copy takes one block of cli_row_bytes(), for free(). NULL if there is no memory. */
cli_row *cli_row_copy(const cli_row *row);
size_t cli_row_bytes(const cli_row *row);

#endif
