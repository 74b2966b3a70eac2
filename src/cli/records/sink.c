#include "cli/records/sink.h"

#include "cli/output.h"
#include "cli/system.h"

takt_status cli_sink_open(cli_sink *sink, const char *path, takt_error *error) {
    if (strcmp(path, "-") == 0) {
        sink->is_terminal = cli_is_terminal(stdout);
        return TAKT_OK;
    }
    TAKT_TRY(takt_new_file_begin(&sink->file, path, error));
    sink->is_file = true;
    return TAKT_OK;
}

static void write_pending(cli_sink *sink) {
    if (!sink->is_file)
        fwrite(sink->pending, 1, sink->pending_size, stdout);
    else if (sink->failure.status == TAKT_OK)
        takt_new_file_write(&sink->file, sink->written_bytes, sink->pending, sink->pending_size,
                            &sink->failure);
    sink->written_bytes += sink->pending_size;
    sink->pending_size = 0;
}

void cli_sink_write(cli_sink *sink, takt_text text) {
    if (sink->is_terminal) {
        cli_print_text(text);
        return;
    }
    for (size_t at = 0; at < text.size;) {
        if (sink->pending_size == sizeof sink->pending)
            write_pending(sink);
        const size_t size = takt_min(text.size - at, sizeof sink->pending - sink->pending_size);
        memcpy(sink->pending + sink->pending_size, text.bytes + at, size);
        sink->pending_size += size;
        at += size;
    }
}

takt_status cli_sink_check(cli_sink *sink, bool is_awaited, takt_error *error) {
    if (sink->failure.status != TAKT_OK)
        return takt_fail(error, sink->failure.status, "%s", sink->failure.message);
    if (sink->is_file || !(is_awaited || ferror(stdout)))
        return TAKT_OK;
    write_pending(sink);
    return cli_flush(error);
}

takt_status cli_sink_close(cli_sink *sink, takt_status status, takt_error *error) {
    write_pending(sink);
    if (status == TAKT_OK)
        status = cli_sink_check(sink, true, error);
    if (sink->is_file)
        status = takt_new_file_end(&sink->file, status, error);
    sink->is_file = false;
    return status;
}
