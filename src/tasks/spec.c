#include "tasks/spec.h"

#include "base/os.h"
#include "base/text_file.h"

#define READING "reading the task"

enum { FORMAT_VERSION = 1, DEFAULT_DEADLINE_MS = 5000, MOST_NAME_BYTES = 64 };
static const float default_threshold = 0.7F;
static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

typedef struct reader {
    takt_spec *spec;
    const takt_members *top;
    const char *path;
    takt_arena *arena;
} reader;

/* ---- Labels, or a schema ---- */

size_t takt_spec_find_label(const takt_spec *spec, takt_text name) {
    for (size_t label = 0; label < spec->label_count; label++)
        if (takt_text_is(name, spec->labels[label]))
            return label;
    return TAKT_NO_LABEL;
}

takt_status takt_member_label(const takt_members *members, const char *name, const takt_spec *spec,
                              size_t *label) {
    const char *text = takt_plain_string(json_object_get(members->object, name));
    *label = takt_spec_find_label(spec, takt_text_of(text));
    if (!text)
        return takt_fail_members(members, "\"%s\" must name one of the labels", name);
    if (*label == TAKT_NO_LABEL)
        return takt_fail_members(members, "\"%.200s\" is not one of the labels", text);
    return TAKT_OK;
}

static takt_status read_label(const takt_members *item, const takt_spec *spec, const char **name,
                              const char **description) {
    *name = takt_plain_string(item->object);
    if (json_is_object(item->object)) {
        TAKT_TRY(takt_members_expect(item, (const char *const[]){"name", "description", NULL}));
        TAKT_TRY(takt_member_string(item, "name", name));
        TAKT_TRY(takt_member_string(item, "description", description));
    }
    if (!*name || strlen(*name) > TAKT_MAX_LABEL_BYTES)
        return takt_fail_members(item, "it needs a name of 1 to %d bytes", TAKT_MAX_LABEL_BYTES);
    if (takt_spec_find_label(spec, takt_text_of(*name)) != TAKT_NO_LABEL)
        return takt_fail_members(item, "\"%s\" is there twice", *name);
    return TAKT_OK;
}

static takt_status read_labels(const reader *r, const json_t *list) {
    takt_spec *spec = r->spec;
    const size_t count = json_array_size(list);
    if (count < 2)
        return takt_fail_members(r->top, "a task needs at least two labels");
    const char **labels = takt_arena_alloc(r->arena, count, sizeof *labels);
    spec->descriptions = takt_arena_alloc(r->arena, count, sizeof *spec->descriptions);
    if (!labels || !spec->descriptions)
        return takt_fail_memory(r->top->error, READING);
    spec->labels = labels;
    for (size_t i = 0; i < count; i++) {
        const takt_members item =
            takt_members_within(r->top, json_array_get(list, i), "label %zu", i + 1);
        TAKT_TRY(read_label(&item, spec, &labels[i], &spec->descriptions[i]));
        spec->label_count++;
    }
    return TAKT_OK;
}

static takt_status read_schema(const reader *r, json_t *schema) {
    if (!takt_json_member_is(schema, "type", "object"))
        return takt_fail_members(r->top, "the schema needs \"type\": \"object\"");
    takt_error cause;
    const takt_status status = takt_schema_check_open(&r->spec->check, schema, r->arena, &cause);
    if (status != TAKT_OK)
        takt_members_set_error(r->top, status, "in the schema, %s", cause.message);
    return status;
}

static takt_status read_kind(const reader *r) {
    json_t *labels = NULL;
    json_t *schema = json_object_get(r->top->object, "schema");
    TAKT_TRY(takt_member_list(r->top, "labels", TAKT_MAX_LABELS, &labels));
    if ((labels != NULL) == (schema != NULL))
        return takt_fail_members(r->top, "a task has either \"labels\" or a \"schema\"");
    return labels ? read_labels(r, labels) : read_schema(r, schema);
}

/* ---- Answers that the file gives ---- */

static takt_status read_fields(const reader *r, const takt_members *members, const char *name,
                               const char **text) {
    takt_fields fields;
    const takt_status status =
        takt_fields_write(&r->spec->check, json_object_get(members->object, name), &fields);
    if (status == TAKT_ERR_SYSTEM)
        return takt_fail_memory(r->top->error, READING);
    if (status != TAKT_OK)
        return takt_fail_members(members, "\"%s\" must meet the schema, in at most %d bytes", name,
                                 TAKT_MAX_FIELDS_BYTES);
    *text = takt_arena_copy(r->arena, takt_text_of(fields.text));
    return *text ? TAKT_OK : takt_fail_memory(r->top->error, READING);
}

static takt_status read_default(const reader *r) {
    takt_spec *spec = r->spec;
    json_t *value = json_object_get(r->top->object, "default");
    if (!value)
        return TAKT_OK;
    if (spec->labels)
        return takt_member_label(r->top, "default", spec, &spec->default_label);
    spec->default_object = value;
    return read_fields(r, r->top, "default", &spec->default_fields);
}

