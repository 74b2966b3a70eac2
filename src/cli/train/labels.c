#include "cli/train/labels.h"

#include <stdlib.h>
#include <utf8proc.h>

cli_label_set *cli_label_set_create(takt_arena *arena) {
    cli_label_set *labels = takt_arena_alloc(arena, 1, sizeof *labels);
    if (labels) {
        labels->spelling_by_text = json_object();
        labels->label_by_folded_text = json_object();
    }
    return labels;
}

void cli_label_set_free(cli_label_set *labels) {
    if (labels) {
        json_decref(labels->spelling_by_text);
        json_decref(labels->label_by_folded_text);
    }
}

/* The caller frees it. Folding turns every kind of space into ASCII's. */
static char *fold(const char *text) {
    char *folded = (char *)utf8proc_NFKC_Casefold((const uint8_t *)text);
    if (!folded)
        return NULL;
    char *end = folded;
    for (const char *c = folded; *c; c++)
        if (*c != ' ')
            *end++ = *c;
    *end = '\0';
    return folded;
}

/* The number under the key, which is given `next` if it has none. NULL if memory runs out. */
static const json_t *number_for(json_t *numbers, const char *key, size_t next) {
    if (!json_object_get(numbers, key))
        json_object_set_new(numbers, key, json_integer((json_int_t)next));
    return json_object_get(numbers, key);
}

static const json_t *add_spelling(cli_label_set *labels, takt_text text, takt_arena *arena) {
    const char *copy = takt_arena_copy(arena, text);
    char *folded = copy ? fold(copy) : NULL;
    if (!folded)
        return NULL;
    const json_t *number = number_for(labels->label_by_folded_text, folded, labels->count);
    free(folded);
    if (!number)
        return NULL;

    const size_t label = (size_t)json_integer_value(number);
    if (label == labels->count)
        labels->names[labels->count++] = copy;
    labels->spellings[labels->spelling_count] = (cli_label_spelling){copy, label};
    return number_for(labels->spelling_by_text, copy, labels->spelling_count++);
}

takt_status cli_label_set_add(cli_label_set *labels, takt_text text, const char *path,
                              takt_arena *arena, size_t *label, takt_error *error) {
    const json_t *number = json_object_getn(labels->spelling_by_text, text.bytes, text.size);
    if (!number && labels->spelling_count == TAKT_MAX_LABELS)
        return takt_fail(
            error, TAKT_ERR_LIMIT,
            "%s takes the labels past the limit of %d. Is the label column the right one?", path,
            TAKT_MAX_LABELS);
    if (!number)
        number = add_spelling(labels, text, arena);
    if (!number)
        return takt_fail_memory(error, "reading the labels");

    cli_label_spelling *spelling = &labels->spellings[json_integer_value(number)];
    spelling->rows++;
    *label = spelling->label;
    return TAKT_OK;
}

static void take_commonest_spellings(cli_label_set *labels) {
    size_t most_rows[TAKT_MAX_LABELS] = {0};
    for (size_t i = 0; i < labels->spelling_count; i++) {
        const cli_label_spelling *spelling = &labels->spellings[i];
        if (spelling->rows > most_rows[spelling->label]) {
            most_rows[spelling->label] = spelling->rows;
            labels->names[spelling->label] = spelling->text;
        }
    }
}

void cli_label_set_settle(cli_label_set *labels, size_t new_numbers[TAKT_MAX_LABELS]) {
    take_commonest_spellings(labels);
    const char *sorted[TAKT_MAX_LABELS];
    for (size_t label = 0; label < labels->count; label++) {
        size_t place = 0;
        for (size_t other = 0; other < labels->count; other++)
            place += strcmp(labels->names[other], labels->names[label]) < 0;
        new_numbers[label] = place;
        sorted[place] = labels->names[label];
    }
    memcpy(labels->names, sorted, labels->count * sizeof *sorted);
    labels->trained_count = labels->count;

    for (size_t i = 0; i < labels->spelling_count; i++)
        labels->spellings[i].label = new_numbers[labels->spellings[i].label];
    const char *folded;
    json_t *number;
    json_object_foreach(labels->label_by_folded_text, folded, number)
        json_integer_set(number, (json_int_t)new_numbers[json_integer_value(number)]);
}
