/* Reads a workload from JSON Lines. docs/bench-workloads.md gives the format. */
#include "bench/workload.h"

#include <xxhash.h>

#include "base/json.h"
#include "base/limits.h"
#include "base/os.h"
#include "base/utf8.h"

enum { DEFAULT_MAX_TOKENS = 128 };

static const char *const line_members[] = {
    "prompt", "system",     "messages", "max_tokens", "schema",  "expected",
    "match",  "may_refuse", "repeat",   "id",         "comment",
};

static const char *const message_members[] = {"role", "content"};

static const char *const match_names[] = {
    [BENCH_MATCH_EXACT] = "exact",
    [BENCH_MATCH_STARTS] = "starts",
    [BENCH_MATCH_CONTAINS] = "contains",
    [BENCH_MATCH_JSON] = "json",
};

typedef struct parser {
    const char *path;
    size_t line;
    takt_arena *arena;
    takt_error *error;
} parser;

static takt_status place_error(const parser *p, takt_status status) {
    if (p->error)
        takt_error_set(p->error, status, "%s, line %zu: %s", p->path, p->line, p->error->message);
    return status;
}

#define fail_format(p, ...) takt_fail((p)->error, TAKT_ERR_FORMAT, __VA_ARGS__)
#define fail_memory(p)      takt_fail_memory((p)->error, "the workload")

/* ---- Values ---- */

static takt_status copy_string(const parser *p, const json_t *value, const char *name,
                               takt_text *copy) {
    if (!json_is_string(value))
        return fail_format(p, "\"%s\" must be a string", name);
    *copy = takt_json_text(value);
    copy->bytes = takt_arena_copy(p->arena, *copy);
    return copy->bytes ? TAKT_OK : fail_memory(p);
}

static takt_status copy_as_json(const parser *p, const json_t *value, size_t flags,
                                takt_text *copy) {
    /* With more digits, 0.1 would come back as 0.10000000000000001. */
    flags |= JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    const size_t size = json_dumpb(value, NULL, 0, flags);
    char *bytes = takt_arena_alloc(p->arena, size + 1, 1);
    if (!bytes || size == 0 || json_dumpb(value, bytes, size, flags) != size)
        return fail_memory(p);
    *copy = (takt_text){bytes, size};
    return TAKT_OK;
}

/* Leaves `count` as it is if the member is absent. */
static takt_status read_count(const parser *p, const json_t *object, const char *name, int most,
                              uint32_t *count) {
    const json_t *value = json_object_get(object, name);
    if (!value)
        return TAKT_OK;
    const json_int_t number = json_integer_value(value);
    if (number < 1 || number > most)
        return fail_format(p, "\"%s\" must be a whole number from 1 to %d", name, most);
    *count = (uint32_t)number;
    return TAKT_OK;
}

static bool is_listed(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* A misspelt member would otherwise change what is measured, and nobody would notice. */
static takt_status check_members(const parser *p, json_t *object, const char *what,
                                 const char *const *known, size_t known_count) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        if (is_listed(name, known, known_count))
            continue;
        char choices[128] = "";
        for (size_t i = 0; i < known_count; i++)
            takt_append_name(choices, sizeof choices, known[i]);
        return fail_format(p, "unknown member \"%.60s\"; %s may have %s", name, what, choices);
    }
    return TAKT_OK;
}

/* ---- What is asked ---- */

static takt_status read_message(const parser *p, json_t *object, takt_message *message) {
    if (!json_is_object(object))
        return fail_format(p, "each of \"messages\" must be an object with a role and content");
    TAKT_TRY(check_members(p, object, "a message", message_members, TAKT_COUNT(message_members)));
    takt_text role;
    TAKT_TRY(copy_string(p, json_object_get(object, "role"), "role", &role));
    if (role.size == 0 || strlen(role.bytes) != role.size)
        return fail_format(p, "\"role\" must be a name such as system, user or assistant");
    message->role = role.bytes;
    return copy_string(p, json_object_get(object, "content"), "content", &message->content);
}

