/* The lines of a file or stdin, as UTF-8. Lines are decoded one by one, so that bad bytes spoil no
 * other, and are held until they are forgotten, so that a reader can look ahead and come back. */
#ifndef TAKT_CLI_RECORDS_LINES_H
#define TAKT_CLI_RECORDS_LINES_H

#include "cli/records/encoding.h"

typedef enum cli_line_fault {
    CLI_LINE_SOUND,
    CLI_LINE_OVERLONG, /* Its text is empty. */
    CLI_LINE_UNDECODABLE,
    CLI_LINE_HAS_NUL
} cli_line_fault;

typedef struct cli_text_line {
    takt_text text; /* Without its ending. Valid until lines are forgotten. */
    uint64_t number;
    cli_line_fault fault;
} cli_text_line;

typedef struct cli_lines_place {
    size_t offset;
    uint64_t lines_before;
} cli_lines_place;

typedef struct cli_lines {
    const char *name;
    FILE *stream;
    bool is_live; /* A pipe or a terminal, whose next line may be long in coming. */
    uint64_t total_bytes;
    uint64_t read_bytes;
    int read_errno;

    const cli_encoding *encoding;
    cli_decoder *decoder;
    bool has_mark; /* UTF-8's byte order mark. */
    bool is_big_endian;
    bool after_return;
    bool has_ended;

    cli_buffer raw;
    cli_buffer held;
    size_t kept_from;
    cli_lines_place place; /* Of the next line. Set it to an earlier value to go back. */
} cli_lines;

/* The most that is ever resident: the raw line, three held ones, and a decoder's own. */
enum { CLI_LINES_BYTES = 6 * TAKT_MAX_ROW_BYTES };

/* `path` may be "-". Close the lines either way. */
takt_status cli_lines_open(cli_lines *lines, const char *path, const char *encoding,
                           takt_error *error);
void cli_lines_close(cli_lines *lines);

/* False at the end, and more than TAKT_MAX_ROW_BYTES past what was forgotten. */
bool cli_lines_next(cli_lines *lines, cli_text_line *line);
/* Gives up going back to before the present place. */
void cli_lines_forget(cli_lines *lines);

/* Fails if the lines ended because reading did. */
takt_status cli_lines_check(const cli_lines *lines, takt_error *error);
/* Fails for a line that is not sound, with words that can follow "line 7". */
takt_status cli_lines_judge(const cli_lines *lines, cli_line_fault fault, takt_error *error);

#endif
