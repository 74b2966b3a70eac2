/* Changes one part of an input at a time. Most changes to the bytes of JSON only break its syntax,
 * which tests jansson and not us, so a part that is JSON is mostly changed as a tree. */
#include "base/json.h"
#include "fuzz.h"
#include "libfuzzer.h"

enum { MOST_PART_BYTES = 256 * 1024, MOST_STRING_GROWTH = 300 };

static random_state chance;
static uint8_t scratch[MOST_PART_BYTES];

static bool one_in(size_t count) {
    return random_below(&chance, count) == 0;
}

/* ---- Places in a document ---- */

/* An object's member if there is a key, and otherwise an array's item. */
typedef struct place {
    json_t *parent;
    const char *key;
    size_t index;
} place;

static json_t *value_at(place at) {
    return at.key ? json_object_get(at.parent, at.key) : json_array_get(at.parent, at.index);
}

static size_t count_children(const json_t *value) {
    return json_object_size(value) + json_array_size(value);
}

/* By a walk from the top, so that a long list, such as a vocabulary, does not crowd out the rest.
 */
static place pick_place(json_t *parent) {
    place at = {parent, NULL, random_below(&chance, count_children(parent))};
    void *member = json_object_iter(parent);
    for (size_t i = 0; i < at.index && member; i++)
        member = json_object_iter_next(parent, member);
    at.key = json_object_iter_key(member);
    json_t *value = value_at(at);
    return count_children(value) > 0 && !one_in(4) ? pick_place(value) : at;
}

static void replace(place at, json_t *value) {
    if (at.key)
        json_object_set_new(at.parent, at.key, value);
    else
        json_array_set_new(at.parent, at.index, value);
}

/* ---- New values ---- */

/* NULL if the result is not UTF-8. From no text, it is often a word of the dictionary. */
static json_t *mutated_string(const char *text, size_t size) {
    size = takt_min(size, MOST_PART_BYTES - MOST_STRING_GROWTH);
    memcpy(scratch, text, size);
    return json_stringn((char *)scratch,
                        LLVMFuzzerMutate(scratch, size, size + MOST_STRING_GROWTH));
}

static json_t *new_word(void) {
    enum { TRIES = 8, LEAST_BYTES = 2 };
    for (size_t i = 0; i < TRIES; i++) {
        json_t *word = mutated_string("", 0);
        const char *text = json_string_value(word);
        if (text && strlen(text) >= LEAST_BYTES && text[0] != text[1])
            return word;
        json_decref(word);
    }
    return json_string("");
}

/* Near a power of two, where limits and types end. */
static json_t *edge_integer(void) {
    const size_t bits = random_below(&chance, one_in(2) ? 9 : 64);
    const uint64_t near = (UINT64_C(1) << bits) + random_below(&chance, 3) - 1;
    return json_integer((json_int_t)(one_in(8) ? -near : near));
}

