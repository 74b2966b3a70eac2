#include "cli/line_editor.h"

#include <histedit.h>
#include <locale.h>

#include "cli/output.h"
#include "cli/system.h"

enum { HISTORY_LINES = 200 };

static const char *prompt(EditLine *editor) {
    (void)editor;
    return "> ";
}

takt_status cli_line_editor_open(cli_line_editor *lines, takt_error *error) {
    *lines = (cli_line_editor){.is_terminal = cli_is_terminal(stdin)};
    if (!lines->is_terminal)
        return TAKT_OK;
    /* takt's text is UTF-8 whatever LANG says, and a container often has no LANG at all. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* Typing stays off stdout, which may be on its way to a file. */
    lines->editor = el_init("takt", stdin, cli_is_terminal(stdout) ? stdout : stderr, stderr);
    lines->history = history_init();
    if (!lines->editor || !lines->history)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the line editor did not start");

    HistEvent event;
    history(lines->history, &event, H_SETSIZE, HISTORY_LINES);
    history(lines->history, &event, H_SETUNIQUE, 1);
    el_set(lines->editor, EL_HIST, history, lines->history);
    el_set(lines->editor, EL_PROMPT, prompt);
    el_set(lines->editor, EL_EDITOR, "emacs");
    el_set(lines->editor, EL_SIGNAL, 1);
    /* As in a shell. libedit's own Ctrl-W kills back to the mark, and its Ctrl-R only redraws. */
    el_set(lines->editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(lines->editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(lines->editor, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(lines->editor, NULL);
    return TAKT_OK;
}

void cli_line_editor_close(cli_line_editor *lines) {
    if (lines->editor)
        el_end(lines->editor);
    if (lines->history)
        history_end(lines->history);
}

static cli_line read_edited(cli_line_editor *lines, cli_buffer *line) {
    int count = 0;
    const char *typed = el_gets(lines->editor, &count);
    if (!typed || count <= 0) {
        cli_print_aside("\n");
        return CLI_LINE_NONE;
    }
    const size_t size = strlen(typed);
    if (size > line->capacity)
        return CLI_LINE_TOO_LONG;
    HistEvent event;
    if (typed[0] != '\n')
        history(lines->history, &event, H_ENTER, typed);
    memcpy(line->bytes, typed, size);
    line->size = size;
    return CLI_LINE_READ;
}

cli_line cli_line_editor_read(cli_line_editor *lines, cli_buffer *line) {
    line->size = 0;
    return lines->is_terminal ? read_edited(lines, line) : cli_read_line(stdin, line);
}