static takt_status read_messages(const parser *p, const json_t *list, takt_message *messages) {
    for (size_t i = 0; i < json_array_size(list); i++)
        TAKT_TRY(read_message(p, json_array_get(list, i), &messages[i]));
    return TAKT_OK;
}

static takt_status read_prompt(const parser *p, const json_t *system, const json_t *prompt,
                               takt_message *messages) {
    if (system) {
        messages->role = "system";
        TAKT_TRY(copy_string(p, system, "system", &messages->content));
        messages++;
    }
    messages->role = "user";
    return copy_string(p, prompt, "prompt", &messages->content);
}

static takt_status repeat_last_message(const parser *p, takt_message *messages, size_t count,
                                       size_t times) {
    takt_text *last = &messages[count - 1].content;
    size_t total_bytes = last->size * times;
    for (size_t i = 0; i + 1 < count; i++)
        total_bytes += messages[i].content.size;
    if (total_bytes > TAKT_MAX_WORKLOAD_LINE_BYTES)
        return takt_fail(p->error, TAKT_ERR_LIMIT,
                         "\"repeat\" makes %zu bytes of messages, and the limit is %d", total_bytes,
                         TAKT_MAX_WORKLOAD_LINE_BYTES);

    const size_t size = last->size * times;
    char *repeated = takt_arena_alloc(p->arena, size + 1, 1);
    if (!repeated)
        return fail_memory(p);
    for (size_t offset = 0; offset < size; offset += last->size)
        memcpy(repeated + offset, last->bytes, last->size);
    *last = (takt_text){repeated, size};
    return TAKT_OK;
}

static takt_status read_conversation(const parser *p, const json_t *object, bench_item *item) {
    const json_t *system = json_object_get(object, "system");
    const json_t *prompt = json_object_get(object, "prompt");
    const json_t *list = json_object_get(object, "messages");
    if (!prompt && !list)
        return fail_format(p, "a line needs \"prompt\" or \"messages\"");
    if (list && (prompt || system))
        return fail_format(p, "\"messages\" cannot go with \"prompt\" or \"system\"");
    if (list && json_array_size(list) == 0)
        return fail_format(p, "\"messages\" must be a list of at least one message");

    const size_t prompt_count = system ? 2 : 1;
    const size_t count = list ? json_array_size(list) : prompt_count;
    takt_message *messages = takt_arena_alloc(p->arena, count, sizeof *messages);
    if (!messages)
        return fail_memory(p);
    item->messages = messages;
    item->message_count = count;
    TAKT_TRY(list ? read_messages(p, list, messages) : read_prompt(p, system, prompt, messages));

    uint32_t times = 1;
    TAKT_TRY(read_count(p, object, "repeat", TAKT_MAX_WORKLOAD_LINE_BYTES, &times));
    return times > 1 ? repeat_last_message(p, messages, count, times) : TAKT_OK;
}

/* ---- What is expected ---- */

/* Leaves `match` as it is if `name` is NULL. */
static takt_status read_match(const parser *p, const json_t *name, bench_match *match) {
    if (!name)
        return TAKT_OK;
    for (size_t i = BENCH_MATCH_EXACT; i < TAKT_COUNT(match_names); i++) {
        if (takt_text_is(takt_json_text(name), match_names[i])) {
            *match = (bench_match)i;
            return TAKT_OK;
        }
    }
    return fail_format(p, "\"match\" must be exact, starts, contains or json");
}

static takt_status read_answer(const parser *p, const json_t *value, bench_match match,
                               takt_text *answer) {
    if (json_is_null(value) || json_is_array(value))
        return fail_format(p, "\"expected\" must be a string, a number, true, false, an object, "
                              "or a list of these");
    if (match == BENCH_MATCH_JSON && json_object_size(value) == 0)
        return fail_format(p, "to match as json, \"expected\" must be an object with members, or "
                              "a list of such objects");
    if (match != BENCH_MATCH_JSON && json_is_object(value))
        return fail_format(p, "an object in \"expected\" can match only as json, not as %s",
                           match_names[match]);
    if (json_is_string(value))
        return copy_string(p, value, "expected", answer);
    return copy_as_json(p, value, JSON_SORT_KEYS, answer);
}