static json_t *new_value(void) {
    static const char *const texts[] = {"null",   "true", "false", "[]",     "{}",
                                        "\"\"",   "0.0",  "0.5",   "-1.5",   "1e19",
                                        "1e-320", "1e39", "1e308", "-1e308", "\"\\u0000\""};
    if (one_in(3))
        return edge_integer();
    if (one_in(2))
        return new_word();
    const char *text = texts[random_below(&chance, TAKT_COUNT(texts))];
    return json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static json_t *similar_value(const json_t *value) {
    if (json_is_string(value))
        return mutated_string(json_string_value(value), json_string_length(value));
    if (json_is_boolean(value))
        return json_boolean(json_is_false(value));
    return json_is_integer(value) ? edge_integer() : new_value();
}

/* ---- Changes ---- */

/* Adds a value beside a place. In an object, it takes a new word if there is no key. */
static void add_beside(place at, const char *key, json_t *value) {
    json_t *word = new_word();
    if (json_is_object(at.parent))
        json_object_set_new(at.parent, key ? key : json_string_value(word), value);
    else
        json_array_insert_new(at.parent, at.index, value);
    json_decref(word);
}

/* Copies something of the donor's, which may be the document itself. */
static void graft(json_t *document, json_t *donor) {
    const place from = pick_place(donor);
    json_t *copy = json_deep_copy(value_at(from));
    if (one_in(3))
        replace(pick_place(document), copy);
    else
        add_beside(pick_place(document), one_in(4) ? NULL : from.key, copy);
}

static void change_tree(json_t *document) {
    const place at = pick_place(document);
    switch (random_below(&chance, 8)) {
    case 0:
        (void)(at.key ? json_object_del(at.parent, at.key)
                      : json_array_remove(at.parent, at.index));
        break;
    case 1:
        replace(at, new_value());
        break;
    case 2:
    case 3:
        add_beside(at, NULL, new_value());
        break;
    case 4:
        graft(document, document);
        break;
    default:
        replace(at, similar_value(value_at(at)));
    }
}

/* ---- Parts ---- */

/* NULL unless the part is an object or an array. */
static json_t *document_of(takt_text part) {
    return json_loadb(part.bytes, part.size, JSON_ALLOW_NUL, NULL);
}

/* The text is in the scratch, and empty if it does not fit. */
static takt_text text_of(const json_t *document) {
    const size_t size = json_dumpb(document, (char *)scratch, sizeof scratch, JSON_COMPACT);
    return (takt_text){(char *)scratch, size <= sizeof scratch ? size : 0};
}

static takt_text mutated_part(takt_text part, size_t room_bytes) {
    json_t *document = one_in(10) ? NULL : document_of(part);
    if (document) {
        change_tree(document);
        const takt_text text = text_of(document);
        json_decref(document);
        return text;
    }
    const size_t capacity = takt_min(sizeof scratch, takt_max(1, part.size + room_bytes));
    const size_t size = takt_min(part.size, capacity);
    memcpy(scratch, part.bytes, size);
    return (takt_text){(char *)scratch, LLVMFuzzerMutate(scratch, size, capacity)};
}

/* A piece of the donor's bytes, put somewhere in the part. */
static takt_text spliced(takt_text part, takt_text donor) {
    const size_t cut = random_below(&chance, part.size + 1);
    const size_t from = random_below(&chance, donor.size + 1);
    const size_t size = random_below(&chance, donor.size - from + 1);
    if (part.size + size > sizeof scratch)
        return donor;
    memcpy(scratch, part.bytes, cut);
    memcpy(scratch + cut, donor.bytes + from, size);
    memcpy(scratch + cut + size, part.bytes + cut, part.size - cut);
    return (takt_text){(char *)scratch, part.size + size};
}

static takt_text crossed_part(takt_text part, takt_text donor) {
    if (one_in(4))
        return donor;
    json_t *document = document_of(part);
    json_t *other = document_of(donor);
    if (document && other)
        graft(document, other);
    const takt_text text = document && other ? text_of(document) : spliced(part, donor);
    json_decref(document);
    json_decref(other);
    return text;
}

/* Any that the input has, and the first, which is what the target is about, half the time. */
static size_t pick_part(takt_text input, const takt_text parts[FUZZ_PARTS]) {
    size_t count = 1;
    while (count < FUZZ_PARTS &&
           parts[count - 1].bytes + parts[count - 1].size < input.bytes + input.size)
        count++;
    return one_in(2) ? 0 : random_below(&chance, count);
}

/* Puts a text in place of one of the input's parts, if there is room. Returns the input's size. */
static size_t put_part(uint8_t *bytes, size_t size, size_t capacity, takt_text old,
                       takt_text text) {
    if (size - old.size + text.size > capacity)
        return size;
    const size_t start = (size_t)(old.bytes - (char *)bytes);
    memmove(bytes + start + text.size, old.bytes + old.size, size - start - old.size);
    memcpy(bytes + start, text.bytes, text.size);
    return size - old.size + text.size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed) {
    chance = (random_state){seed};
    const takt_text input = {(char *)bytes, takt_min(size, capacity)};
    takt_text parts[FUZZ_PARTS];
    fuzz_split(input, parts);
    const takt_text part = parts[pick_part(input, parts)];
    return put_part(bytes, input.size, capacity, part, mutated_part(part, capacity - input.size));
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *bytes, size_t capacity,
                                 unsigned seed) {
    chance = (random_state){seed};
    const size_t size = takt_min(first_size, capacity);
    const takt_text input = {memcpy(bytes, first, size), size};
    takt_text parts[FUZZ_PARTS];
    takt_text donors[FUZZ_PARTS];
    fuzz_split(input, parts);
    fuzz_split((takt_text){(const char *)second, second_size}, donors);
    const size_t i = pick_part(input, parts);
    return put_part(bytes, size, capacity, parts[i], crossed_part(parts[i], donors[i]));
}
