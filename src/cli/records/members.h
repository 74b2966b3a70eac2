/* Splits a line of JSON into its members. Values keep their spelling, so that a long serial number
 * or a price is written back as it came. */
#ifndef TAKT_CLI_RECORDS_MEMBERS_H
#define TAKT_CLI_RECORDS_MEMBERS_H

#include "base/json.h"
#include "base/limits.h"

typedef struct cli_members {
    json_t *object;
    takt_text names[TAKT_MAX_COLUMNS];
    takt_text values[TAKT_MAX_COLUMNS]; /* Inside the line. */
    size_t count;
} cli_members;

/* Parses any value, within TAKT_MAX_ROW_JSON_BYTES. Every number becomes a real. */
takt_status cli_parse_value(json_t **value, takt_text text, takt_error *error);

/* Replaces the members. A failure's words can follow "line 7". */
takt_status cli_members_split(cli_members *members, takt_text line, takt_error *error);
void cli_members_free(cli_members *members);

/* A string's contents, nothing for null, and any other value's spelling. */
takt_text cli_members_text(const cli_members *members, size_t index);

#endif
