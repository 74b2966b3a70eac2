#include "server/search.h"

#include <ctype.h>

bool server_cut_start(takt_text *text, takt_text start) {
    if (text->size < start.size || !takt_text_equal((takt_text){text->bytes, start.size}, start))
        return false;
    *text = (takt_text){text->bytes + start.size, text->size - start.size};
    return true;
}

bool server_cut_end(takt_text *text, takt_text end) {
    if (text->size < end.size)
        return false;
    const size_t kept = text->size - end.size;
    if (!takt_text_equal((takt_text){text->bytes + kept, end.size}, end))
        return false;
    text->size = kept;
    return true;
}

bool server_cut_through(takt_text *text, const char *marker, takt_text *before) {
    const takt_text wanted = takt_text_of(marker);
    for (size_t at = 0; at < text->size; at++) {
        /* A form's text is a whole recording, which is too long to compare at every byte. */
        const char *first = memchr(text->bytes + at, *marker, text->size - at);
        if (!first)
            break;
        at = (size_t)(first - text->bytes);
        takt_text rest = {first, text->size - at};
        if (server_cut_start(&rest, wanted)) {
            *before = (takt_text){text->bytes, at};
            *text = rest;
            return true;
        }
    }
    return false;
}

size_t server_begun_size(takt_text text, const char *marker) {
    size_t size = strlen(marker);
    while (size > 0 && !server_cut_end(&text, (takt_text){marker, size}))
        size--;
    return size;
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\n';
}

takt_text server_trim_start(takt_text text) {
    while (text.size > 0 && is_blank(text.bytes[0]))
        text = (takt_text){text.bytes + 1, text.size - 1};
    return text;
}

takt_text server_trim_end(takt_text text) {
    while (text.size > 0 && is_blank(text.bytes[text.size - 1]))
        text.size--;
    return text;
}

bool server_is_name_byte(char byte) {
    const bool is_ascii = (unsigned char)byte < 0x80;
    return (is_ascii && isalnum(byte)) || byte == '_' || byte == '-' || byte == '.';
}
