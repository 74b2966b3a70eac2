/* The columns that a verdict adds to its row. */
#ifndef TAKT_CLI_RECORDS_COLUMNS_H
#define TAKT_CLI_RECORDS_COLUMNS_H

#include "cli/records/truth.h"
#include "cli/records/writer.h"

/* After the answer's: confidence, sure, rung and why. */
enum { CLI_VERDICT_COLUMNS = 4 };

typedef struct cli_columns {
    const takt_task_info *task;
    takt_text labels[TAKT_MAX_LABELS];
    json_t *schema;
    takt_text properties[TAKT_MAX_SCHEMA_PROPERTIES];
    size_t property_count;
    bool spreads_fields; /* Each property has a column. */

    takt_text names[TAKT_MAX_SCHEMA_PROPERTIES + CLI_VERDICT_COLUMNS];
    cli_cell cells[TAKT_MAX_SCHEMA_PROPERTIES + CLI_VERDICT_COLUMNS];
    size_t answer_count;
    cli_members fields; /* Of the last verdict. */
} cli_columns;

/* Names the columns to the writer. */
void cli_columns_begin(cli_columns *columns, const takt_task_info *task, cli_writer *writer,
                       const cli_table_info *table);
void cli_columns_free(cli_columns *columns);

/* Writes a row with its verdict, and marks that against the row's truth. The row is written even
 * if this fails, with words that can follow "line 7". */
takt_status cli_columns_write(cli_columns *columns, cli_writer *writer, const cli_row *row,
                              const takt_verdict *verdict, cli_marks *marks, takt_error *error);

#endif
