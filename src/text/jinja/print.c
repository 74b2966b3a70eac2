#include "text/jinja/print.h"

#include <stdio.h>
#include <utf8proc.h>

#include "text/ascii.h"
#include "text/jinja/number.h"
#include "text/jinja/state.h"

typedef struct printer {
    jinja *j;
    jinja_text text;
    const jinja_json_style *json; /* NULL for Python's repr(). */
    size_t level;
} printer;

/* ---- Strings ---- */

enum { ESCAPE_BYTES = 24 };

/* Writes a character's escape, or leaves `escape` empty if the character stands for itself. */
typedef void escaper(char *escape, int32_t character);

static void escape_with_letter(char *escape, int32_t character, const char *characters,
                               const char *letters) {
    const char *found = takt_find_byte(characters, character);
    if (found)
        snprintf(escape, ESCAPE_BYTES, "\\%c", letters[found - characters]);
}

static void escape_json(char *escape, int32_t character) {
    if (character < ' ')
        snprintf(escape, ESCAPE_BYTES, "\\u%04x", (unsigned)character);
    escape_with_letter(escape, character, "\"\\\b\f\n\r\t", "\"\\bfnrt");
}

static void escape_ascii_json(char *escape, int32_t character) {
    const unsigned beyond = (unsigned)character - 0x10000;
    if (character > 0xFFFF)
        snprintf(escape, ESCAPE_BYTES, "\\u%04x\\u%04x", 0xD800 + beyond / 1024,
                 0xDC00 + beyond % 1024);
    else if (character > '~')
        snprintf(escape, ESCAPE_BYTES, "\\u%04x", (unsigned)character);
    else
        escape_json(escape, character);
}

static bool is_printable(int32_t character) {
    /* Separators and controls are the last categories, and unassigned characters the first. */
    const utf8proc_category_t category = utf8proc_category(character);
    return character == ' ' ||
           (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

static void escape_double_quoted(char *escape, int32_t character) {
    if (is_printable(character) && character != '\\')
        return;
    if (character > 0xFFFF)
        snprintf(escape, ESCAPE_BYTES, "\\U%08x", (unsigned)character);
    else if (character > 0xFF)
        snprintf(escape, ESCAPE_BYTES, "\\u%04x", (unsigned)character);
    else
        snprintf(escape, ESCAPE_BYTES, "\\x%02x", (unsigned)character);
    escape_with_letter(escape, character, "\\\n\r\t", "\\nrt");
}

static void escape_single_quoted(char *escape, int32_t character) {
    escape_double_quoted(escape, character);
    escape_with_letter(escape, character, "'", "'");
}

static void escape_html(char *escape, int32_t character) {
    static const char *const entities[] = {
        ['"'] = "&#34;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;"};
    if ((size_t)character < TAKT_COUNT(entities) && entities[character])
        snprintf(escape, ESCAPE_BYTES, "%s", entities[character]);
}

static void append_escaped(jinja *j, jinja_text *result, jinja_text text, escaper *write_escape) {
    size_t copied = 0;
    for (size_t offset = 0; offset < text.size;) {
        const size_t start = offset;
        char escape[ESCAPE_BYTES] = "";
        write_escape(escape, jinja_next_character(j, text, &offset));
        if (escape[0] == '\0')
            continue;
        jinja_append(j, result, jinja_part(text, copied, start));
        jinja_append_ascii(j, result, escape, jinja_trusted_at(text, start));
        copied = offset;
    }
    jinja_append(j, result, jinja_part(text, copied, text.size));
}

static void put(printer *p, const char *ascii, jinja_value owner) {
    jinja_append_ascii(p->j, &p->text, ascii, !owner.untrusted);
}

static escaper *choose_escaper(const printer *p, jinja_value string) {
    if (p->json)
        return p->json->ascii_only ? escape_ascii_json : escape_json;
    const takt_text text = jinja_view(jinja_as_text(p->j, string));
    const bool spares_escapes =
        memchr(text.bytes, '\'', text.size) && !memchr(text.bytes, '"', text.size);
    return spares_escapes ? escape_double_quoted : escape_single_quoted;
}

static void put_string(printer *p, jinja_value string) {
    escaper *write_escape = choose_escaper(p, string);
    const char *quote = write_escape == escape_single_quoted ? "'" : "\"";
    put(p, quote, string);
    append_escaped(p->j, &p->text, string.text, write_escape);
    put(p, quote, string);
}

/* ---- Collections ---- */

static void put_value(printer *p, jinja_value value);

static void put_line_break(printer *p, jinja_value owner) {
    if (!p->json || !p->json->indented)
        return;
    put(p, "\n", owner);
    for (size_t i = 0; i < p->level; i++)
        jinja_append(p->j, &p->text, p->json->indent);
}

static void put_item_separator(printer *p, jinja_value owner) {
    if (p->json && p->json->own_separators)
        jinja_append(p->j, &p->text, p->json->item_separator);
    else
        put(p, p->json && p->json->indented ? "," : ", ", owner);
}

static void put_key(printer *p, jinja_value key, jinja_value owner) {
    const bool needs_quotes = p->json && key.kind != JINJA_STRING;
    if (needs_quotes && key.kind != JINJA_NONE && !jinja_is_number(key))
        jinja_fail_kind(p->j, key, "a key that JSON can hold");
    put(p, needs_quotes ? "\"" : "", key);
    put_value(p, key);
    put(p, needs_quotes ? "\"" : "", key);
    if (p->json && p->json->own_separators)
        jinja_append(p->j, &p->text, p->json->key_separator);
    else
        put(p, ": ", owner);
}

/* `keys` is NULL unless the items are a dict's values. */
static void put_items(printer *p, jinja_items items, const jinja_items *keys, jinja_value owner) {
    p->level++;
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0)
            put_item_separator(p, owner);
        put_line_break(p, owner);
        if (keys)
            put_key(p, jinja_at(*keys, i), owner);
        put_value(p, jinja_at(items, i));
    }
    p->level--;
    if (items.count > 0)
        put_line_break(p, owner);
}

