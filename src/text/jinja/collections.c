/* Lists, dicts and all else that holds items. */
#include <stdlib.h>

#include "text/jinja/state.h"

/* Each item costs a step, so counts and indices stay far inside 32 bits. */
typedef struct jinja_store {
    uint32_t count;
    uint32_t capacity;
    bool exhausted; /* The generator that owns it has been read. */
    jinja_value values[];
} store;

static int64_t position(jinja_items items, size_t index) {
    return items.first + (int64_t)index * items.step;
}

jinja_value jinja_at(jinja_items items, size_t index) {
    if (!items.store)
        return jinja_integer(position(items, index));
    return items.store->values[position(items, index)];
}

jinja_items jinja_window(jinja_items items, size_t first, int64_t step, size_t count) {
    if (count == 0)
        return (jinja_items){0};
    return (jinja_items){.store = items.store,
                         .first = (int32_t)position(items, first),
                         .step = count == 1 ? 1 : (int32_t)(step * items.step),
                         .count = (uint32_t)count};
}

size_t jinja_count_steps(int64_t start, int64_t stop, int64_t step) {
    const int64_t distance = step > 0 ? stop - start : start - stop;
    return distance > 0 ? takt_divide_up((size_t)distance, (size_t)llabs(step)) : 0;
}

jinja_items jinja_reversed(jinja_items items) {
    return jinja_window(items, items.count - 1, -1, items.count);
}

static void make_room(jinja *j, jinja_items *items, size_t more) {
    jinja_spend(j, more);
    const store *old = items->store;
    const bool at_end = old && items->step == 1 && position(*items, items->count) == old->count;
    if (more == 0 || (at_end && old->count + more <= old->capacity))
        return;

    jinja_spend(j, items->count);
    const size_t capacity = items->count + takt_max(more, takt_max(items->count, 2));
    store *larger = jinja_alloc(j, sizeof *larger + capacity * sizeof(jinja_value));
    larger->capacity = (uint32_t)capacity;
    larger->count = items->count;
    for (size_t i = 0; i < items->count; i++)
        larger->values[i] = jinja_at(*items, i);
    *items = (jinja_items){.store = larger, .step = 1, .count = items->count};
}

static void push_in_room(jinja_items *items, jinja_value item) {
    items->store->values[items->store->count++] = item;
    items->count++;
}

void jinja_push(jinja *j, jinja_items *items, jinja_value item) {
    make_room(j, items, 1);
    push_in_room(items, item);
}

void jinja_push_all(jinja *j, jinja_items *items, jinja_items more) {
    make_room(j, items, more.count);
    for (size_t i = 0; i < more.count; i++)
        push_in_room(items, jinja_at(more, i));
}

size_t jinja_index_of(jinja *j, jinja_items items, jinja_value sought) {
    for (size_t i = 0; i < items.count; i++) {
        if (jinja_equal(j, jinja_at(items, i), sought))
            return i;
    }
    return JINJA_NOT_FOUND;
}

size_t jinja_length(jinja *j, jinja_value value) {
    if (value.kind == JINJA_STRING)
        return jinja_character_count(j, value.text);
    if (value.kind == JINJA_GENERATOR)
        jinja_fail_kind(j, value, "something with a length");
    return jinja_iterate(j, value).count;
}

static jinja_items characters_of(jinja *j, jinja_text text) {
    jinja_items characters = {0};
    make_room(j, &characters, jinja_character_count(j, text));
    for (size_t offset = 0; offset < text.size;) {
        const size_t start = offset;
        jinja_next_character(j, text, &offset);
        jinja_push(j, &characters, jinja_string(jinja_part(text, start, offset)));
    }
    return characters;
}

/* Python would resume where the last reader stopped, and that place is not tracked. */
static jinja_items read_generator(jinja *j, jinja_items items) {
    if (!items.store)
        return items;
    if (items.store->exhausted)
        jinja_unsupported(j, "reading a generator twice");
    items.store->exhausted = true;
    return items;
}

jinja_items jinja_iterate(jinja *j, jinja_value value) {
    switch (value.kind) {
    case JINJA_UNDEFINED:
        return (jinja_items){0};
    case JINJA_STRING:
        return characters_of(j, value.text);
    case JINJA_LIST:
    case JINJA_TUPLE:
    case JINJA_RANGE:
    case JINJA_VIEW:
        return value.items;
    case JINJA_GENERATOR:
        return read_generator(j, value.items);
    case JINJA_DICT:
        return jinja_keys(value);
    default:
        jinja_fail_kind(j, value, "something with items");
    }
}

/* An insertion sort: templates sort a tool's few parameters, and the step limit bounds the rest. */
jinja_items jinja_sorted(jinja *j, jinja_items items, jinja_items keys, bool descending) {
    uint32_t *order = jinja_alloc(j, items.count * sizeof *order);
    for (uint32_t i = 0; i < items.count; i++) {
        size_t place = i;
        for (; place > 0; place--) {
            jinja_spend(j, 1);
            const int sign = jinja_order(j, jinja_at(keys, i), jinja_at(keys, order[place - 1]));
            if (descending ? sign <= 0 : sign >= 0)
                break;
            order[place] = order[place - 1];
        }
        order[place] = i;
    }
    jinja_items sorted = {0};
    for (size_t i = 0; i < items.count; i++)
        jinja_push(j, &sorted, jinja_at(items, order[i]));
    return sorted;
}

/* ---- Dicts ---- */

jinja_items jinja_keys(jinja_value dict) {
    return jinja_window(dict.items, 0, 2, dict.items.count / 2);
}

jinja_items jinja_values(jinja_value dict) {
    return jinja_window(dict.items, 1, 2, dict.items.count / 2);
}

jinja_items jinja_pairs(jinja *j, jinja_value dict) {
    if (dict.kind != JINJA_DICT)
        jinja_fail_kind(j, dict, "a dict");
    jinja_items pairs = {0};
    for (size_t i = 0; i < dict.items.count; i += 2)
        jinja_push(j, &pairs, jinja_collection(JINJA_TUPLE, jinja_window(dict.items, i, 1, 2)));
    return pairs;
}

void jinja_check_key(jinja *j, jinja_value key) {
    if (key.kind == JINJA_LIST || key.kind == JINJA_DICT || key.kind == JINJA_VIEW)
        jinja_fail_kind(j, key, "a key");
}

jinja_value *jinja_member(jinja *j, jinja_value dict, jinja_value key) {
    const size_t index = jinja_index_of(j, jinja_keys(dict), key);
    if (index == JINJA_NOT_FOUND)
        return NULL;
    return &dict.items.store->values[position(dict.items, 2 * index + 1)];
}

void jinja_set_member(jinja *j, jinja_value *dict, jinja_value key, jinja_value value) {
    jinja_check_key(j, key);
    jinja_value *member = jinja_member(j, *dict, key);
    if (member) {
        *member = value;
        return;
    }
    jinja_push(j, &dict->items, key);
    jinja_push(j, &dict->items, value);
}