static takt_status read_example(const reader *r, const takt_members *item, takt_example *example) {
    const takt_spec *spec = r->spec;
    const char *answer_name = spec->labels ? "label" : "fields";
    TAKT_TRY(takt_members_expect(item, (const char *const[]){"text", answer_name, NULL}));
    TAKT_TRY(takt_member_string(item, "text", &example->text));
    if (!example->text)
        return takt_fail_members(item, "it needs a \"text\"");
    if (!spec->labels)
        return read_fields(r, item, answer_name, &example->answer);
    TAKT_TRY(takt_member_label(item, answer_name, spec, &example->label));
    example->answer = spec->labels[example->label];
    return TAKT_OK;
}

static takt_status read_examples(const reader *r) {
    takt_spec *spec = r->spec;
    json_t *list = NULL;
    TAKT_TRY(takt_member_list(r->top, "examples", TAKT_MAX_EXAMPLES, &list));
    spec->example_count = json_array_size(list);
    spec->examples = takt_arena_alloc(r->arena, spec->example_count, sizeof *spec->examples);
    if (!spec->examples)
        return takt_fail_memory(r->top->error, READING);
    for (size_t i = 0; i < spec->example_count; i++) {
        const takt_members item =
            takt_members_within(r->top, json_array_get(list, i), "example %zu", i + 1);
        TAKT_TRY(read_example(r, &item, &spec->examples[i]));
    }
    return takt_member_count(r->top, "prompt_examples", &spec->prompt_examples);
}

/* ---- Rungs ---- */

/* With `must_exist`, what is not there stays as it was written, since it may be a hub name. */
static takt_status read_path(const reader *r, const takt_members *members, const char *name,
                             bool must_exist, const char **path) {
    TAKT_TRY(takt_member_string(members, name, path));
    if (!*path)
        return TAKT_OK;
    takt_path joined;
    TAKT_TRY(takt_path_named_in(&joined, r->path, *path, r->top->error));
    if (must_exist && !takt_path_exists(joined.text))
        return TAKT_OK;
    *path = takt_arena_copy(r->arena, takt_text_of(joined.text));
    return *path ? TAKT_OK : takt_fail_memory(r->top->error, READING);
}

static takt_status read_onnx(const reader *r) {
    static const char *const names[] = {"path",       "provider", "provider_options",
                                        "max_tokens", "labels",   NULL};
    takt_onnx_spec *onnx = &r->spec->onnx;
    const takt_members members =
        takt_members_within(r->top, json_object_get(r->top->object, "onnx"), "onnx");
    if (!members.object)
        return TAKT_OK;
    TAKT_TRY(takt_members_expect(&members, names));
    TAKT_TRY(read_path(r, &members, "path", false, &onnx->path));
    if (!onnx->path)
        return takt_fail_members(&members, "it needs a \"path\"");
    onnx->provider_options = json_object_get(members.object, "provider_options");
    onnx->label_names = json_object_get(members.object, "labels");
    if (onnx->label_names && !json_is_object(onnx->label_names))
        return takt_fail_members(&members, "\"labels\" must be an object");
    TAKT_TRY(takt_member_string(&members, "provider", &onnx->provider));
    return takt_member_count(&members, "max_tokens", &onnx->max_tokens);
}

static takt_status read_thresholds(const reader *r) {
    static const char *const names[] = {"rules", "classifier", "onnx", "model", "remote", NULL};
    const takt_members members =
        takt_members_within(r->top, json_object_get(r->top->object, "thresholds"), "thresholds");
    if (!members.object)
        return TAKT_OK;
    TAKT_TRY(takt_members_expect(&members, names));
    for (takt_rung rung = TAKT_RUNG_RULES; rung < TAKT_RUNG_COUNT; rung++)
        TAKT_TRY(takt_member_share(&members, takt_rung_name(rung), &r->spec->thresholds[rung]));
    return TAKT_OK;
}

static takt_status read_times(const reader *r) {
    TAKT_TRY(takt_member_count(r->top, "deadline_ms", &r->spec->deadline_ms));
    const takt_members members =
        takt_members_within(r->top, json_object_get(r->top->object, "limits_ms"), "limits_ms");
    if (!members.object)
        return TAKT_OK;
    TAKT_TRY(takt_members_expect(&members, (const char *const[]){"onnx", "model", NULL}));
    TAKT_TRY(takt_member_count(&members, "onnx", &r->spec->limits_ms[TAKT_RUNG_ONNX]));
    return takt_member_count(&members, "model", &r->spec->limits_ms[TAKT_RUNG_MODEL]);
}

static takt_status read_rungs(const reader *r) {
    takt_spec *spec = r->spec;
    TAKT_TRY(takt_member_list(r->top, "rules", TAKT_MAX_RULES, &spec->rules));
    TAKT_TRY(read_path(r, r->top, "classifier", false, &spec->classifier_path));
    TAKT_TRY(read_onnx(r));
    TAKT_TRY(takt_member_string(r->top, "instruction", &spec->instruction));
    TAKT_TRY(read_path(r, r->top, "model", true, &spec->model));
    if (spec->model && !spec->instruction)
        return takt_fail_members(r->top, "a \"model\" needs an \"instruction\"");
    TAKT_TRY(read_thresholds(r));
    return read_times(r);
}

