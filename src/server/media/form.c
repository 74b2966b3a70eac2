#include "server/media/form.h"

#include <event2/util.h>
#include <stdio.h>

#include "server/search.h"

#define fail_form(fault, reason)                                                                   \
    server_fail(fault, SERVER_INVALID_VALUE, NULL, "the multipart form is malformed: " reason)

/* ---- Text ---- */

static takt_text after(takt_text text, size_t count) {
    return (takt_text){text.bytes + count, text.size - count};
}

static takt_text trimmed(takt_text text) {
    while (text.size > 0 && (text.bytes[0] == ' ' || text.bytes[0] == '\t'))
        text = after(text, 1);
    while (text.size > 0 && (text.bytes[text.size - 1] == ' ' || text.bytes[text.size - 1] == '\t'))
        text.size--;
    return text;
}

static bool is_word(takt_text text, const char *word) {
    return text.size == strlen(word) && evutil_ascii_strncasecmp(text.bytes, word, text.size) == 0;
}

/* ---- Headers ---- */

/* Up to a semicolon that is not in quotes. */
static takt_text take_item(takt_text *value) {
    size_t size = 0;
    for (bool is_quoted = false; size < value->size; size++) {
        const char byte = value->bytes[size];
        if (byte == ';' && !is_quoted)
            break;
        is_quoted ^= byte == '"';
        size += is_quoted && byte == '\\' && size + 1 < value->size;
    }
    const takt_text item = {value->bytes, size};
    *value = after(*value, takt_min(size + 1, value->size));
    return trimmed(item);
}

/* Of a value such as `form-data; name="file"`. Empty unless it is of that type, and has one. */
static takt_text parameter_of(takt_text value, const char *type, const char *name) {
    const bool is_of_type = is_word(take_item(&value), type);
    while (is_of_type && value.size > 0) {
        takt_text item = take_item(&value);
        takt_text key;
        if (!server_cut_through(&item, "=", &key) || !is_word(trimmed(key), name))
            continue;
        item = trimmed(item);
        const bool is_quoted =
            item.size >= 2 && item.bytes[0] == '"' && item.bytes[item.size - 1] == '"';
        return is_quoted ? (takt_text){item.bytes + 1, item.size - 2} : item;
    }
    return takt_text_of("");
}

bool server_read_delimiter(const char *content_type, server_delimiter *delimiter,
                           server_fault *fault) {
    const takt_text boundary = parameter_of(takt_text_of(content_type ? content_type : ""),
                                            "multipart/form-data", "boundary");
    const int size = snprintf(delimiter->text, sizeof delimiter->text, "\r\n--%.*s",
                              (int)boundary.size, boundary.bytes);
    if (boundary.size > 0 && (size_t)size < sizeof delimiter->text)
        return true;
    return server_fail(fault, SERVER_INVALID_VALUE, NULL,
                       "the Content-Type must be multipart/form-data, with a boundary of 1 to 70 "
                       "characters");
}

/* Leaves the part with its content. */
static bool read_headers(takt_text *part, takt_text *name, server_fault *fault) {
    *name = takt_text_of("");
    for (takt_text line; server_cut_through(part, "\r\n", &line);) {
        if (line.size == 0)
            return name->size > 0 || fail_form(fault, "a part has no name");
        takt_text key;
        if (!server_cut_through(&line, ":", &key))
            break;
        line = trimmed(line);
        if (is_word(key, "Content-Disposition"))
            *name = parameter_of(line, "form-data", "name");
        if (is_word(key, "Content-Transfer-Encoding") && !is_word(line, "binary") &&
            !is_word(line, "8bit") && !is_word(line, "7bit"))
            return server_fail(fault, SERVER_UNSUPPORTED, NULL,
                               "a part of the form has a Content-Transfer-Encoding; send its bytes "
                               "as they are");
    }
    return fail_form(fault, "a part's headers do not end with an empty line");
}

/* ---- Fields ---- */

typedef struct form {
    server_lifting *lifting;
    json_t *fields;
    size_t left_bytes;
    server_fault *fault;
} form;

