#include "server/http/writer.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "server/http/pool.h"

size_t server_writer_size(const server_writer *writer) {
    return writer->bytes ? evbuffer_get_length(writer->bytes) : 0;
}

void server_writer_clear(server_writer *writer) {
    if (writer->bytes)
        evbuffer_free(writer->bytes);
    *writer = (server_writer){.is_vital = writer->is_vital};
}

takt_text server_writer_text(server_writer *writer) {
    const size_t size = server_writer_size(writer);
    const char *bytes = size > 0 ? (const char *)evbuffer_pullup(writer->bytes, -1) : "";
    writer->is_cut |= !bytes;
    return bytes ? (takt_text){bytes, size} : takt_text_of("");
}

void server_writer_keep_last(server_writer *writer, size_t size) {
    if (writer->bytes)
        evbuffer_drain(writer->bytes, server_writer_size(writer) - size);
}

static bool has_buffer(server_writer *out) {
    if (!out->bytes)
        out->bytes = evbuffer_new();
    return out->bytes != NULL;
}

void server_put_bytes(server_writer *out, takt_text text) {
    /* libevent rounds each block up to a power of two, so a long text goes in as many. */
    enum { PIECE_BYTES = 2048 };
    for (size_t at = 0; at < text.size && !out->is_cut; at += PIECE_BYTES) {
        const size_t size = takt_min(PIECE_BYTES, text.size - at);
        const bool fits = out->is_vital || server_pool_admits(server_writer_size(out), size);
        out->is_cut = !fits || !has_buffer(out) || evbuffer_add(out->bytes, text.bytes + at, size);
    }
}

void server_put(server_writer *out, const char *string) {
    server_put_bytes(out, takt_text_of(string));
}

void server_put_format(server_writer *out, const char *format, ...) {
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (size < 0 || (size_t)size >= sizeof line)
        out->is_cut = true;
    else
        server_put_bytes(out, (takt_text){line, (size_t)size});
}

void server_put_comma(server_writer *out) {
    if (server_writer_size(out) > 0)
        server_put(out, ",");
}

/* The bytes at the start of the text that a JSON string holds as they are. */
static size_t plain_size(takt_text text) {
    size_t at = 0;
    while (at < text.size) {
        int32_t character = 0;
        const size_t size = takt_utf8_read(text, at, &character);
        if (size == 0 || character < ' ' || character == '"' || character == '\\')
            break;
        at += size;
    }
    return at;
}

static void put_escape(server_writer *out, unsigned char byte) {
    if (byte == '"' || byte == '\\')
        server_put_format(out, "\\%c", byte);
    else if (byte == '\n')
        server_put(out, "\\n");
    else if (byte < ' ')
        server_put_format(out, "\\u%04x", byte);
    else
        server_put_format(out, "\\\\x%02x", byte);
}

void server_put_escaped(server_writer *out, takt_text text) {
    for (size_t at = 0; at < text.size && !out->is_cut;) {
        const size_t size = plain_size((takt_text){text.bytes + at, text.size - at});
        server_put_bytes(out, (takt_text){text.bytes + at, size});
        at += size;
        if (at < text.size)
            put_escape(out, (unsigned char)text.bytes[at++]);
    }
}

void server_put_string(server_writer *out, takt_text text) {
    server_put(out, "\"");
    server_put_escaped(out, text);
    server_put(out, "\"");
}

static int put_dumped(const char *bytes, size_t size, void *out) {
    server_put_bytes(out, (takt_text){bytes, size});
    return 0;
}

void server_put_dumped(server_writer *out, const json_t *value, size_t flags) {
    if (json_dump_callback(value ? value : json_null(), put_dumped, out, flags | JSON_ENCODE_ANY))
        out->is_cut = true;
}

void server_put_json(server_writer *out, const json_t *value) {
    server_put_dumped(out, value, JSON_COMPACT);
}

void server_put_float(server_writer *out, float value) {
    /* JSON has no infinity. */
    const float finite = value < -FLT_MAX ? -FLT_MAX : value;
    server_put_format(out, "%.*g", FLT_DECIMAL_DIG, (double)finite);
}

void server_put_member(server_writer *out, const char *name, takt_text value) {
    if (value.size == 0)
        return;
    server_put_format(out, ",\"%s\":", name);
    server_put_string(out, value);
}

void server_put_copy(server_writer *out, const server_writer *from) {
    out->is_cut |= from->is_cut;
    if (server_writer_size(from) == 0)
        return;
    struct evbuffer_ptr place;
    evbuffer_ptr_set(from->bytes, &place, 0, EVBUFFER_PTR_SET);
    struct evbuffer_iovec block;
    while (!out->is_cut && evbuffer_peek(from->bytes, -1, &place, &block, 1) > 0) {
        server_put_bytes(out, (takt_text){block.iov_base, block.iov_len});
        evbuffer_ptr_set(from->bytes, &place, block.iov_len, EVBUFFER_PTR_ADD);
    }
}

void server_put_moved(server_writer *out, server_writer *from) {
    /* A few bytes that were moved would bring their whole block along. */
    enum { COPIED_BYTES = 1024 };
    if (server_writer_size(from) <= COPIED_BYTES)
        server_put_copy(out, from);
    else if (from->is_cut || !has_buffer(out) || evbuffer_add_buffer(out->bytes, from->bytes))
        out->is_cut = true;
    server_writer_clear(from);
}