static void put_array(printer *p, jinja_value array) {
    const bool round = array.kind == JINJA_TUPLE && !p->json;
    put(p, round ? "(" : "[", array);
    put_items(p, array.items, NULL, array);
    if (round && array.items.count == 1)
        put(p, ",", array);
    put(p, round ? ")" : "]", array);
}

static void put_dict(printer *p, jinja_value dict) {
    jinja_items keys = jinja_keys(dict);
    jinja_items values = jinja_values(dict);
    if (p->json && p->json->sorted_keys) {
        values = jinja_sorted(p->j, values, keys, false);
        keys = jinja_sorted(p->j, keys, keys, false);
    }
    put(p, "{", dict);
    put_items(p, values, &keys, dict);
    put(p, "}", dict);
}

static void put_value(printer *p, jinja_value value) {
    static const char *const python_booleans[] = {"False", "True"};
    static const char *const json_booleans[] = {"false", "true"};
    jinja_descend(p->j);
    if (value.kind == JINJA_NONE)
        put(p, p->json ? "null" : "None", value);
    else if (value.kind == JINJA_BOOLEAN)
        put(p, (p->json ? json_booleans : python_booleans)[value.integer], value);
    else if (jinja_is_number(value))
        jinja_append_number(p->j, &p->text, value);
    else if (value.kind == JINJA_STRING)
        put_string(p, value);
    else if (jinja_is_array(value))
        put_array(p, value);
    else if (value.kind == JINJA_DICT)
        put_dict(p, value);
    else if (p->json)
        jinja_fail_kind(p->j, value, "a value that JSON can hold");
    else if (value.kind == JINJA_UNDEFINED)
        put(p, "Undefined", value);
    else
        jinja_fail(p->j, "printing %s is not supported", jinja_kind_text(value));
    jinja_ascend(p->j);
}

jinja_text jinja_print(jinja *j, jinja_value value) {
    if (value.kind == JINJA_STRING)
        return value.text;
    printer p = {.j = j};
    if (value.kind != JINJA_UNDEFINED)
        put_value(&p, value);
    return p.text;
}

jinja_text jinja_join(jinja *j, jinja_items items, jinja_text separator) {
    jinja_spend(j, items.count);
    jinja_text text = {0};
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0)
            jinja_append(j, &text, separator);
        jinja_append(j, &text, jinja_print(j, jinja_at(items, i)));
    }
    return text;
}

jinja_text jinja_print_json(jinja *j, jinja_value value, const jinja_json_style *style) {
    printer p = {.j = j, .json = style};
    put_value(&p, value);
    return p.text;
}

jinja_text jinja_print_html(jinja *j, jinja_value value) {
    if (value.markup)
        return value.text;
    jinja_text escaped = {0};
    append_escaped(j, &escaped, jinja_print(j, value), escape_html);
    return escaped;
}
