/* The values of a template, which behave as Python's do. Only a namespace can be changed. */
#ifndef TAKT_TEXT_JINJA_VALUE_H
#define TAKT_TEXT_JINJA_VALUE_H

#include "text/jinja/text.h"

typedef enum jinja_kind {
    JINJA_UNDEFINED,
    JINJA_NONE,
    JINJA_BOOLEAN,
    JINJA_INTEGER,
    JINJA_FLOAT,
    JINJA_STRING,
    JINJA_LIST,
    JINJA_TUPLE,
    JINJA_RANGE,
    JINJA_VIEW,      /* From dict.items() and the like: it has a length but no indices. */
    JINJA_GENERATOR, /* From map, select and the like: always true, and readable once. */
    JINJA_DICT,
    JINJA_NAMESPACE,
    JINJA_LOOP,
    JINJA_MACRO,
    JINJA_FUNCTION,
    JINJA_METHOD, /* One that is named without being called. */
} jinja_kind;

/* A window on a store of values, which shares and grows as a string does. Its step makes reversing
 * free too, and with no store it stands for its own indices: a range. Zeroed, it is empty. */
typedef struct jinja_items {
    struct jinja_store *store;
    int32_t first;
    int32_t step;
    uint32_t count;
} jinja_items;

typedef struct jinja_value {
    jinja_kind kind;
    /* Digits, words and brackets that are printed for this value are the caller's. */
    bool untrusted;
    /* A string from the safe filter, which escapes for HTML any other that is added to it. */
    bool markup;
    union {
        int64_t integer;             /* A boolean too. */
        double real;                 /* Always finite. */
        jinja_text text;             /* If undefined, the name that was not found. */
        jinja_items items;           /* In a dict, keys and values by turns. */
        struct jinja_value *members; /* A namespace's dict. */
        struct jinja_loop *loop;
        const struct jinja_builtin *function;
        struct {
            const struct jinja_node *node;
            uint64_t scope_id;
        } macro;
    };
} jinja_value;

static inline jinja_value jinja_undefined(jinja_text name) {
    return (jinja_value){.kind = JINJA_UNDEFINED, .text = name};
}

static inline jinja_value jinja_none(void) {
    return (jinja_value){.kind = JINJA_NONE};
}

static inline jinja_value jinja_boolean(bool truth) {
    return (jinja_value){.kind = JINJA_BOOLEAN, .integer = truth};
}

static inline jinja_value jinja_integer(int64_t integer) {
    return (jinja_value){.kind = JINJA_INTEGER, .integer = integer};
}

static inline jinja_value jinja_string(jinja_text text) {
    return (jinja_value){.kind = JINJA_STRING, .text = text};
}

static inline jinja_value jinja_collection(jinja_kind kind, jinja_items items) {
    return (jinja_value){.kind = kind, .items = items};
}

static inline jinja_value jinja_empty(jinja_kind kind) {
    return jinja_collection(kind, (jinja_items){0});
}

static inline bool jinja_is_whole(jinja_value value) {
    return value.kind == JINJA_BOOLEAN || value.kind == JINJA_INTEGER;
}

static inline bool jinja_is_number(jinja_value value) {
    return jinja_is_whole(value) || value.kind == JINJA_FLOAT;
}

static inline bool jinja_is_array(jinja_value value) {
    return value.kind == JINJA_LIST || value.kind == JINJA_TUPLE;
}

/* Fails unless `real` is finite. */
jinja_value jinja_float(jinja *j, double real);

/* Such as "a string", for messages. */
const char *jinja_kind_text(jinja_value value);
/* `wanted` reads like "a number". An undefined value is reported by its name instead. */
_Noreturn void jinja_fail_kind(jinja *j, jinja_value value, const char *wanted);

/* These fail on a value of another kind. */
int64_t jinja_as_integer(jinja *j, jinja_value value);
double jinja_as_real(jinja *j, jinja_value value);
jinja_text jinja_as_text(jinja *j, jinja_value value);

bool jinja_truth(jinja_value value);
bool jinja_equal(jinja *j, jinja_value a, jinja_value b);
/* Negative, zero or positive. */
int jinja_order(jinja *j, jinja_value a, jinja_value b);

/* ---- Collections ---- */

jinja_value jinja_at(jinja_items items, size_t index);
jinja_items jinja_window(jinja_items items, size_t first, int64_t step, size_t count);
/* How many items range(start, stop, step) has. All three fit in 32 bits. */
size_t jinja_count_steps(int64_t start, int64_t stop, int64_t step);
jinja_items jinja_reversed(jinja_items items);
void jinja_push(jinja *j, jinja_items *items, jinja_value item);
void jinja_push_all(jinja *j, jinja_items *items, jinja_items more);
/* JINJA_NOT_FOUND if no item equals `sought`. */
size_t jinja_index_of(jinja *j, jinja_items items, jinja_value sought);

size_t jinja_length(jinja *j, jinja_value value);
/* What a for loop over the value would visit. */
jinja_items jinja_iterate(jinja *j, jinja_value value);
/* A stable sort of `items` by `keys`, which has one key for each. */
jinja_items jinja_sorted(jinja *j, jinja_items items, jinja_items keys, bool descending);

jinja_items jinja_keys(jinja_value dict);
jinja_items jinja_values(jinja_value dict);
jinja_items jinja_pairs(jinja *j, jinja_value dict);
/* Fails on what Python cannot hash. */
void jinja_check_key(jinja *j, jinja_value key);
/* NULL if the dict has no such key. */
jinja_value *jinja_member(jinja *j, jinja_value dict, jinja_value key);
/* Only for a dict that no template can see yet, or a namespace's. */
void jinja_set_member(jinja *j, jinja_value *dict, jinja_value key, jinja_value value);

#endif
