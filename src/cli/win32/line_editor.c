/* The console edits lines and keeps their history itself. */
#include "cli/line_editor.h"

#include "cli/output.h"
#include "cli/system.h"

takt_status cli_line_editor_open(cli_line_editor *lines, takt_error *error) {
    (void)error;
    *lines = (cli_line_editor){.is_terminal = cli_is_terminal(stdin)};
    return TAKT_OK;
}

void cli_line_editor_close(cli_line_editor *lines) {
    (void)lines;
}

cli_line cli_line_editor_read(cli_line_editor *lines, cli_buffer *line) {
    if (lines->is_terminal)
        cli_print_aside("> ");
    const cli_line outcome = cli_read_line(stdin, line);
    if (lines->is_terminal && outcome == CLI_LINE_NONE)
        cli_print_aside("\n");
    return outcome;
}
