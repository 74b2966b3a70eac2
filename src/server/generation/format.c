#include "server/generation/format.h"

bool server_check_format(server_call *call, const char *field, takt_format kind, takt_text source) {
    takt_error error;
    switch (takt_model_prepare_format(call->served->model, kind, source, &error)) {
    case TAKT_OK:
        return true;
    case TAKT_ERR_BUDGET:
        return server_fail(&call->fault, SERVER_INVALID_VALUE, field, "%s", error.message);
    case TAKT_ERR_BUSY:
        return server_fail(&call->fault, SERVER_QUEUE_FULL, NULL, "%s", error.message);
    default:
        return server_fail_library(&call->fault, field, &error);
    }
}

/* ---- Sources ---- */

static bool set_source(server_call *call, server_format *format, takt_format kind,
                       takt_text source) {
    format->kind = kind;
    format->source = source;
    return source.bytes && server_check_format(call, call->field, kind, source);
}

static bool read_schema(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    if (!json_is_object(value))
        return server_fail_value(call, "a JSON Schema, as an object");
    return set_source(call, slot, TAKT_FORMAT_JSON_SCHEMA, takt_text_of(server_dump(call, value)));
}

static bool read_regex(server_call *call, const server_field *field, json_t *value, void *slot) {
    takt_text regex;
    return server_read_text(call, field, value, &regex) &&
           set_source(call, slot, TAKT_FORMAT_REGEX, regex);
}

static bool read_choices(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    if (!json_is_array(value))
        return server_fail_value(call, "a list of strings");
    return set_source(call, slot, TAKT_FORMAT_CHOICES, takt_text_of(server_dump(call, value)));
}

/* ---- Each type's fields ---- */

static const server_field type_fields[] = {
    SERVER_CHECKED("type", server_read_word, .is_required = true,
                   .words = SERVER_WORDS("text", "json_object", "json_schema", "regex", "choices")),
    {0},
};

static const server_field schema_fields[] = {
    {"schema", read_schema, .is_required = true},
    SERVER_CHECKED("name", server_read_text),
    SERVER_CHECKED("description", server_read_text),
    /* Every schema is held to strictly. */
    SERVER_CHECKED("strict", server_read_flag),
    {0},
};

static const server_field nested_schema_fields[] = {
    {"json_schema", server_read_nested, .is_required = true, .more = schema_fields},
    {.more = type_fields},
};

static const server_field flat_schema_fields[] = {
    SERVER_HARMLESS("type"),
    {.more = schema_fields},
};

static const server_field regex_fields[] = {
    {"regex", read_regex, .is_required = true},
    {.more = type_fields},
};

static const server_field choices_fields[] = {
    {"choices", read_choices, .is_required = true},
    {.more = type_fields},
};

static bool read_format(server_call *call, const server_field *json_schema_fields, json_t *value,
                        server_format *format) {
    if (server_has_type(value, "json_schema"))
        return server_read_object(call, json_schema_fields, value, format);
    if (server_has_type(value, "regex"))
        return server_read_object(call, regex_fields, value, format);
    if (server_has_type(value, "choices"))
        return server_read_object(call, choices_fields, value, format);
    if (!server_read_object(call, type_fields, value, format))
        return false;
    return server_has_type(value, "text") ||
           set_source(call, format, TAKT_FORMAT_JSON_SCHEMA, takt_text_of("{\"type\":\"object\"}"));
}

bool server_read_response_format(server_call *call, const server_field *field, json_t *value,
                                 void *slot) {
    (void)field;
    server_format *format = slot;
    format->field = "response_format";
    return read_format(call, nested_schema_fields, value, format);
}

bool server_read_text_format(server_call *call, const server_field *field, json_t *value,
                             void *slot) {
    (void)field;
    server_format *format = slot;
    format->field = "text.format";
    return read_format(call, flat_schema_fields, value, format);
}
