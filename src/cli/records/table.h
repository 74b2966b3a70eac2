/* Streams the rows of CSV, JSON Lines or plain lines, from a file or stdin, in constant memory.
 * docs/records.md says what it reads.
 *
 *     cli_table *table = NULL;
 *     TAKT_TRY(cli_table_open(&table, arguments, path, CLI_LABELS_REQUIRED, error));
 *     for (const cli_row *row; (row = cli_table_next(table));)
 *         use(row->text, row->label, row->line);
 *     status = cli_table_end(table, error);
 *     cli_table_close(table);
 */
#ifndef TAKT_CLI_RECORDS_TABLE_H
#define TAKT_CLI_RECORDS_TABLE_H

#include "base/limits.h"
#include "cli/arguments.h"
#include "cli/records/row.h"

extern const cli_option cli_table_format_option;
extern const cli_option cli_encoding_option;
extern const cli_option cli_delimiter_option;
extern const cli_option cli_no_header_option;
extern const cli_option cli_text_column_option;
extern const cli_option cli_label_column_option;

/* For the table of a command that reads rows. One that reads labels adds their option. */
#define CLI_TABLE_OPTIONS                                                                          \
    &cli_table_format_option, &cli_encoding_option, &cli_delimiter_option, &cli_no_header_option,  \
        &cli_text_column_option

typedef struct cli_table cli_table;

typedef enum cli_labels { CLI_LABELS_IGNORED, CLI_LABELS_OPTIONAL, CLI_LABELS_REQUIRED } cli_labels;

typedef enum cli_form { CLI_FORM_CSV, CLI_FORM_JSON_LINES, CLI_FORM_LINES } cli_form;

typedef struct cli_table_info {
    const char *name; /* The path, or "stdin". */
    cli_form form;
    bool is_empty;     /* Then it counts as JSON Lines, which needs no header. */
    bool is_live;      /* A pipe or a terminal, whose next row may be long in coming. */
    size_t most_bytes; /* That reading it can make resident. */
    uint64_t bad_rows; /* So far. */

    /* Of all but JSON Lines, where each row has its own. */
    const takt_text *names;
    size_t column_count;
    bool has_header;
    char delimiter;
    bool wants_mark;    /* It has a byte order mark or is not UTF-8, as a spreadsheet's files do. */
    bool has_separator; /* It starts with Excel's "sep=" line. */
} cli_table_info;

/* Reads as far as the header. `path` may be "-". On failure there is nothing to close. */
takt_status cli_table_open(cli_table **out, const cli_arguments *arguments, const char *path,
                           cli_labels labels, takt_error *error);
/* A table of one plain line, which is `text`, whatever lines that has. */
takt_status cli_table_of_text(cli_table **out, const char *text, takt_error *error);
/* Does nothing to NULL. */
void cli_table_close(cli_table *table);

const cli_table_info *cli_table_get_info(const cli_table *table);

/* From now on, reading draws a progress bar, unless --quiet was given. */
void cli_table_show_progress(cli_table *table, const char *label);

/* The next row, which is valid until the next call, or NULL if there is no more to read. Blank rows
 * are passed over. So are bad ones, which are counted, and reported on stderr with their lines. */
const cli_row *cli_table_next(cli_table *table);

/* Counts and reports a row that the caller finds bad, in words that can follow "line 7". */
void cli_table_reject(cli_table *table, uint64_t line, const char *format, ...) TAKT_PRINTF(3, 4);

/* After the last row. Fails if it was the last because reading failed or was interrupted. */
takt_status cli_table_end(cli_table *table, takt_error *error);

#endif