static takt_status read_expected(const parser *p, const json_t *object, bench_item *item) {
    const json_t *expected = json_object_get(object, "expected");
    const json_t *match = json_object_get(object, "match");
    if (!expected)
        return match ? fail_format(p, "\"match\" needs \"expected\"") : TAKT_OK;

    const bool is_list = json_is_array(expected);
    const size_t count = is_list ? json_array_size(expected) : 1;
    if (count == 0)
        return fail_format(p, "\"expected\" is an empty list, so no answer could be right");
    const json_t *first = is_list ? json_array_get(expected, 0) : expected;
    item->match = json_is_object(first) ? BENCH_MATCH_JSON : BENCH_MATCH_EXACT;
    TAKT_TRY(read_match(p, match, &item->match));

    takt_text *answers = takt_arena_alloc(p->arena, count, sizeof *answers);
    if (!answers)
        return fail_memory(p);
    for (size_t i = 0; i < count; i++) {
        const json_t *value = is_list ? json_array_get(expected, i) : expected;
        TAKT_TRY(read_answer(p, value, item->match, &answers[i]));
    }
    item->expected = answers;
    item->expected_count = count;
    return TAKT_OK;
}

/* ---- Lines ---- */

static takt_status read_item(const parser *p, json_t *object, bench_item *item) {
    if (!json_is_object(object))
        return fail_format(p, "a line must be an object, such as {\"prompt\": \"Hello\"}");
    TAKT_TRY(check_members(p, object, "a line", line_members, TAKT_COUNT(line_members)));
    *item = (bench_item){.line = p->line, .max_tokens = DEFAULT_MAX_TOKENS};
    TAKT_TRY(read_conversation(p, object, item));
    TAKT_TRY(
        read_count(p, object, "max_tokens", TAKT_MAX_WORKLOAD_ANSWER_TOKENS, &item->max_tokens));

    const json_t *may_refuse = json_object_get(object, "may_refuse");
    if (may_refuse && !json_is_boolean(may_refuse))
        return fail_format(p, "\"may_refuse\" must be true or false");
    item->may_refuse = json_is_true(may_refuse);

    const json_t *schema = json_object_get(object, "schema");
    if (schema && !json_is_object(schema))
        return fail_format(p, "\"schema\" must be an object");
    /* Its members keep their order, which is the order that the answer is written in. */
    item->schema = takt_text_of("");
    if (schema)
        TAKT_TRY(copy_as_json(p, schema, 0, &item->schema));
    return read_expected(p, object, item);
}

static takt_status fail_json(const parser *p, const json_error_t *fault) {
    const enum json_error_code code = json_error_code(fault);
    if (code == json_error_premature_end_of_input)
        return fail_format(p,
                           "the JSON is unfinished at column %d; a workload has one whole object "
                           "on each line",
                           fault->column);
    if (code == json_error_duplicate_key)
        return fail_format(p, "a member is given twice, at column %d: %s", fault->column,
                           fault->text);
    return fail_format(p, "not valid JSON at column %d: %s", fault->column, fault->text);
}

static size_t leading_space(takt_text line) {
    size_t size = 0;
    while (size < line.size && line.bytes[size] != '\0' && strchr(" \t\r", line.bytes[size]))
        size++;
    return size;
}

static bool is_blank(takt_text line) {
    return leading_space(line) == line.size;
}

