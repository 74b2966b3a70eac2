#include "bench/report/shown.h"

#include <stdarg.h>

#include "base/json.h"
#include "base/utf8.h"

#define ELLIPSIS "..."

typedef struct glyph {
    char text[sizeof "\\U0010ffff"];
    size_t size;
    size_t width;
    size_t source_size;
} glyph;

typedef struct extent {
    size_t size;
    size_t width;
} extent;

static bool is_obeyed(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

static glyph escape(unsigned character, size_t source_size) {
    glyph escaped = {.source_size = source_size};
    if (character <= UINT8_MAX)
        snprintf(escaped.text, sizeof escaped.text, "\\x%02x", character);
    else if (character <= UINT16_MAX)
        snprintf(escaped.text, sizeof escaped.text, "\\u%04x", character);
    else
        snprintf(escaped.text, sizeof escaped.text, "\\U%08x", character);
    escaped.size = strlen(escaped.text);
    escaped.width = escaped.size;
    return escaped;
}

static glyph glyph_at(takt_text text, size_t at) {
    int32_t character = 0;
    const size_t size = takt_utf8_read(text, at, &character);
    if (size == 0)
        return escape((uint8_t)text.bytes[at], 1);
    if (is_obeyed(character))
        return escape((unsigned)character, size);
    glyph plain = {
        .size = size, .width = (size_t)utf8proc_charwidth(character), .source_size = size};
    memcpy(plain.text, text.bytes + at, size);
    return plain;
}

static extent measure(takt_text text) {
    extent whole = {0};
    for (size_t at = 0; at < text.size;) {
        const glyph next = glyph_at(text, at);
        whole.size += next.size;
        whole.width += next.width;
        at += next.source_size;
    }
    return whole;
}

static bool fits(extent used, extent room) {
    return used.size <= room.size && used.width <= room.width;
}

static bench_shown show_text(takt_text text, size_t max_width) {
    const extent room = {BENCH_SHOWN_BYTES - 1, max_width};
    const extent half = {(room.size - strlen(ELLIPSIS)) / 2, (room.width - strlen(ELLIPSIS)) / 2};
    const extent whole = measure(text);
    bench_shown shown = {""};
    extent before = {0};
    bool is_cut = false;
    for (size_t at = 0; at < text.size;) {
        const glyph next = glyph_at(text, at);
        const extent head = {before.size + next.size, before.width + next.width};
        const extent tail = {whole.size - before.size, whole.width - before.width};
        if (fits(whole, room) || fits(head, half) || fits(tail, half)) {
            bench_append(&shown, "%s", next.text);
        } else if (!is_cut) {
            bench_append(&shown, ELLIPSIS);
            is_cut = true;
        }
        before = head;
        at += next.source_size;
    }
    return shown;
}

bench_shown bench_show(const json_t *value, size_t max_width) {
    if (!json_is_number(value))
        return show_text(takt_json_text(value), max_width);
    bench_shown shown = {""};
    bench_append(&shown, "%.0f", json_number_value(value));
    return shown;
}

bench_shown bench_show_member(const json_t *object, const char *key) {
    return bench_show(json_object_get(object, key), SIZE_MAX);
}

bench_shown bench_show_name(const json_t *object, const char *key) {
    return bench_show(json_object_get(object, key), BENCH_NAME_WIDTH);
}

void bench_append(bench_shown *shown, const char *format, ...) {
    const size_t size = strlen(shown->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown->text + size, sizeof shown->text - size, format, arguments);
    va_end(arguments);
}

size_t bench_width(const char *text) {
    return measure(takt_text_of(text)).width;
}

/* In bytes: up to the last space that fits, or with no such space, all that fits. */
static size_t line_size(takt_text text, size_t max_width) {
    size_t last_space = 0;
    size_t width = 0;
    for (size_t at = 0; at < text.size;) {
        const glyph next = glyph_at(text, at);
        if (text.bytes[at] == ' ')
            last_space = at;
        width += next.width;
        if (width > max_width && at > 0)
            return last_space > 0 ? last_space : at;
        at += next.source_size;
    }
    return text.size;
}

void bench_print_wrapped(FILE *stream, const char *lead, const char *text) {
    const size_t indent = takt_min(bench_width(lead), BENCH_LINE_WIDTH / 2);
    fputs(lead, stream);
    do {
        const size_t size = line_size((takt_text){text, strlen(text)}, BENCH_LINE_WIDTH - indent);
        fprintf(stream, "%.*s\n", (int)size, text);
        text += size + strspn(text + size, " ");
        if (*text)
            fprintf(stream, "%*s", (int)indent, "");
    } while (*text);
}
