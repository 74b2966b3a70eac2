/* Lines from stdin: with editing and history on a terminal, and plainly from a pipe. */
#ifndef TAKT_CLI_LINE_EDITOR_H
#define TAKT_CLI_LINE_EDITOR_H

#include <histedit.h>

#include "cli/input.h"

typedef struct cli_line_editor {
    EditLine *editor; /* NULL when stdin is not a terminal. */
    History *history;
} cli_line_editor;

typedef enum cli_line {
    CLI_LINE_READ,
    CLI_LINE_TOO_LONG, /* For the buffer. All of it has been consumed. */
    CLI_LINE_NONE      /* The input ended, or a signal came. */
} cli_line;

/* Close the editor either way. */
takt_status cli_line_editor_open(cli_line_editor *lines, takt_error *error);
void cli_line_editor_close(cli_line_editor *lines);

/* Replaces the buffer's contents with the next line, its ending included. */
cli_line cli_line_editor_read(cli_line_editor *lines, cli_buffer *line);

#endif
