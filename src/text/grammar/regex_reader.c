#include "text/grammar/regex_reader.h"

#include "base/utf8.h"
#include "text/ascii.h"

bool takt_regex_sees(const takt_regex_reader *reader, const char *text) {
    const size_t size = strlen(text);
    return size <= reader->pattern.size - reader->at &&
           memcmp(reader->pattern.bytes + reader->at, text, size) == 0;
}

bool takt_regex_take(takt_regex_reader *reader, const char *text) {
    if (!takt_regex_sees(reader, text))
        return false;
    reader->at += strlen(text);
    return true;
}

static uint32_t take_character(takt_regex_reader *reader) {
    int32_t character;
    reader->at += takt_utf8_read(reader->pattern, reader->at, &character);
    return (uint32_t)character;
}

/* ---- Escapes of one character ---- */

static takt_status read_hex(takt_regex_reader *reader, size_t digits, uint32_t *out) {
    const bool braced = takt_regex_take(reader, "{");
    size_t count = 0;
    *out = 0;
    for (; count < (braced ? 6 : digits); count++, reader->at++) {
        const int digit = takt_hex_digit(takt_regex_peek(reader));
        if (digit < 0)
            break;
        *out = *out * 16 + (uint32_t)digit;
    }
    const bool whole = braced ? count > 0 && takt_regex_take(reader, "}") : count == digits;
    if (!whole || *out > TAKT_LAST_CHARACTER)
        return takt_regex_broken(reader, "a bad hexadecimal escape");
    return TAKT_OK;
}

static takt_status read_unicode_escape(takt_regex_reader *reader, uint32_t *out) {
    TAKT_TRY(read_hex(reader, 4, out));
    const bool high = *out >= TAKT_FIRST_SURROGATE && *out < TAKT_FIRST_LOW_SURROGATE;
    const size_t after_first = reader->at;
    if (!high || !takt_regex_take(reader, "\\u"))
        return TAKT_OK;
    uint32_t low;
    TAKT_TRY(read_hex(reader, 4, &low));
    if (low >= TAKT_FIRST_LOW_SURROGATE && low <= TAKT_LAST_SURROGATE)
        *out = 0x10000 + ((*out - TAKT_FIRST_SURROGATE) << 10) + (low - TAKT_FIRST_LOW_SURROGATE);
    else
        reader->at = after_first;
    return TAKT_OK;
}

static takt_status read_escape(takt_regex_reader *reader, uint32_t *out) {
    static const char letters[] = "tnvfr"; /* In the order of their codes. */
    const int byte = takt_regex_peek(reader);
    if (byte < 0)
        return takt_regex_broken(reader, "a backslash with nothing after it");
    if (takt_is_one_of(byte, "123456789kg"))
        return takt_regex_unsupported(reader, "a back-reference");
    if (takt_is_one_of(byte, "bB"))
        return takt_regex_unsupported(reader, "a word boundary");

    *out = take_character(reader);
    if (byte == 'x')
        return read_hex(reader, 2, out);
    if (byte == 'u')
        return read_unicode_escape(reader, out);
    if (byte == '0' && takt_is_digit(takt_regex_peek(reader)))
        return takt_regex_unsupported(reader, "an octal escape");
    if (byte == '0') {
        *out = 0;
    } else if (takt_is_one_of(byte, letters)) {
        *out = '\t' + (uint32_t)(strchr(letters, byte) - letters);
    } else if (byte == 'c' && takt_is_letter(takt_regex_peek(reader))) {
        *out = take_character(reader) % 32;
    } else if (takt_is_letter(byte)) {
        const char escape[] = {'\\', (char)byte, '\0'};
        return takt_regex_unsupported(reader, escape);
    }
    return TAKT_OK;
}

static takt_status read_character(takt_regex_reader *reader, uint32_t *out) {
    if (takt_regex_take(reader, "\\"))
        return read_escape(reader, out);
    *out = take_character(reader);
    return TAKT_OK;
}

/* ---- Escapes of many ---- */

static bool sees_class_escape(const takt_regex_reader *reader) {
    return takt_regex_sees(reader, "\\") && reader->at + 1 < reader->pattern.size &&
           takt_is_one_of(reader->pattern.bytes[reader->at + 1], "dDsSwWpP");
}

static takt_status read_category(takt_regex_reader *reader, takt_char_set *set) {
    const bool braced = takt_regex_take(reader, "{");
    takt_text name = {reader->pattern.bytes + reader->at, 0};
    while (takt_regex_peek(reader) >= 0 && (braced ? !takt_regex_sees(reader, "}") : !name.size)) {
        reader->at++;
        name.size++;
    }
    if (braced && !takt_regex_take(reader, "}"))
        return takt_regex_broken(reader, "a \\p{ that is never closed");
    return takt_char_set_add_category(reader->builder, set, name);
}

