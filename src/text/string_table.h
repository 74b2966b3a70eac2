/* Numbered strings in flat arrays, with a hash index over those that are to be found by text. */
#ifndef TAKT_TEXT_STRING_TABLE_H
#define TAKT_TEXT_STRING_TABLE_H

#include "base/memory.h"

typedef struct takt_string_counts {
    uint32_t strings;
    uint32_t bytes;
} takt_string_counts;

typedef struct takt_string_table {
    uint32_t *starts; /* One for each string, and one for the end of the last. */
    char *bytes;
    uint32_t *slots; /* A string's number plus one, or 0. */
    size_t slot_count;
} takt_string_table;

enum { TAKT_NO_STRING = -1 };

takt_string_table takt_string_table_lay_out(takt_layout *layout, takt_string_counts counts);

/* Strings are set in order, from number 0. */
void takt_string_table_set(takt_string_table *table, size_t number, takt_text text);

/* Lets a string be found, unless an equal one already can be. False if the strings collide so
 * much that they must have been chosen to. */
bool takt_string_table_index(takt_string_table *table, size_t number);

/* The string's number, or TAKT_NO_STRING. */
int32_t takt_string_table_find(const takt_string_table *table, takt_text text);

static inline takt_text takt_string_table_get(const takt_string_table *table, size_t number) {
    const uint32_t start = table->starts[number];
    return (takt_text){table->bytes + start, table->starts[number + 1] - start};
}

#endif
