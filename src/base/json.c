#include "base/json.h"

#include <errno.h>

#include "base/text_file.h"

/* jansson 2.14's structures with malloc's overhead, and with tables at their emptiest. */
enum {
    OBJECT_BYTES = 240,
    ARRAY_BYTES = 144,
    MEMBER_BYTES = 104, /* A pair and its share of the buckets, without the key's text. */
    VALUE_BYTES = 72,   /* A scalar and its share of an array's table. */
    STRING_BYTES = 32,
};

typedef struct scanner {
    takt_json_census census;
    size_t depth;
    bool in_string;
    bool escaped;
} scanner;

static void scan(scanner *state, const char *bytes, size_t size) {
    scanner s = *state;
    s.census.text_bytes += size;
    for (size_t i = 0; i < size; i++) {
        const char byte = bytes[i];
        if (s.in_string) {
            s.in_string = s.escaped || byte != '"';
            s.escaped = !s.escaped && byte == '\\';
            s.census.string_bytes += s.in_string;
            continue;
        }
        s.in_string = byte == '"';
        s.census.strings += byte == '"';
        s.census.objects += byte == '{';
        s.census.arrays += byte == '[';
        s.census.members += byte == ':';
        s.census.commas += byte == ',';
        if (byte == '{' || byte == '[')
            s.census.depth = takt_max(s.census.depth, ++s.depth);
        if ((byte == '}' || byte == ']') && s.depth > 0)
            s.depth--;
    }
    *state = s;
}

takt_json_census takt_json_census_text(takt_text text) {
    scanner state = {0};
    scan(&state, text.bytes, text.size);
    return state.census;
}

static size_t document_bytes(const takt_json_census *census) {
    const size_t values = census->commas + census->objects + census->arrays + 1;
    const size_t string_values = census->strings - takt_min(census->strings, census->members);
    /* The lexer keeps a growing copy of the string that it is in, beside the string itself. */
    const size_t text = 3 * census->string_bytes;
    return census->objects * OBJECT_BYTES + census->arrays * ARRAY_BYTES +
           census->members * MEMBER_BYTES + values * VALUE_BYTES + string_values * STRING_BYTES +
           text;
}

size_t takt_json_load_bytes(const takt_json_census *census) {
    return census->text_bytes + TAKT_ARENA_CHUNK_BYTES + document_bytes(census);
}

takt_status takt_json_census_file(const char *path, takt_json_census *census, takt_error *error) {
    takt_file file;
    TAKT_TRY(takt_file_open_within(&file, path, TAKT_MAX_JSON_BYTES, error));
    scanner state = {0};
    takt_status status = TAKT_OK;
    char piece[16 * 1024];
    for (size_t offset = 0; offset < file.size && status == TAKT_OK; offset += sizeof piece) {
        const size_t size = takt_min(sizeof piece, file.size - offset);
        status = takt_file_read(&file, offset, piece, size, error);
        if (status == TAKT_OK)
            scan(&state, piece, size);
    }
    takt_file_close(&file);
    *census = state.census;
    return status;
}

json_t *takt_json_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *string = json_vsprintf(format, arguments);
    va_end(arguments);
    return string;
}

/* jansson's lexer does not survive a malloc() that fails, so the system is asked first. */
static bool system_has_room(size_t bytes) {
    void *room = takt_os_pages_take(bytes);
    takt_os_pages_free(room, bytes);
    return room != NULL;
}

static takt_status fail_for_heap(const char *name, takt_error *error) {
    return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for reading %s", name);
}

takt_status takt_json_parse_with(takt_json *json, takt_text text, size_t flags, const char *name,
                                 takt_budget *budget, takt_error *error) {
    *json = (takt_json){0};
    if (text.size >= 3 && memcmp(text.bytes, "\xEF\xBB\xBF", 3) == 0)
        text = (takt_text){text.bytes + 3, text.size - 3};

    const takt_json_census census = takt_json_census_text(text);
    const size_t bytes = document_bytes(&census);
    if (!takt_budget_reserve(budget, bytes))
        return takt_fail_memory(error, name);
    if (!system_has_room(bytes)) {
        takt_budget_release(budget, bytes);
        return fail_for_heap(name, error);
    }

    /* jansson reports a failed allocation as a fault in the text. */
    errno = 0;
    json_error_t fault;
    json_t *root =
        json_loadb(text.bytes, text.size, JSON_ALLOW_NUL | JSON_DECODE_ANY | flags, &fault);
    *json = (takt_json){.root = root, .budget = budget, .charged_bytes = bytes};
    if (json_is_object(root))
        return TAKT_OK;
    const bool parsed = root != NULL;
    const bool lacked_memory = !parsed && errno == ENOMEM;
    takt_json_free(json);
    if (lacked_memory)
        return fail_for_heap(name, error);
    if (parsed)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is not a JSON object", name);
    return takt_fail(error, TAKT_ERR_FORMAT, "%s is not valid JSON in UTF-8: %s, on line %d", name,
                     fault.text, fault.line);
}

takt_status takt_json_parse(takt_json *json, takt_text text, const char *name, takt_budget *budget,
                            takt_error *error) {
    return takt_json_parse_with(json, text, 0, name, budget, error);
}

static takt_status load_with(takt_json *json, const char *path, size_t flags, takt_budget *budget,
                             takt_error *error) {
    *json = (takt_json){0};
    takt_arena arena = {.budget = budget};
    takt_text text;
    takt_status status = takt_read_text_file(path, TAKT_MAX_JSON_BYTES, &arena, &text, error);
    if (status == TAKT_OK)
        status = takt_json_parse_with(json, text, flags, path, budget, error);
    takt_arena_release(&arena);
    return status;
}

takt_status takt_json_load(takt_json *json, const char *path, takt_budget *budget,
                           takt_error *error) {
    return load_with(json, path, 0, budget, error);
}

takt_status takt_json_load_optional(takt_json *json, const char *folder, const char *name,
                                    takt_budget *budget, takt_error *error) {
    *json = (takt_json){0};
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/%s", folder, name));
    /* It spells "no longest text" as an integer of 31 digits, and has no other that we read. */
    const size_t flags = strcmp(name, "tokenizer_config.json") == 0 ? JSON_DECODE_INT_AS_REAL : 0;
    return takt_path_is_absent(path.text) ? TAKT_OK
                                          : load_with(json, path.text, flags, budget, error);
}

void takt_json_free(takt_json *json) {
    if (!json->budget)
        return;
    json_decref(json->root);
    /* Trimming walks the host's whole heap, which a small document is not worth. */
    if (json->charged_bytes > TAKT_MIB)
        takt_os_trim_heap();
    takt_budget_release(json->budget, json->charged_bytes);
    *json = (takt_json){0};
}
