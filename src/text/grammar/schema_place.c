/* JSON pointers: from a place to one for a message, and from one in a $ref to its schema. */
#include <stdio.h>

#include "text/ascii.h"
#include "text/grammar/schema.h"

/* ---- For messages ---- */

/* Too long a pointer is cut, to leave room for the rest of the message. */
typedef struct pointer {
    char text[240];
    size_t size;
} pointer;

static void put(pointer *path, char byte) {
    if (path->size + 1 < sizeof path->text)
        path->text[path->size++] = byte;
}

static void put_step(pointer *path, const char *name) {
    put(path, '/');
    for (; *name; name++) {
        if (*name == '~' || *name == '/') {
            put(path, '~');
            put(path, *name == '~' ? '0' : '1');
        } else {
            put(path, *name);
        }
    }
}

/* Searching once, on failure, spares every schema from carrying its pointer. */
static bool find_path(json_t *from, const json_t *target, pointer *path) {
    if (from == target)
        return true;
    const size_t size = path->size;
    const char *key;
    json_t *child;
    json_object_foreach(from, key, child) {
        put_step(path, key);
        if (find_path(child, target, path))
            return true;
        path->size = size;
    }
    for (size_t i = 0; i < json_array_size(from); i++) {
        child = json_array_get(from, i);
        if (!json_is_object(child) && !json_is_array(child))
            continue;
        char index[24];
        (void)snprintf(index, sizeof index, "%zu", i);
        put_step(path, index);
        if (find_path(child, target, path))
            return true;
        path->size = size;
    }
    return false;
}

takt_status takt_schema_locate(takt_schemas *schemas, takt_keyword_place place,
                               takt_status status) {
    if (status == TAKT_OK || schemas->error_has_place || !place.schema)
        return status;
    schemas->error_has_place = true;
    pointer path = {0};
    (void)find_path(schemas->document, place.schema, &path);
    put_step(&path, place.keyword);
    const takt_error cause = *schemas->builder->error;
    return takt_fail(schemas->builder->error, status, "\"%.64s\" at %.*s: %s", place.keyword,
                     (int)path.size, path.text, cause.message);
}

/* ---- In $ref ---- */

/* Undoes %XX in place, and returns the new size. */
static size_t decode_percents(char *bytes, size_t size) {
    size_t decoded = 0;
    for (size_t at = 0; at < size; at++) {
        const bool escape = bytes[at] == '%' && at + 2 < size;
        const int high = escape ? takt_hex_digit(bytes[at + 1]) : -1;
        const int low = escape ? takt_hex_digit(bytes[at + 2]) : -1;
        if (high >= 0 && low >= 0) {
            bytes[decoded++] = (char)(high * 16 + low);
            at += 2;
        } else {
            bytes[decoded++] = bytes[at];
        }
    }
    return decoded;
}

/* Undoes ~0 and ~1 in place, and returns the new size. */
static size_t decode_tildes(char *bytes, size_t size) {
    size_t decoded = 0;
    for (size_t at = 0; at < size; at++) {
        if (bytes[at] == '~' && at + 1 < size && (bytes[at + 1] == '0' || bytes[at + 1] == '1'))
            bytes[decoded++] = bytes[++at] == '0' ? '~' : '/';
        else
            bytes[decoded++] = bytes[at];
    }
    return decoded;
}

static json_t *child_named(const json_t *parent, takt_text name) {
    if (!json_is_array(parent))
        return json_object_getn(parent, name.bytes, name.size);
    size_t index = 0;
    for (size_t i = 0; i < name.size; i++) {
        if (!takt_is_digit(name.bytes[i]) || index > json_array_size(parent))
            return NULL;
        index = index * 10 + (size_t)(name.bytes[i] - '0');
    }
    return name.size > 0 ? json_array_get(parent, index) : NULL;
}

takt_status takt_schema_resolve(takt_schemas *schemas, json_t *schema, json_t **out) {
    const takt_keyword_place place = {schema, "$ref"};
    const takt_text reference = takt_json_text(takt_keyword_value(place));
    if (!takt_text_is(reference, "#") && strncmp(reference.bytes, "#/", 2) != 0)
        return takt_schema_fail(schemas, place, TAKT_ERR_UNSUPPORTED,
                                "only a JSON pointer into the same schema is supported, not %s",
                                reference.bytes);
    char *bytes;
    TAKT_TRY(takt_builder_spend(schemas->builder, reference.size));
    TAKT_NEW_SCRATCH(schemas->builder, bytes, reference.size);
    memcpy(bytes, reference.bytes, reference.size);
    const size_t size = decode_percents(bytes, reference.size);

    *out = schemas->root;
    for (size_t slash = 1; slash < size && *out;) {
        if (*out != schemas->root && json_is_string(json_object_get(*out, "$id")))
            return takt_schema_fail(schemas, place, TAKT_ERR_UNSUPPORTED,
                                    "a pointer into a schema with its own $id is not supported");
        char *name = bytes + slash + 1;
        const char *end = memchr(name, '/', size - slash - 1);
        slash = end ? (size_t)(end - bytes) : size;
        const size_t name_size = decode_tildes(name, (size_t)(bytes + slash - name));
        *out = child_named(*out, (takt_text){name, name_size});
    }
    if (!takt_is_schema(*out))
        return takt_schema_fail(schemas, place, TAKT_ERR_ARGUMENT, "there is no schema at %s",
                                reference.bytes);
    return TAKT_OK;
}