/* What is to be excluded is taken at its widest, so that every engine accepts what is left. */
static takt_status read_class_escape(takt_regex_reader *reader, bool excluded, takt_char_set *set) {
    const char letter = reader->pattern.bytes[reader->at + 1];
    const bool inverted = letter < 'a';
    const char lower = (char)(letter | 0x20);
    reader->at += 2;
    takt_char_set named = {0};
    if (lower == 'p')
        TAKT_TRY(read_category(reader, &named));
    else
        TAKT_TRY(takt_char_set_add_shorthand(reader->builder, &named, lower, excluded != inverted));
    return takt_char_set_join(reader->builder, set, &named, inverted);
}

/* ---- Classes ---- */

static bool sees_range_dash(const takt_regex_reader *reader) {
    return takt_regex_sees(reader, "-") && !takt_regex_sees(reader, "-]") &&
           reader->at + 1 < reader->pattern.size;
}

static takt_status read_class_member(takt_regex_reader *reader, bool excluded, takt_char_set *set) {
    if (takt_regex_peek(reader) < 0)
        return takt_regex_broken(reader, "a [ that is never closed");
    if (takt_regex_sees(reader, "[:"))
        return takt_regex_unsupported(reader, "a POSIX class");
    if (takt_regex_sees(reader, "-[") || takt_regex_sees(reader, "&&"))
        return takt_regex_unsupported(reader, "an operation on classes");
    if (sees_class_escape(reader))
        return read_class_escape(reader, excluded, set);
    if (takt_regex_take(reader, "\\b"))
        return takt_char_set_add(reader->builder, set, '\b', '\b');

    uint32_t first;
    TAKT_TRY(read_character(reader, &first));
    uint32_t last = first;
    if (sees_range_dash(reader)) {
        reader->at++;
        if (sees_class_escape(reader))
            return takt_regex_broken(reader, "a range that ends in a class");
        TAKT_TRY(read_character(reader, &last));
    }
    if (last < first)
        return takt_regex_broken(reader, "a range that runs backwards");
    return takt_char_set_add(reader->builder, set, first, last);
}

static takt_status read_class(takt_regex_reader *reader, takt_char_set *set) {
    const bool inverted = takt_regex_take(reader, "^");
    if (takt_regex_sees(reader, "]"))
        return takt_regex_unsupported(reader, "a class that starts with ]");
    takt_char_set members = {0};
    while (!takt_regex_take(reader, "]"))
        TAKT_TRY(read_class_member(reader, reader->negated != inverted, &members));
    return takt_char_set_join(reader->builder, set, &members, inverted);
}

static takt_status add_dot(takt_regex_reader *reader, takt_char_set *set) {
    takt_char_set line_ends = {0};
    TAKT_TRY(takt_char_set_add(reader->builder, &line_ends, '\n', '\n'));
    if (!reader->negated) {
        TAKT_TRY(takt_char_set_add(reader->builder, &line_ends, '\r', '\r'));
        TAKT_TRY(takt_char_set_add(reader->builder, &line_ends, 0x2028, 0x2029));
    }
    return takt_char_set_join(reader->builder, set, &line_ends, true);
}

static takt_status new_set(takt_conditions *conditions, takt_char_set **out) {
    TAKT_NEW_WORK(conditions->builder, *out, 1);
    (*out)->next = conditions->sets;
    conditions->sets = *out;
    return TAKT_OK;
}

takt_status takt_regex_set_of(takt_conditions *conditions, uint32_t character,
                              takt_char_set **out) {
    const bool is_ascii = character < TAKT_COUNT(conditions->ascii_sets);
    if (is_ascii && conditions->ascii_sets[character]) {
        *out = conditions->ascii_sets[character];
        return TAKT_OK;
    }
    TAKT_TRY(new_set(conditions, out));
    if (is_ascii)
        conditions->ascii_sets[character] = *out;
    return takt_char_set_add(conditions->builder, *out, character, character);
}

takt_status takt_regex_read_set(takt_regex_reader *reader, takt_char_set **out) {
    if (!takt_is_one_of(takt_regex_peek(reader), ".[") && !sees_class_escape(reader)) {
        uint32_t character;
        TAKT_TRY(read_character(reader, &character));
        return takt_regex_set_of(reader->conditions, character, out);
    }
    TAKT_TRY(new_set(reader->conditions, out));
    if (takt_regex_take(reader, "."))
        return add_dot(reader, *out);
    if (takt_regex_take(reader, "["))
        return read_class(reader, *out);
    return read_class_escape(reader, reader->negated, *out);
}
