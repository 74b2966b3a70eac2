/* JSON within a budget. jansson allocates with malloc and its hook is process-wide, so we count
 * what a text can cost at worst, and charge that for as long as the document lives. */
#ifndef TAKT_BASE_JSON_H
#define TAKT_BASE_JSON_H

#include <jansson.h>

#include "base/memory.h"

/* What a text holds, counted without parsing it. */
typedef struct takt_json_census {
    size_t text_bytes;
    size_t objects;
    size_t arrays;
    size_t members; /* Of objects. */
    size_t commas;
    size_t strings; /* Keys included. */
    size_t string_bytes;
    size_t depth; /* Of the deepest nesting. */
} takt_json_census;

takt_json_census takt_json_census_text(takt_text text);

/* Counts a file a piece at a time, in constant memory. */
takt_status takt_json_census_file(const char *path, takt_json_census *census, takt_error *error);

/* The most that takt_json_load() charges to its budget for such a file. */
size_t takt_json_load_bytes(const takt_json_census *census);

typedef struct takt_json {
    json_t *root; /* Always an object. */
    takt_budget *budget;
    size_t charged_bytes;
} takt_json;

/* `name` is for messages. A byte order mark is skipped. Text that is not a JSON object gives
 * TAKT_ERR_FORMAT. */
takt_status takt_json_parse(takt_json *json, takt_text text, const char *name, takt_budget *budget,
                            takt_error *error);
/* The same, with more of jansson's flags. */
takt_status takt_json_parse_with(takt_json *json, takt_text text, size_t flags, const char *name,
                                 takt_budget *budget, takt_error *error);
takt_status takt_json_load(takt_json *json, const char *path, takt_budget *budget,
                           takt_error *error);
/* Loads FOLDER/NAME. With no such file the root is NULL, in which jansson finds no members. */
takt_status takt_json_load_optional(takt_json *json, const char *folder, const char *name,
                                    takt_budget *budget, takt_error *error);
/* Does nothing to a document that is zeroed or failed to load. */
void takt_json_free(takt_json *json);

/* Empty for anything but a string. */
static inline takt_text takt_json_text(const json_t *value) {
    return (takt_text){json_string_value(value), json_string_length(value)};
}

static inline takt_text takt_json_member_text(const json_t *object, const char *key) {
    return takt_json_text(json_object_get(object, key));
}

static inline bool takt_json_member_is(const json_t *object, const char *key, const char *string) {
    return takt_text_is(takt_json_member_text(object, key), string);
}

static inline bool takt_json_is_set(const json_t *value) {
    return value && !json_is_null(value);
}

/* json_sprintf(), whose declaration makes GCC for Windows expect Microsoft's dialect. */
json_t *takt_json_format(const char *format, ...) TAKT_PRINTF(1, 2);

#endif
