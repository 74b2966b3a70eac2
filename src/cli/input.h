/* Text from a file or stdin, up to a limit that keeps it inside the budget. */
#ifndef TAKT_CLI_INPUT_H
#define TAKT_CLI_INPUT_H

#include "base/os.h"

/* Pages that are reserved at once, and become resident only as they fill. */
typedef struct cli_buffer {
    char *bytes;
    size_t size;
    size_t capacity;
} cli_buffer;

takt_status cli_buffer_reserve(cli_buffer *buffer, size_t capacity, takt_error *error);
/* Does nothing to a buffer that is zeroed or already freed. */
void cli_buffer_free(cli_buffer *buffer);

static inline takt_text cli_buffer_text(const cli_buffer *buffer) {
    return (takt_text){buffer->bytes, buffer->size};
}

bool cli_is_utf8(takt_text text);

/* Fills the buffer from a file, or from stdin if `path` is "-", and checks that it is UTF-8.
 * More than the buffer holds gives TAKT_ERR_LIMIT. */
takt_status cli_read_text(cli_buffer *buffer, const char *path, takt_error *error);

typedef enum cli_line {
    CLI_LINE_READ,
    CLI_LINE_TOO_LONG, /* For the buffer. All of it has been consumed. */
    CLI_LINE_NONE      /* The input ended, or a signal came. */
} cli_line;

/* Replaces the buffer's contents with the next line, its ending included. */
cli_line cli_read_line(FILE *stream, cli_buffer *line);

/* Drops what editors add to a text: a byte order mark, carriage returns in line endings, and the
 * last line's ending. NUL bytes are refused, as the sign of another encoding. */
takt_status cli_tidy_text(cli_buffer *buffer, const char *path, takt_error *error);

#endif
