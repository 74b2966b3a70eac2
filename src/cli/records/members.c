#include "cli/records/members.h"

#include "cli/records/row.h"

takt_status cli_parse_value(json_t **value, takt_text text, takt_error *error) {
    *value = NULL;
    const takt_json_census census = takt_json_census_text(text);
    if (takt_json_load_bytes(&census) > TAKT_MAX_ROW_JSON_BYTES)
        return takt_fail(error, TAKT_ERR_LIMIT, "has too many values to parse in %zu MiB",
                         takt_mib(TAKT_MAX_ROW_JSON_BYTES));
    json_error_t fault;
    *value = json_loadb(text.bytes, text.size,
                        JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES |
                            JSON_ALLOW_NUL,
                        &fault);
    if (!*value)
        return takt_fail(error, TAKT_ERR_FORMAT, "is not valid JSON: %s", fault.text);
    return TAKT_OK;
}

/* In valid JSON: from `start` up to the colon, comma or brace that ends a key or a value. */
static takt_text take_part(const char **start) {
    const char *at = *start;
    bool in_string = false;
    for (size_t depth = 0; in_string || depth > 0 || !strchr(":,}", *at); at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (in_string)
            at += *at == '\\';
        else if (*at == '{' || *at == '[')
            depth++;
        else if (*at == '}' || *at == ']')
            depth--;
    }
    const takt_text part = {*start, (size_t)(at - *start)};
    *start = at + 1;
    return part;
}

takt_status cli_members_split(cli_members *members, takt_text line, takt_error *error) {
    cli_members_free(members);
    line = cli_trim(line);
    TAKT_TRY(cli_parse_value(&members->object, line, error));
    if (!json_is_object(members->object))
        return takt_fail(error, TAKT_ERR_FORMAT, "is not a JSON object");
    if (json_object_size(members->object) > TAKT_MAX_COLUMNS)
        return takt_fail(error, TAKT_ERR_LIMIT, "has more than %d members", TAKT_MAX_COLUMNS);

    /* jansson keeps the members in the line's order. */
    const char *next = line.bytes + 1;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(members->object, name, value) {
        take_part(&next);
        members->names[members->count] = takt_text_of(name);
        members->values[members->count++] = cli_trim(take_part(&next));
    }
    return TAKT_OK;
}

void cli_members_free(cli_members *members) {
    json_decref(members->object);
    members->object = NULL;
    members->count = 0;
}

takt_text cli_members_text(const cli_members *members, size_t index) {
    const json_t *value = json_object_get(members->object, members->names[index].bytes);
    if (json_is_string(value))
        return takt_json_text(value);
    return json_is_null(value) ? takt_text_of("") : members->values[index];
}