static takt_status parse_line(const parser *p, takt_text line, bench_item *item) {
    if (line.bytes[leading_space(line)] == '[')
        return fail_format(p, "this is a JSON array; a workload has one object on each line");
    if (line.size > TAKT_MAX_WORKLOAD_LINE_BYTES)
        return takt_fail(p->error, TAKT_ERR_LIMIT, "the line has %zu bytes, and the limit is %d",
                         line.size, TAKT_MAX_WORKLOAD_LINE_BYTES);

    /* takt_json_parse() would let a member be given twice, and names no column. */
    const takt_json_census census = takt_json_census_text(line);
    takt_json json = {.budget = p->arena->budget, .charged_bytes = takt_json_load_bytes(&census)};
    if (!takt_budget_reserve(json.budget, json.charged_bytes))
        return fail_memory(p);
    const size_t flags = JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES | JSON_DECODE_ANY;
    json_error_t fault;
    json.root = json_loadb(line.bytes, line.size, flags, &fault);
    const takt_status status = json.root ? read_item(p, json.root, item) : fail_json(p, &fault);
    takt_json_free(&json);
    return status;
}

/* ---- The file ---- */

static takt_text take_line(takt_text *rest) {
    const char *end = memchr(rest->bytes, '\n', rest->size);
    const takt_text line = {rest->bytes, end ? (size_t)(end - rest->bytes) : rest->size};
    const size_t taken = end ? line.size + 1 : line.size;
    *rest = (takt_text){rest->bytes + taken, rest->size - taken};
    return line;
}

static size_t count_requests(takt_text text) {
    size_t count = 0;
    while (text.size > 0)
        count += !is_blank(take_line(&text));
    return count;
}

static uint64_t hash_text(uint64_t hash, takt_text text) {
    return XXH3_64bits_withSeed(text.bytes, text.size, hash);
}

static uint64_t hash_item(uint64_t hash, const bench_item *item) {
    const uint64_t numbers[] = {item->message_count, item->max_tokens, item->may_refuse,
                                item->match, item->expected_count};
    hash = XXH3_64bits_withSeed(numbers, sizeof numbers, hash);
    for (size_t i = 0; i < item->message_count; i++) {
        hash = hash_text(hash, takt_text_of(item->messages[i].role));
        hash = hash_text(hash, item->messages[i].content);
    }
    for (size_t i = 0; i < item->expected_count; i++)
        hash = hash_text(hash, item->expected[i]);
    return hash_text(hash, item->schema);
}

/* The name goes into reports, which are UTF-8, and a file's name need not be. */
static char *copy_file_name(takt_arena *arena, const char *path) {
    char *name = takt_arena_copy(arena, takt_text_of(takt_path_name(path)));
    for (char *at = name; at && *at;) {
        at += takt_utf8_valid_bytes(takt_text_of(at));
        if (*at)
            *at++ = '?';
    }
    return name;
}

takt_status bench_workload_of_items(bench_workload *workload, const char *path,
                                    const bench_item *items, size_t count, takt_arena *arena,
                                    takt_error *error) {
    *workload = (bench_workload){copy_file_name(arena, path), .items = items, .count = count};
    for (size_t i = 0; i < count; i++)
        workload->hash = hash_item(workload->hash, &items[i]);
    return workload->name ? TAKT_OK : takt_fail_memory(error, path);
}

takt_status bench_workload_parse(bench_workload *workload, const char *path, takt_text text,
                                 takt_arena *arena, takt_error *error) {
    *workload = (bench_workload){0};
    if (text.size >= 3 && memcmp(text.bytes, "\xEF\xBB\xBF", 3) == 0)
        text = (takt_text){text.bytes + 3, text.size - 3};
    const size_t count = count_requests(text);
    if (count == 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is empty; a workload has lines such as {\"prompt\": \"Hello\"}", path);
    if (count > TAKT_MAX_WORKLOAD_LINES)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has %zu lines, and the limit is %d", path,
                         count, TAKT_MAX_WORKLOAD_LINES);

    bench_item *items = takt_arena_alloc(arena, count, sizeof *items);
    if (!items)
        return takt_fail_memory(error, path);

    parser p = {.path = path, .arena = arena, .error = error};
    for (size_t done = 0; done < count;) {
        const takt_text line = take_line(&text);
        p.line++;
        if (is_blank(line))
            continue;
        const takt_status status = parse_line(&p, line, &items[done++]);
        if (status != TAKT_OK)
            return place_error(&p, status);
    }
    return bench_workload_of_items(workload, path, items, count, arena, error);
}
