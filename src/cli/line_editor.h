/* Lines from stdin: with editing and history on a terminal, and plainly from a pipe. */
#ifndef TAKT_CLI_LINE_EDITOR_H
#define TAKT_CLI_LINE_EDITOR_H

#include "cli/input.h"

typedef struct cli_line_editor {
    bool is_terminal;
    void *editor; /* These two are libedit's, where the terminal does no editing of its own. */
    void *history;
} cli_line_editor;

/* Close the editor either way. */
takt_status cli_line_editor_open(cli_line_editor *lines, takt_error *error);
void cli_line_editor_close(cli_line_editor *lines);

/* Replaces the buffer's contents with the next line, its ending included. */
cli_line cli_line_editor_read(cli_line_editor *lines, cli_buffer *line);

#endif
