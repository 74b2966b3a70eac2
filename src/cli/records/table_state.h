/* What opening a table leaves for reading it. */
#ifndef TAKT_CLI_RECORDS_TABLE_STATE_H
#define TAKT_CLI_RECORDS_TABLE_STATE_H

#include "cli/progress.h"
#include "cli/records/header.h"
#include "cli/records/members.h"
#include "cli/records/table.h"

struct cli_table {
    cli_table_info info;
    cli_lines lines;
    cli_header header;
    cli_cells cells;
    cli_members members;
    cli_row row;
    const char *only_text; /* In place of any lines, until it has been read. */

    bool may_have_title; /* It is read as plain lines because its first was no header. */
    bool is_quiet;
    cli_progress progress;
};

#endif
