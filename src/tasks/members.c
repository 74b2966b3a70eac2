#include "tasks/members.h"

#include <stdarg.h>
#include <stdio.h>

takt_members takt_members_within(const takt_members *parent, json_t *object, const char *format,
                                 ...) {
    char name[48];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    takt_members child = {.object = object, .error = parent->error};
    snprintf(child.place, sizeof child.place, "%.260s, %s", parent->place, name);
    return child;
}

void takt_members_set_error(const takt_members *members, takt_status status, const char *format,
                            ...) {
    takt_error cause;
    va_list arguments;
    va_start(arguments, format);
    takt_error_vset(&cause, status, format, arguments);
    va_end(arguments);
    takt_error_set(members->error, status, "%s: %s", members->place, cause.message);
}

takt_status takt_members_expect(const takt_members *members, const char *const *names) {
    if (!json_is_object(members->object))
        return takt_fail_members(members, "it must be an object");
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(members->object, key, value) {
        char known[240] = "";
        const char *const *name = names;
        for (; *name && strcmp(*name, key) != 0; name++)
            takt_append_name(known, sizeof known, *name);
        if (!*name)
            return takt_fail_members(members, "\"%.40s\" is not one of %s", key, known);
    }
    return TAKT_OK;
}

const char *takt_plain_string(const json_t *value) {
    const char *string = json_string_value(value);
    return string && *string && strlen(string) == json_string_length(value) ? string : NULL;
}

takt_status takt_member_string(const takt_members *members, const char *name, const char **string) {
    const json_t *value = json_object_get(members->object, name);
    if (value && !takt_plain_string(value))
        return takt_fail_members(members, "\"%s\" must be a string that is not empty", name);
    if (value)
        *string = json_string_value(value);
    return TAKT_OK;
}

takt_status takt_member_bool(const takt_members *members, const char *name, bool *value) {
    const json_t *found = json_object_get(members->object, name);
    if (found && !json_is_boolean(found))
        return takt_fail_members(members, "\"%s\" must be true or false", name);
    if (found)
        *value = json_is_true(found);
    return TAKT_OK;
}

takt_status takt_member_count(const takt_members *members, const char *name, uint32_t *count) {
    const json_t *value = json_object_get(members->object, name);
    if (!value)
        return TAKT_OK;
    const double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number > INT32_MAX || number != (uint32_t)number)
        return takt_fail_members(members, "\"%s\" must be a whole number from 0 to %d", name,
                                 INT32_MAX);
    *count = (uint32_t)number;
    return TAKT_OK;
}

takt_status takt_member_share(const takt_members *members, const char *name, float *share) {
    const json_t *value = json_object_get(members->object, name);
    if (!value)
        return TAKT_OK;
    const double number = json_number_value(value);
    if (number < 1e-30 || number > 1)
        return takt_fail_members(members, "\"%s\" must be a number above 0, and at most 1", name);
    *share = (float)number;
    return TAKT_OK;
}

takt_status takt_member_list(const takt_members *members, const char *name, size_t most_items,
                             json_t **list) {
    json_t *value = json_object_get(members->object, name);
    if (value && !json_is_array(value))
        return takt_fail_members(members, "\"%s\" must be a list", name);
    if (json_array_size(value) > most_items) {
        takt_members_set_error(members, TAKT_ERR_LIMIT,
                               "\"%s\" has %zu items, and the limit is %zu", name,
                               json_array_size(value), most_items);
        return TAKT_ERR_LIMIT;
    }
    if (value)
        *list = value;
    return TAKT_OK;
}
