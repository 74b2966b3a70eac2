#include "text/jinja/text.h"

#include "base/utf8.h"
#include "text/jinja/state.h"

enum { SPARE_BYTES = 32 };

/* A buffer that can grow is followed by room for `capacity` bytes, then for as many marks. */
typedef struct jinja_buffer {
    takt_marked_text content;
    size_t capacity;
} buffer;

static void check_size(jinja *j, size_t size) {
    if (size > TAKT_MAX_TEMPLATE_TEXT_BYTES)
        jinja_fail_with(j, TAKT_ERR_LIMIT, "a text of %zu bytes is past the limit of %d", size,
                        TAKT_MAX_TEMPLATE_TEXT_BYTES);
}

void jinja_check_utf8(jinja *j, takt_text bytes, takt_status status, const char *name) {
    jinja_spend_bytes(j, bytes.size);
    const size_t valid_bytes = takt_utf8_valid_bytes(bytes);
    if (valid_bytes < bytes.size)
        jinja_fail_with(j, status, "%s is not valid UTF-8, at byte %zu", name, valid_bytes);
}

jinja_text jinja_borrow(jinja *j, takt_text bytes, bool trusted) {
    check_size(j, bytes.size);
    if (bytes.size == 0)
        return (jinja_text){0};
    buffer *borrowed = jinja_alloc(j, sizeof *borrowed);
    borrowed->content =
        (takt_marked_text){.bytes = bytes.bytes, .all_trusted = trusted, .size = bytes.size};
    return (jinja_text){.buffer = borrowed, .size = (uint32_t)bytes.size};
}

jinja_text jinja_part(jinja_text text, size_t from, size_t to) {
    return (jinja_text){text.buffer, text.start + (uint32_t)from, (uint32_t)(to - from)};
}

takt_marked_text jinja_marked(jinja_text text) {
    if (!text.buffer)
        return (takt_marked_text){.bytes = ""};
    takt_marked_text marked = text.buffer->content;
    marked.bytes += text.start;
    if (marked.trusted)
        marked.trusted += text.start;
    marked.size = text.size;
    return marked;
}

takt_text jinja_view(jinja_text text) {
    return (takt_text){jinja_marked(text).bytes, text.size};
}

bool jinja_trusted_at(jinja_text text, size_t offset) {
    const takt_marked_text marked = jinja_marked(text);
    return marked.trusted ? marked.trusted[offset] : marked.all_trusted;
}

char jinja_byte_at(jinja_text text, size_t offset) {
    if (offset >= text.size)
        return '\0';
    return jinja_view(text).bytes[offset];
}

/* ---- Building ---- */

static buffer *new_buffer(jinja *j, size_t capacity) {
    buffer *made = jinja_alloc(j, sizeof *made + 2 * capacity);
    made->content.bytes = (char *)(made + 1);
    made->content.trusted = (bool *)(made + 1) + capacity;
    made->capacity = capacity;
    return made;
}

static void write_to_buffer(jinja *j, buffer *target, takt_marked_text piece) {
    jinja_spend_bytes(j, piece.size);
    char *bytes = (char *)(target + 1) + target->content.size;
    memcpy(bytes, piece.bytes, piece.size);
    if (piece.trusted)
        memcpy(bytes + target->capacity, piece.trusted, piece.size);
    else
        memset(bytes + target->capacity, piece.all_trusted, piece.size);
    target->content.size += piece.size;
}

static void append_marked(jinja *j, jinja_text *text, takt_marked_text piece) {
    if (piece.size == 0)
        return;
    const size_t size = text->size + piece.size;
    check_size(j, size);
    const bool in_place = text->buffer && text->start + size <= text->buffer->capacity &&
                          text->start + text->size == text->buffer->content.size;
    if (!in_place) {
        buffer *larger = new_buffer(j, size + size / 2 + SPARE_BYTES);
        write_to_buffer(j, larger, jinja_marked(*text));
        *text = (jinja_text){.buffer = larger};
    }
    write_to_buffer(j, text->buffer, piece);
    text->size = (uint32_t)size;
}

void jinja_append(jinja *j, jinja_text *text, jinja_text piece) {
    if (text->size == 0)
        *text = piece;
    else
        append_marked(j, text, jinja_marked(piece));
}

static void append_bytes(jinja *j, jinja_text *text, takt_text bytes, bool trusted) {
    const takt_marked_text piece = {
        .bytes = bytes.bytes, .all_trusted = trusted, .size = bytes.size};
    append_marked(j, text, piece);
}

void jinja_append_ascii(jinja *j, jinja_text *text, const char *ascii, bool trusted) {
    append_bytes(j, text, takt_text_of(ascii), trusted);
}

void jinja_append_character(jinja *j, jinja_text *text, int32_t character, bool trusted) {
    uint8_t bytes[4];
    const size_t size = (size_t)utf8proc_encode_char(character, bytes);
    append_bytes(j, text, (takt_text){(char *)bytes, size}, trusted);
}

/* ---- Comparing and searching ---- */

bool jinja_text_is(jinja_text text, const char *string) {
    return jinja_byte_at(text, 0) == string[0] && takt_text_is(jinja_view(text), string);
}

