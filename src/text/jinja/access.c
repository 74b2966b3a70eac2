/* Attributes, items and slices. What is not there is undefined, and not yet an error. */
#include "text/jinja/evaluate.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

/* Python's own attributes matter even where takt cannot call them: they are defined, and they
 * hide a dict's members of the same name, as the "items" of a JSON schema often shows. */
static const char *const python_methods[JINJA_METHOD + 1] = {
    [JINJA_STRING] = "capitalize casefold center count encode endswith expandtabs find format "
                     "format_map index isalnum isalpha isascii isdecimal isdigit isidentifier "
                     "islower isnumeric isprintable isspace istitle isupper join ljust lower "
                     "lstrip maketrans partition removeprefix removesuffix replace rfind rindex "
                     "rjust rpartition rsplit rstrip split splitlines startswith strip swapcase "
                     "title translate upper zfill",
    [JINJA_LIST] = "copy count index",
    [JINJA_TUPLE] = "count index",
    [JINJA_DICT] = "copy fromkeys get items keys values",
};

/* The sandbox of transformers makes these undefined, since they would change the dict. */
static const char dict_mutators[] = "clear pop popitem setdefault update";

/* Whether Python may have an attribute of this name that is not modelled here. */
static bool is_unmodelled(jinja_value subject, jinja_text name) {
    if (jinja_byte_at(name, 0) == '_' && jinja_byte_at(name, 1) == '_')
        return true;
    if (jinja_is_number(subject))
        return jinja_text_among(name, "as_integer_ratio bit_count bit_length conjugate denominator "
                                      "from_bytes fromhex hex imag is_integer numerator real "
                                      "to_bytes");
    if (subject.kind == JINJA_GENERATOR)
        return jinja_text_among(name, "close gi_running gi_suspended gi_yieldfrom send throw");
    return subject.markup || (subject.kind != JINJA_NONE && !python_methods[subject.kind]);
}

/* False if Python's object has no such attribute. */
static bool find_attribute(jinja *j, jinja_value subject, jinja_text name, jinja_value *found) {
    *found = jinja_undefined(name);
    if (subject.kind == JINJA_UNDEFINED)
        jinja_fail_kind(j, subject, "something with members");
    if (subject.kind == JINJA_LOOP) {
        *found = jinja_loop_attribute(j, subject.loop, name);
        return true;
    }
    if (subject.kind == JINJA_NAMESPACE) {
        const jinja_value *member = jinja_member(j, *subject.members, jinja_string(name));
        if (member)
            *found = *member;
        return true;
    }
    if (is_unmodelled(subject, name))
        jinja_fail(j, "the attribute '%.*s' of %s is not supported", JINJA_SHOW(name),
                   jinja_kind_text(subject));
    if (python_methods[subject.kind] && jinja_text_among(name, python_methods[subject.kind])) {
        *found = (jinja_value){.kind = JINJA_METHOD, .text = name};
        return true;
    }
    return subject.kind == JINJA_DICT && jinja_text_among(name, dict_mutators);
}

static bool has_indices(jinja_value value) {
    return value.kind == JINJA_STRING || value.kind == JINJA_RANGE || jinja_is_array(value);
}

static jinja_text characters_between(jinja *j, jinja_text text, size_t first, size_t count) {
    const jinja_text tail = jinja_part(text, jinja_character_offset(j, text, first), text.size);
    return jinja_part(tail, 0, jinja_character_offset(j, tail, count));
}

static bool find_item(jinja *j, jinja_value subject, jinja_value key, jinja_value *found) {
    if (subject.kind == JINJA_DICT) {
        const jinja_value *member = jinja_member(j, subject, key);
        if (member)
            *found = *member;
        return member != NULL;
    }
    if (!has_indices(subject) || !jinja_is_whole(key))
        return false;
    const int64_t length = (int64_t)jinja_length(j, subject);
    const int64_t index = key.integer < 0 ? key.integer + length : key.integer;
    if (index < 0 || index >= length)
        return false;
    if (subject.kind == JINJA_STRING)
        *found = jinja_string(characters_between(j, jinja_as_text(j, subject), (size_t)index, 1));
    else
        *found = jinja_at(subject.items, (size_t)index);
    return true;
}

jinja_value jinja_attribute(jinja *j, jinja_value subject, jinja_text name) {
    jinja_value found;
    if (!find_attribute(j, subject, name, &found))
        find_item(j, subject, jinja_string(name), &found);
    return found;
}

jinja_value jinja_item(jinja *j, jinja_value subject, jinja_value key) {
    if (subject.kind == JINJA_UNDEFINED)
        jinja_fail_kind(j, subject, "something with items");
    jinja_value found = jinja_empty(JINJA_UNDEFINED);
    if (!find_item(j, subject, key, &found) && key.kind == JINJA_STRING)
        find_attribute(j, subject, key.text, &found);
    return found;
}

void jinja_check_attribute_name(jinja *j, jinja_text name) {
    if (jinja_byte_at(name, 0) == '_')
        jinja_fail(j, "a name in a namespace cannot start with an underscore");
}

void jinja_set_attribute(jinja *j, jinja_value space, jinja_text name, jinja_value value) {
    if (space.kind != JINJA_NAMESPACE)
        jinja_fail_kind(j, space, "a namespace");
    jinja_check_attribute_name(j, name);
    jinja_set_member(j, space.members, jinja_string(name), value);
}

/* ---- Slices ---- */

static int64_t clamp(int64_t value, int64_t lowest, int64_t highest) {
    if (value < lowest)
        return lowest;
    return value > highest ? highest : value;
}

/* Going backwards, the ends are the last index and the place before the first. */
static int64_t resolve_bound(jinja *j, jinja_value bound, int64_t length, bool backwards,
                             bool is_start) {
    const int64_t lowest = backwards ? -1 : 0;
    const int64_t highest = lowest + length;
    if (bound.kind == JINJA_NONE)
        return is_start == backwards ? highest : lowest;
    const int64_t index = jinja_as_integer(j, bound);
    return clamp(index < 0 ? index + length : index, lowest, highest);
}

jinja_value jinja_slice(jinja *j, jinja_value subject, const jinja_value bounds[static 3]) {
    if (!has_indices(subject))
        jinja_fail_kind(j, subject, "something to slice");
    const int64_t given_step = bounds[2].kind == JINJA_NONE ? 1 : jinja_as_integer(j, bounds[2]);
    if (given_step == 0)
        jinja_fail(j, "the step of a slice is zero");
    const int64_t step = clamp(given_step, -INT32_MAX, INT32_MAX);
    const int64_t length = (int64_t)jinja_length(j, subject);
    const int64_t start = resolve_bound(j, bounds[0], length, step < 0, true);
    const int64_t stop = resolve_bound(j, bounds[1], length, step < 0, false);
    const size_t count = jinja_count_steps(start, stop, step);

    if (subject.kind != JINJA_STRING) {
        subject.items = jinja_window(subject.items, (size_t)start, step, count);
        return subject;
    }
    const jinja_text text = jinja_as_text(j, subject);
    if (step == 1)
        return jinja_string(characters_between(j, text, (size_t)start, count));
    const jinja_items chosen = jinja_window(jinja_iterate(j, subject), (size_t)start, step, count);
    return jinja_string(jinja_join(j, chosen, (jinja_text){0}));
}
