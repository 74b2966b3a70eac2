/* Where results go: stdout, or a file that appears only once it is whole. */
#ifndef TAKT_CLI_RECORDS_SINK_H
#define TAKT_CLI_RECORDS_SINK_H

#include "base/os.h"

typedef struct cli_sink {
    bool is_file;
    bool is_terminal;
    takt_new_file file;
    size_t written_bytes;
    takt_error failure; /* The first. */

    char pending[16 * 1024];
    size_t pending_size;
} cli_sink;

/* `path` is "-" for stdout. */
takt_status cli_sink_open(cli_sink *sink, const char *path, takt_error *error);
/* Publishes a file if `status` is TAKT_OK, and otherwise removes it. Returns the outcome. Does
 * nothing to a sink that is zeroed or already closed. */
takt_status cli_sink_close(cli_sink *sink, takt_status status, takt_error *error);

/* Takes whole characters. */
void cli_sink_write(cli_sink *sink, takt_text text);

static inline void cli_sink_print(cli_sink *sink, const char *string) {
    cli_sink_write(sink, takt_text_of(string));
}

/* Fails if any write has. With `is_awaited`, first hands a reader of stdout all there is. */
takt_status cli_sink_check(cli_sink *sink, bool is_awaited, takt_error *error);

#endif