bool jinja_text_among(jinja_text text, const char *words) {
    const takt_text sought = jinja_view(text);
    while (*words) {
        const takt_text word = {words, strcspn(words, " ")};
        if (takt_text_equal(word, sought))
            return true;
        words += word.size + (words[word.size] == ' ');
    }
    return false;
}

bool jinja_text_equal(jinja *j, jinja_text a, jinja_text b) {
    jinja_spend_bytes(j, a.size == b.size ? a.size : 0);
    return a.size == b.size && takt_text_equal(jinja_view(a), jinja_view(b));
}

size_t jinja_find(jinja *j, jinja_text text, jinja_text sought, size_t from) {
    if (sought.size == 0)
        return from;
    const char *bytes = jinja_view(text).bytes;
    while (from + sought.size <= text.size) {
        const size_t starts = text.size - sought.size - from + 1;
        const char *candidate = memchr(bytes + from, jinja_byte_at(sought, 0), starts);
        const size_t skipped = candidate ? (size_t)(candidate - bytes) - from : starts;
        jinja_spend_bytes(j, skipped);
        from += skipped;
        if (candidate && jinja_text_equal(j, jinja_part(text, from, from + sought.size), sought))
            return from;
        from++;
    }
    return JINJA_NOT_FOUND;
}

size_t jinja_find_last(jinja *j, jinja_text text, jinja_text sought) {
    if (sought.size == 0)
        return text.size;
    for (size_t end = text.size; end >= sought.size; end--) {
        if (jinja_text_equal(j, jinja_part(text, end - sought.size, end), sought))
            return end - sought.size;
    }
    return JINJA_NOT_FOUND;
}

/* ---- Characters ---- */

static bool continues_character(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

int32_t jinja_next_character(jinja *j, jinja_text text, size_t *offset) {
    jinja_spend(j, 1);
    int32_t character = 0;
    *offset += takt_utf8_read(jinja_view(text), *offset, &character);
    return character;
}

int32_t jinja_previous_character(jinja *j, jinja_text text, size_t *offset) {
    jinja_spend(j, 1);
    int32_t character = 0;
    *offset -= takt_utf8_read_before(jinja_view(text), *offset, &character);
    return character;
}

size_t jinja_character_count(jinja *j, jinja_text text) {
    jinja_spend_bytes(j, text.size);
    const char *bytes = jinja_view(text).bytes;
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += !continues_character(bytes[i]);
    return count;
}

size_t jinja_character_offset(jinja *j, jinja_text text, size_t index) {
    const char *bytes = jinja_view(text).bytes;
    size_t offset = 0;
    for (; offset < text.size; offset++) {
        if (!continues_character(bytes[offset]) && index-- == 0)
            break;
    }
    jinja_spend_bytes(j, offset);
    return offset;
}

static bool breaks_line(int32_t c) {
    return (c >= '\n' && c <= '\r') || (c >= 0x1C && c <= 0x1E) || c == 0x85 || c == 0x2028 ||
           c == 0x2029;
}

bool jinja_is_space(int32_t character) {
    return character == '\t' || character == 0x1F || breaks_line(character) ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_ZS;
}

/* ---- Cutting ---- */

static bool is_stripped(jinja *j, int32_t character, const jinja_text *characters) {
    if (!characters)
        return jinja_is_space(character);
    for (size_t offset = 0; offset < characters->size;) {
        if (jinja_next_character(j, *characters, &offset) == character)
            return true;
    }
    return false;
}

jinja_text jinja_strip(jinja *j, jinja_text text, jinja_side sides, const jinja_text *characters) {
    size_t from = 0;
    size_t to = text.size;
    for (size_t next = from; (sides & JINJA_LEFT) && from < to; from = next) {
        if (!is_stripped(j, jinja_next_character(j, text, &next), characters))
            break;
    }
    for (size_t next = to; (sides & JINJA_RIGHT) && from < to; to = next) {
        if (!is_stripped(j, jinja_previous_character(j, text, &next), characters))
            break;
    }
    return jinja_part(text, from, to);
}

jinja_text jinja_next_line(jinja *j, jinja_text text, size_t *offset) {
    const size_t start = *offset;
    while (*offset < text.size) {
        const size_t end = *offset;
        const int32_t character = jinja_next_character(j, text, offset);
        if (character == '\r' && jinja_byte_at(text, *offset) == '\n')
            ++*offset;
        if (breaks_line(character))
            return jinja_part(text, start, end);
    }
    return jinja_part(text, start, text.size);
}

jinja_text jinja_replace(jinja *j, jinja_text text, jinja_text old, jinja_text replacement,
                         int64_t count) {
    jinja_text result = {0};
    size_t copied = 0;
    size_t from = 0;
    for (int64_t done = 0; done != count; done++) {
        const size_t found = jinja_find(j, text, old, from);
        if (found == JINJA_NOT_FOUND)
            break;
        jinja_append(j, &result, jinja_part(text, copied, found));
        jinja_append(j, &result, replacement);
        copied = from = found + old.size;
        if (from == text.size)
            break;
        /* The empty string is found once before each character. */
        if (old.size == 0)
            jinja_next_character(j, text, &from);
    }
    jinja_append(j, &result, jinja_part(text, copied, text.size));
    return result;
}
