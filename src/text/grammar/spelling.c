#include "text/grammar/spelling.h"

#include <stdio.h>

#include "text/ascii.h"
#include "text/decimal.h"

/* Each text is written twice: with no bytes to learn its size, and then for real. */
typedef struct writer {
    takt_builder *builder;
    char *bytes;
    size_t size;
} writer;

static void put(writer *w, char byte) {
    if (w->bytes)
        w->bytes[w->size] = byte;
    w->size++;
}

static void put_all(writer *w, const char *text) {
    while (*text)
        put(w, *text++);
}

static void put_string(writer *w, takt_text text) {
    static const char escaped[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    static const char hex[] = "0123456789abcdef";
    put(w, '"');
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = (uint8_t)text.bytes[i];
        const char *escape = takt_find_byte(escaped, byte);
        if (escape) {
            put(w, '\\');
            put(w, letters[escape - escaped]);
        } else if (byte < ' ') {
            put_all(w, "\\u00");
            put(w, hex[byte / 16]);
            put(w, hex[byte % 16]);
        } else {
            put(w, (char)byte);
        }
    }
    put(w, '"');
}

static void put_key(writer *w, takt_text name) {
    put_string(w, name);
    put_all(w, ": ");
}

static takt_status put_value(writer *w, json_t *value);

static takt_status put_array(writer *w, const json_t *array) {
    put(w, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        put_all(w, i > 0 ? ", " : "");
        TAKT_TRY(put_value(w, json_array_get(array, i)));
    }
    put(w, ']');
    return TAKT_OK;
}

static takt_status put_object(writer *w, json_t *object) {
    const char *separator = "";
    const char *key;
    json_t *member;
    put(w, '{');
    json_object_foreach(object, key, member) {
        put_all(w, separator);
        put_key(w, takt_text_of(key));
        TAKT_TRY(put_value(w, member));
        separator = ", ";
    }
    put(w, '}');
    return TAKT_OK;
}

static takt_status put_value(writer *w, json_t *value) {
    enum { STEPS_PER_VALUE = 12 };
    TAKT_TRY(
        takt_builder_spend(w->builder, json_is_real(value) ? TAKT_DECIMAL_STEPS : STEPS_PER_VALUE));
    if (json_is_array(value))
        return put_array(w, value);
    if (json_is_object(value))
        return put_object(w, value);
    if (json_is_string(value)) {
        put_string(w, takt_json_text(value));
    } else if (json_is_real(value)) {
        char digits[TAKT_REAL_BYTES];
        takt_format_real(digits, json_real_value(value));
        put_all(w, digits);
    } else if (json_is_integer(value)) {
        char digits[24];
        (void)snprintf(digits, sizeof digits, "%lld", (long long)json_integer_value(value));
        put_all(w, digits);
    } else if (json_is_boolean(value)) {
        put_all(w, json_is_true(value) ? "true" : "false");
    } else {
        put_all(w, "null");
    }
    return TAKT_OK;
}

static takt_status make_room(writer *w, takt_text *out) {
    TAKT_TRY(takt_builder_spend(w->builder, 2 * w->size));
    TAKT_NEW_SCRATCH(w->builder, w->bytes, w->size);
    *out = (takt_text){w->bytes, w->size};
    w->size = 0;
    return TAKT_OK;
}

takt_status takt_spell_value(takt_builder *builder, json_t *value, takt_text *out) {
    writer w = {.builder = builder};
    TAKT_TRY(put_value(&w, value));
    TAKT_TRY(make_room(&w, out));
    return put_value(&w, value);
}

takt_status takt_spell_key(takt_builder *builder, takt_text name, takt_text *out) {
    writer w = {.builder = builder};
    put_key(&w, name);
    TAKT_TRY(make_room(&w, out));
    put_key(&w, name);
    return TAKT_OK;
}
