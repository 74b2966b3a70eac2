/* Holds fields that no language model of ours wrote to a task's schema, by the same grammar. */
#ifndef TAKT_TASKS_FIELDS_H
#define TAKT_TASKS_FIELDS_H

#include "base/json.h"
#include "base/limits.h"
#include "text/grammar/grammar.h"

/* Used by one thread at a time. */
typedef struct takt_schema_check {
    json_t *schema;
    const char *source;
    takt_grammar *grammar;
} takt_schema_check;

typedef struct takt_fields {
    char text[TAKT_MAX_FIELDS_BYTES + 1];
} takt_fields;

/* The schema outlives the check, and the rest is in the arena. */
takt_status takt_schema_check_open(takt_schema_check *check, json_t *schema, takt_arena *arena,
                                   takt_error *error);

/* Writes an object as a model would have to. TAKT_ERR_FORMAT if it does not meet the schema or is
 * too long, and TAKT_ERR_SYSTEM for want of memory. */
takt_status takt_fields_write(takt_schema_check *check, json_t *object, takt_fields *fields);

/* Gives `object` those members of `more`, which may be NULL, that it lacks. False for want of
 * memory. */
bool takt_fields_add_missing(json_t *object, json_t *more);

/* A new value for a property: a number if it takes one and the text is one, and else a string. NULL
 * for want of memory. */
json_t *takt_field_of_text(const takt_schema_check *check, const char *name, takt_text text);

#endif
