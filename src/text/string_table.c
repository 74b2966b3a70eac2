#include "text/string_table.h"

#include <xxhash.h>

/* At a load of two thirds, the longest run among a million honest strings is about 200 slots. */
enum { MAX_PROBES = 1024 };

takt_string_table takt_string_table_lay_out(takt_layout *layout, takt_string_counts counts) {
    takt_string_table table = {.slot_count = (size_t)counts.strings * 3 / 2 + 1};
    table.starts = takt_layout_take(layout, (size_t)counts.strings + 1, sizeof *table.starts);
    table.bytes = takt_layout_take(layout, counts.bytes, 1);
    table.slots = takt_layout_take(layout, table.slot_count, sizeof *table.slots);
    return table;
}

void takt_string_table_set(takt_string_table *table, size_t number, takt_text text) {
    const uint32_t start = table->starts[number];
    if (text.size > 0)
        memcpy(table->bytes + start, text.bytes, text.size);
    table->starts[number + 1] = start + (uint32_t)text.size;
}

/* The slot that holds the text, or the empty one where it belongs; NULL if neither is near. */
static uint32_t *probe(const takt_string_table *table, takt_text text) {
    const uint64_t hash = XXH3_64bits(text.bytes, text.size) >> 32;
    size_t at = hash * table->slot_count >> 32;
    for (size_t probes = 0; probes < MAX_PROBES; probes++) {
        uint32_t *slot = &table->slots[at];
        if (*slot == 0 || takt_text_equal(takt_string_table_get(table, *slot - 1), text))
            return slot;
        at = at + 1 < table->slot_count ? at + 1 : 0;
    }
    return NULL;
}

bool takt_string_table_index(takt_string_table *table, size_t number) {
    uint32_t *slot = probe(table, takt_string_table_get(table, number));
    if (slot && *slot == 0)
        *slot = (uint32_t)number + 1;
    return slot != NULL;
}

int32_t takt_string_table_find(const takt_string_table *table, takt_text text) {
    const uint32_t *slot = probe(table, text);
    return slot && *slot != 0 ? (int32_t)(*slot - 1) : TAKT_NO_STRING;
}