/* A form has only strings. NULL if this one is not UTF-8. */
static json_t *value_of(const char *name, takt_text text) {
    static const char *const numbers[] = {"temperature", "seed", "priority", "deadline_ms"};
    enum { MOST_NUMBER_BYTES = 64 };
    for (size_t i = 0; i < TAKT_COUNT(numbers) && text.size <= MOST_NUMBER_BYTES; i++) {
        if (strcmp(name, numbers[i]) != 0)
            continue;
        json_t *number = json_loadb(text.bytes, text.size, JSON_DECODE_ANY, NULL);
        if (json_is_number(number))
            return number;
        json_decref(number);
    }
    return json_stringn(text.bytes, text.size);
}

static bool set_field(form *f, const char *name, bool is_list, takt_text text) {
    json_t *earlier = json_object_get(f->fields, name);
    if (earlier && !(is_list && json_is_array(earlier)))
        return server_fail(f->fault, SERVER_INVALID_VALUE, name, "'%s' is given twice", name);
    json_t *value = value_of(name, text);
    const int failed =
        earlier ? json_array_append_new(earlier, value)
                : json_object_set_new(f->fields, name, is_list ? json_pack("[o]", value) : value);
    return !failed ||
           server_fail(f->fault, SERVER_INVALID_VALUE, name, "'%s' must be text in UTF-8", name);
}

static bool add_file(form *f, takt_text file) {
    server_upload *upload = &f->lifting->upload;
    const server_attachment found = {SERVER_SPEECH, upload->bytes + (file.bytes - upload->bytes),
                                     file.size};
    server_mark mark;
    return server_lift(f->lifting, found, &mark, f->fault) &&
           set_field(f, "file", false, takt_text_of(mark.text));
}

static bool add_part(form *f, takt_text part) {
    takt_text given;
    if (!read_headers(&part, &given, f->fault))
        return false;
    if (takt_text_is(given, "file"))
        return add_file(f, part);

    char name[SERVER_NAME_BYTES];
    if (given.size >= SERVER_PARAM_BYTES || !server_is_name(given))
        return fail_form(f->fault, "a part's name is too long, or is not text");
    const bool is_list = given.size > 2 && takt_text_is(after(given, given.size - 2), "[]");
    snprintf(name, sizeof name, "%.*s", (int)given.size - (is_list ? 2 : 0), given.bytes);
    if (part.size > f->left_bytes)
        return server_fail(f->fault, SERVER_TOO_LARGE, name,
                           "'%s' is too long for a field other than 'file'; see --max-body", name);
    f->left_bytes -= part.size;
    return part.size == 0 || set_field(f, name, is_list, part);
}

static bool add_parts(form *f, takt_text body, const char *delimiter) {
    const takt_text opening = takt_text_of(delimiter + strlen("\r\n"));
    takt_text part;
    if (!server_cut_start(&body, opening) && !server_cut_through(&body, delimiter, &part))
        return fail_form(f->fault, "it does not have its boundary");
    for (size_t count = 0; !server_cut_start(&body, takt_text_of("--")); count++) {
        takt_text padding;
        if (count == SERVER_MAX_FORM_FIELDS)
            return server_fail(f->fault, SERVER_INVALID_VALUE, NULL,
                               "a form may have at most %d fields", SERVER_MAX_FORM_FIELDS);
        if (!server_cut_through(&body, "\r\n", &padding) ||
            !server_cut_through(&body, delimiter, &part))
            return fail_form(f->fault, "it ends before its last boundary");
        if (trimmed(padding).size > 0)
            return fail_form(f->fault, "a boundary is not alone on its line");
        if (!add_part(f, part))
            return false;
    }
    return true;
}

bool server_lift_from_form(server_lifting *lifting, const server_delimiter *delimiter,
                           size_t most_bytes, server_fault *fault) {
    form f = {lifting, json_object(), most_bytes, fault};
    const takt_text body = {lifting->upload.bytes, lifting->upload.size};
    const bool is_read = add_parts(&f, body, delimiter->text);
    if (is_read)
        server_put_json(&lifting->json, f.fields);
    json_decref(f.fields);
    return is_read;
}
