#include "server/http/log.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/os.h"

enum {
    BATCH_BYTES = 64 * 1024,
    LOGGED_PATH_BYTES = 256,
    CLOSING_MS = 1000,
};

/* The loop fills one batch while the thread writes the other. */
struct server_log {
    FILE *file;
    takt_thread thread;
    takt_mutex mutex;
    takt_condition changed;
    char *filling;
    char *writing;
    size_t filled_bytes;
    size_t capacity;
    bool has_failed;
    bool is_closing;
    bool is_closed;
    char batches[];
};

static size_t batch_bytes(size_t body_bytes) {
    return BATCH_BYTES + 2 * body_bytes;
}

size_t server_log_bytes(size_t body_bytes) {
    return sizeof(server_log) + 2 * batch_bytes(body_bytes);
}

/* Not through stdio, whose lock a blocked write would keep from the rest of the program. */
static bool write_all(int handle, const char *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        const ssize_t written = write(handle, bytes + at, (unsigned)(size - at));
        if (written <= 0)
            return false;
        at += (size_t)written;
    }
    return true;
}

static void *write_batches(void *argument) {
    server_log *log = argument;
    const int handle = fileno(log->file);
    takt_mutex_lock(&log->mutex);
    while (log->filled_bytes > 0 || !log->is_closing) {
        if (log->filled_bytes == 0) {
            takt_condition_wait(&log->changed, &log->mutex);
            continue;
        }
        char *batch = log->filling;
        const size_t size = log->filled_bytes;
        log->filling = log->writing;
        log->writing = batch;
        log->filled_bytes = 0;

        takt_mutex_unlock(&log->mutex);
        const bool is_written = write_all(handle, batch, size);
        takt_mutex_lock(&log->mutex);
        log->has_failed |= !is_written;
    }
    log->is_closed = true;
    takt_condition_wake_all(&log->changed);
    takt_mutex_unlock(&log->mutex);
    return NULL;
}

static void close_file(FILE *file) {
    if (file != stdout)
        fclose(file);
}

static void free_log(server_log *log) {
    close_file(log->file);
    takt_condition_destroy(&log->changed);
    takt_mutex_destroy(&log->mutex);
    free(log);
}

takt_status server_log_open(FILE *file, size_t body_bytes, server_log **out, takt_error *error) {
    server_log *log = calloc(1, server_log_bytes(body_bytes));
    if (!log) {
        close_file(file);
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    }
    log->file = file;
    log->capacity = batch_bytes(body_bytes);
    log->filling = log->batches;
    log->writing = log->batches + log->capacity;
    takt_mutex_init(&log->mutex);
    takt_condition_init(&log->changed);

    const takt_status status = takt_thread_start(&log->thread, write_batches, log, error);
    if (status == TAKT_OK)
        *out = log;
    else
        free_log(log);
    return status;
}

void server_log_close(server_log *log) {
    if (!log)
        return;
    const uint64_t deadline_ns = takt_time_after(takt_os_now_ns(), CLOSING_MS);
    takt_mutex_lock(&log->mutex);
    log->is_closing = true;
    takt_condition_wake_all(&log->changed);
    for (bool in_time = true; in_time && !log->is_closed;)
        in_time = takt_condition_wait_until(&log->changed, &log->mutex, deadline_ns);
    const bool is_closed = log->is_closed;
    takt_mutex_unlock(&log->mutex);

    /* A thread that is stuck in a write keeps the log, and ends with the process. */
    if (!is_closed)
        return;
    takt_thread_join(log->thread);
    free_log(log);
}

bool server_log_end_line(server_log *log, server_writer *line) {
    server_put(line, "}\n");
    const size_t size = server_writer_size(line);
    takt_mutex_lock(&log->mutex);
    const bool fits = !line->is_cut && size <= log->capacity - log->filled_bytes;
    if (fits) {
        evbuffer_remove(line->bytes, log->filling + log->filled_bytes, size);
        log->filled_bytes += size;
        takt_condition_wake_all(&log->changed);
    }
    const bool had_failed = log->has_failed;
    log->has_failed = false;
    takt_mutex_unlock(&log->mutex);
    server_writer_clear(line);
    return fits && !had_failed;
}

void server_log_begin_line(server_writer *line) {
    const uint64_t now_ms = takt_os_calendar_ms();
    const time_t now = (time_t)(now_ms / 1000);
    char seconds[32];
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime(&now));
    server_put_format(line, "{\"time\":\"%s.%03uZ\"", seconds, (unsigned)(now_ms % 1000));
}

void server_put_asker(server_writer *line, const server_exchange *exchange) {
    server_put_member(line, "id", takt_text_of(exchange->id));
    server_put_member(line, "client", takt_text_of(exchange->client));
    server_put_member(line, "key", takt_text_of(exchange->key_name));
    if (exchange->request) {
        /* Without the query, where some clients put their key. */
        const takt_text path = takt_text_of(server_path(exchange));
        server_put_member(line, "method", takt_text_of(server_method_name(exchange)));
        server_put_member(line, "path",
                          (takt_text){path.bytes, takt_min(path.size, LOGGED_PATH_BYTES)});
    }
}

bool server_log_exchange(server_log *log, server_exchange *exchange, int status,
                         const server_fault *fault) {
    server_writer line = {.is_vital = true};
    server_log_begin_line(&line);
    server_put_asker(&line, exchange);
    const double ms = takt_milliseconds(takt_os_now_ns() - exchange->arrived_ns);
    server_put_format(&line, ",\"status\":%d,\"ms\":%.3f", status, ms);
    /* Not the message, which may quote the prompt. */
    if (fault) {
        server_put_member(&line, "error", takt_text_of(server_fault_classes[fault->kind].code));
        server_put_member(&line, "param", takt_text_of(fault->param));
    }
    server_put_moved(&line, &exchange->notes);
    if (!exchange->logged_request.is_cut)
        server_put_moved(&line, &exchange->logged_request);
    return server_log_end_line(log, &line);
}
