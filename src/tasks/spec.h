/* A task, as its file describes it. Its strings and JSON values are the document's. */
#ifndef TAKT_TASKS_SPEC_H
#define TAKT_TASKS_SPEC_H

#include "classic/classifier.h"
#include "tasks/fields.h"
#include "tasks/members.h"

#define TAKT_NO_LABEL SIZE_MAX

typedef struct takt_example {
    const char *text;
    size_t label;
    const char *answer; /* The label or the fields, as a model would write them. */
} takt_example;

typedef struct takt_onnx_spec {
    const char *path; /* NULL if the task has no such rung. */
    const char *provider;
    json_t *provider_options;
    json_t *label_names; /* From the model's to the task's, or NULL. */
    uint32_t max_tokens;
} takt_onnx_spec;

typedef struct takt_spec {
    takt_json document;
    takt_members top;
    const char *name;

    const char *const *labels; /* NULL with a schema. */
    const char **descriptions; /* Any may be NULL. */
    size_t label_count;
    takt_schema_check check;

    size_t default_label;
    json_t *default_object;
    const char *default_fields;

    const char *instruction;
    takt_example *examples;
    size_t example_count;
    uint32_t prompt_examples;

    json_t *rules;
    const char *classifier_path;
    takt_onnx_spec onnx;
    const char *model;

    float thresholds[TAKT_RUNG_COUNT];
    uint32_t limits_ms[TAKT_RUNG_COUNT];
    uint32_t deadline_ms;
    bool is_private;
} takt_spec;

/* From the file at `path`, or from `json` if that is not NULL. Close the spec either way. */
takt_status takt_spec_read(takt_spec *spec, const char *path, const char *json, takt_arena *arena,
                           takt_error *error);
/* The task of a classifier's file on its own. */
takt_status takt_spec_of_classifier(takt_spec *spec, const char *path,
                                    const takt_classifier_info *classifier, takt_arena *arena,
                                    takt_error *error);
void takt_spec_close(takt_spec *spec);

/* TAKT_NO_LABEL if it is none of the task's. */
size_t takt_spec_find_label(const takt_spec *spec, takt_text name);
/* Reads a member that must name one of the task's labels. */
takt_status takt_member_label(const takt_members *members, const char *name, const takt_spec *spec,
                              size_t *label);

#endif