/* ---- The whole ---- */

/* A name goes into requests and metrics, so what else a file's name has becomes '_'. */
static takt_status name_after_file(takt_spec *spec, const char *path, takt_arena *arena,
                                   takt_error *error) {
    const char *file = takt_path_name(path);
    const char *dot = strrchr(file, '.');
    const size_t size = dot && dot > file ? (size_t)(dot - file) : strlen(file);
    char *name = takt_arena_copy(arena, (takt_text){file, takt_min(size, MOST_NAME_BYTES)});
    if (!name)
        return takt_fail_memory(error, READING);
    for (char *at = name + strspn(name, name_characters); *at; at += strspn(at, name_characters))
        *at = '_';
    spec->name = name;
    return TAKT_OK;
}

static takt_status start(takt_spec *spec, const char *path, takt_arena *arena, takt_error *error) {
    *spec = (takt_spec){
        .top.error = error,
        .default_label = TAKT_NO_LABEL,
        .prompt_examples = TAKT_UNLIMITED,
        .deadline_ms = DEFAULT_DEADLINE_MS,
    };
    snprintf(spec->top.place, sizeof spec->top.place, "%.200s", takt_path_name(path));
    for (size_t rung = 0; rung < TAKT_RUNG_COUNT; rung++) {
        spec->thresholds[rung] = default_threshold;
        spec->limits_ms[rung] = TAKT_UNLIMITED;
    }
    return name_after_file(spec, path, arena, error);
}

static takt_status read_head(const reader *r) {
    static const char *const names[] = {
        "version",    "name",        "labels",    "schema",          "default", "rules",
        "classifier", "onnx",        "examples",  "prompt_examples", "model",   "instruction",
        "thresholds", "deadline_ms", "limits_ms", "private",         NULL,
    };
    uint32_t version = 0;
    TAKT_TRY(takt_member_count(r->top, "version", &version));
    if (version > FORMAT_VERSION)
        return takt_fail(r->top->error, TAKT_ERR_UNSUPPORTED,
                         "%s has version %u, and this takt reads up to %d", r->top->place, version,
                         FORMAT_VERSION);
    if (version == 0)
        return takt_fail_members(r->top, "a task file needs \"version\": %d", FORMAT_VERSION);
    TAKT_TRY(takt_members_expect(r->top, names));

    const char **name = &r->spec->name;
    TAKT_TRY(takt_member_string(r->top, "name", name));
    if (strspn(*name, name_characters) < strlen(*name) || strlen(*name) > MOST_NAME_BYTES)
        return takt_fail_members(r->top, "the name can have up to %d of a-z, A-Z, 0-9, -, _ and .",
                                 MOST_NAME_BYTES);
    return takt_member_bool(r->top, "private", &r->spec->is_private);
}

static takt_status parse(takt_spec *spec, const char *path, const char *json, takt_budget *budget,
                         takt_error *error) {
    takt_arena file = {.budget = budget};
    takt_text text = takt_text_of(json);
    takt_status status = TAKT_OK;
    if (!json)
        status = takt_read_text_file(path, TAKT_MAX_TASK_BYTES, &file, &text, error);
    else if (text.size > TAKT_MAX_TASK_BYTES)
        status = takt_fail(error, TAKT_ERR_LIMIT, "a task can have at most %d bytes",
                           TAKT_MAX_TASK_BYTES);
    if (status == TAKT_OK && takt_json_census_text(text).depth > TAKT_MAX_GRAMMAR_SOURCE_DEPTH)
        status = takt_fail(error, TAKT_ERR_LIMIT, "%s nests more than %d levels", path,
                           TAKT_MAX_GRAMMAR_SOURCE_DEPTH);
    if (status == TAKT_OK)
        status = takt_json_parse_with(&spec->document, text, JSON_REJECT_DUPLICATES, path, budget,
                                      error);
    takt_arena_release(&file);
    return status;
}

takt_status takt_spec_read(takt_spec *spec, const char *path, const char *json, takt_arena *arena,
                           takt_error *error) {
    TAKT_TRY(start(spec, path, arena, error));
    TAKT_TRY(parse(spec, path, json, arena->budget, error));
    spec->top.object = spec->document.root;
    const reader r = {spec, &spec->top, path, arena};
    TAKT_TRY(read_head(&r));
    TAKT_TRY(read_kind(&r));
    TAKT_TRY(read_default(&r));
    TAKT_TRY(read_examples(&r));
    return read_rungs(&r);
}

takt_status takt_spec_of_classifier(takt_spec *spec, const char *path,
                                    const takt_classifier_info *classifier, takt_arena *arena,
                                    takt_error *error) {
    TAKT_TRY(start(spec, path, arena, error));
    spec->labels = classifier->labels;
    spec->label_count = classifier->label_count;
    return TAKT_OK;
}

void takt_spec_close(takt_spec *spec) {
    takt_json_free(&spec->document);
}
