#include "server/request/fields.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void server_set_wrong_value(server_call *call, const char *format, ...) {
    char expected[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(expected, sizeof expected, format, arguments);
    va_end(arguments);
    server_fault_set(&call->fault, SERVER_INVALID_VALUE, call->field, "'%s' must be %s",
                     call->field, expected);
}

/* ---- Objects and lists ---- */

/* The row itself, or where its table goes on if it is the last. NULL at the very end. */
static const server_field *row_at(const server_field *row) {
    while (row && !row->name)
        row = row->more;
    return row;
}

static const server_field *find_field(const server_field *table, const char *name) {
    const server_field *field = row_at(table);
    while (field && strcmp(field->name, name) != 0)
        field = row_at(field + 1);
    return field;
}

static void name_member(server_call *call, size_t path_size, const char *name) {
    snprintf(call->field + path_size, sizeof call->field - path_size, "%s%s",
             path_size > 0 ? "." : "", name);
}

/* In the table's order, so that the field that says what an object is can be judged first. */
static bool read_known(server_call *call, const server_field *table, json_t *object, char *target) {
    const size_t path_size = strlen(call->field);
    for (const server_field *field = row_at(table); field; field = row_at(field + 1)) {
        json_t *value = json_object_get(object, field->name);
        const bool is_given = takt_json_is_set(value);
        if (!is_given && !field->is_required)
            continue;
        name_member(call, path_size, field->name);
        if (!is_given)
            return server_fail(&call->fault, SERVER_MISSING_FIELD, call->field, "'%s' is missing",
                               call->field);
        if (!field->read(call, field, value, target + field->offset))
            return false;
    }
    call->field[path_size] = '\0';
    return true;
}

bool server_read_object(server_call *call, const server_field *table, json_t *value, void *target) {
    if (!json_is_object(value))
        return server_fail_value(call, "an object");
    if (!read_known(call, table, value, target))
        return false;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        const char *name = json_object_iter_key(at);
        if (json_is_null(json_object_iter_value(at)) || find_field(table, name))
            continue;
        name_member(call, strlen(call->field), name);
        return server_fail(&call->fault, SERVER_UNKNOWN_FIELD, call->field,
                           "'%s' is not a field that this server knows", call->field);
    }
    return true;
}

bool server_read_items(server_call *call, const server_field *field, json_t *list,
                       server_read_fn *read, void *slots, size_t stride) {
    if (!json_is_array(list))
        return server_fail_value(call, "a list");
    const size_t path_size = strlen(call->field);
    for (size_t i = 0; i < json_array_size(list); i++) {
        snprintf(call->field + path_size, sizeof call->field - path_size, "[%zu]", i);
        if (!read(call, field, json_array_get(list, i), (char *)slots + i * stride))
            return false;
    }
    call->field[path_size] = '\0';
    return true;
}

bool server_read_nested(server_call *call, const server_field *field, json_t *value, void *slot) {
    return server_read_object(call, field->more, value, slot);
}

bool server_read_map(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    *(json_t **)slot = value;
    return json_is_object(value) || server_fail_value(call, "an object");
}

/* ---- Single values ---- */

bool server_read_flag(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    *(bool *)slot = json_is_true(value);
    return json_is_boolean(value) || server_fail_value(call, "true or false");
}

bool server_read_switch(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    *(server_switch *)slot = json_is_true(value) ? SERVER_ON : SERVER_OFF;
    return json_is_boolean(value) || server_fail_value(call, "true or false");
}

static bool is_in_range(const server_field *field, const json_t *value) {
    const double number = json_number_value(value);
    return json_is_number(value) && number >= field->least && number <= field->most;
}

/* Some languages write 5 as 5.0. */
static bool check_whole(server_call *call, const server_field *field, const json_t *value) {
    const double number = json_number_value(value);
    if (is_in_range(field, value) && number == floor(number))
        return true;
    return server_fail_value(call, "a whole number from %.0f to %.0f", field->least, field->most);
}

bool server_read_count(server_call *call, const server_field *field, json_t *value, void *slot) {
    if (!check_whole(call, field, value))
        return false;
    *(uint32_t *)slot = (uint32_t)json_number_value(value);
    return true;
}

bool server_read_integer(server_call *call, const server_field *field, json_t *value, void *slot) {
    if (!check_whole(call, field, value))
        return false;
    *(int32_t *)slot = (int32_t)json_number_value(value);
    return true;
}

bool server_read_seed(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    *(uint64_t *)slot = (uint64_t)json_integer_value(value);
    return json_is_integer(value) || server_fail_value(call, "an integer");
}

bool server_read_real(server_call *call, const server_field *field, json_t *value, void *slot) {
    if (!is_in_range(field, value))
        return server_fail_value(call, "a number from %.9g to %.9g", field->least, field->most);
    *(float *)slot = (float)json_number_value(value);
    return true;
}

bool server_read_text(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    *(takt_text *)slot = takt_json_text(value);
    return json_is_string(value) || server_fail_value(call, "a string");
}

bool server_read_and_forget(server_call *call, const server_field *field, json_t *value,
                            void *slot) {
    (void)slot;
    takt_text largest_slot;
    return field->check(call, field, value, &largest_slot);
}

bool server_read_nothing(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)call;
    (void)field;
    (void)value;
    (void)slot;
    return true;
}

/* ---- Values from a list ---- */

static const char *find_word(const server_field *field, takt_text text) {
    for (const char *const *word = field->words; word && *word; word++)
        if (takt_text_is(text, *word))
            return *word;
    return NULL;
}

typedef struct word_list {
    char text[160];
} word_list;

static word_list list_words(const server_field *field) {
    word_list list = {""};
    for (const char *const *word = field->words; *word; word++)
        takt_append_name(list.text, sizeof list.text, **word ? *word : "\"\"");
    return list;
}

bool server_read_word(server_call *call, const server_field *field, json_t *value, void *slot) {
    const char *word = find_word(field, takt_json_text(value));
    *(const char **)slot = word;
    return word || server_fail_value(call, "one of: %s", list_words(field).text);
}

/* A string is compared as it is, and any other value as its JSON. */
bool server_read_only(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)slot;
    if (!field->words)
        return server_fail(&call->fault, SERVER_UNSUPPORTED, call->field,
                           "'%s' is not supported: %s", call->field, field->why);
    char dumped[32];
    takt_text text = takt_json_text(value);
    if (!json_is_string(value)) {
        const size_t size =
            json_dumpb(value, dumped, sizeof dumped, JSON_COMPACT | JSON_ENCODE_ANY);
        text = (takt_text){dumped, size};
    }
    if (text.size <= sizeof dumped && find_word(field, text))
        return true;
    return server_fail(&call->fault, SERVER_UNSUPPORTED, call->field, "'%s' can only be %s: %s",
                       call->field, list_words(field).text, field->why);
}
