/* Holds a verdict against what a row says is true. */
#ifndef TAKT_CLI_RECORDS_TRUTH_H
#define TAKT_CLI_RECORDS_TRUTH_H

#include "cli/records/members.h"
#include "cli/records/row.h"

/* A label counts as one value. With none checked, the row has no truth. */
typedef struct cli_marks {
    size_t checked;
    size_t right;
    bool is_unknown; /* The true label is none of the task's. */
} cli_marks;

/* `answer` may be NULL. */
cli_marks cli_mark_label(const cli_row *row, const char *answer, const takt_text *labels,
                         size_t label_count);

/* The true fields are the object in the row's `fields` column, or else the columns that are named
 * as the schema's properties. `answer` may be NULL. A failure's words can follow "line 7". */
takt_status cli_mark_fields(cli_marks *marks, const cli_row *row, const json_t *answer,
                            const takt_text *properties, size_t property_count, takt_error *error);

#endif
