#include "text/grammar/literals.h"

#include "text/grammar/sort.h"

enum { SORTING_STEPS = 24 };

static bool place_precedes(uint64_t a, uint64_t b, const void *context) {
    const takt_text *texts = context;
    return takt_text_precedes(texts[a], texts[b]);
}

takt_status takt_literals_build(takt_builder *builder, const takt_text *texts, size_t count,
                                takt_literals *out) {
    if (count > TAKT_MAX_GRAMMAR_LITERALS)
        return takt_fail_limit(builder, TAKT_MAX_GRAMMAR_LITERALS, "choices");
    TAKT_TRY(takt_builder_spend(builder, count * SORTING_STEPS));
    uint64_t *places;
    TAKT_NEW_SCRATCH(builder, places, 2 * count);
    size_t total_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (texts[i].size > TAKT_MAX_GRAMMAR_LITERALS)
            return takt_fail_limit(builder, TAKT_MAX_GRAMMAR_LITERALS, "bytes in a fixed text");
        total_bytes += texts[i].size;
        places[i] = i;
    }
    takt_sort(places, places + count, count, place_precedes, texts);

    takt_literal *sorted;
    char *bytes;
    TAKT_NEW_KEPT(builder, sorted, count);
    TAKT_NEW_KEPT(builder, bytes, total_bytes);
    for (size_t i = 0; i < count; i++) {
        const takt_text text = texts[places[i]];
        memcpy(bytes, text.bytes, text.size);
        sorted[i] = (takt_literal){bytes, (uint16_t)text.size, (uint16_t)places[i]};
        bytes += text.size;
    }
    *out = (takt_literals){sorted, count};
    return TAKT_OK;
}

/* -1 at the end, which keeps the literals under a cursor in order. */
static int byte_at(const takt_literal *literal, size_t offset) {
    return offset < literal->size ? (uint8_t)literal->bytes[offset] : -1;
}

static uint16_t first_reaching(const takt_literals *literals, takt_literal_cursor cursor,
                               int byte) {
    while (cursor.first < cursor.end) {
        const uint16_t middle = (uint16_t)((cursor.first + cursor.end) / 2);
        if (byte_at(&literals->sorted[middle], cursor.offset) < byte)
            cursor.first = (uint16_t)(middle + 1);
        else
            cursor.end = middle;
    }
    return cursor.first;
}

bool takt_literals_step(const takt_literals *literals, takt_literal_cursor *cursor, uint8_t byte) {
    cursor->first = first_reaching(literals, *cursor, byte);
    if (cursor->first == cursor->end ||
        byte_at(&literals->sorted[cursor->first], cursor->offset) != byte)
        return false;
    cursor->end = first_reaching(literals, *cursor, byte + 1);
    cursor->offset++;
    return true;
}

int takt_literals_only_byte(const takt_literals *literals, takt_literal_cursor cursor) {
    if (cursor.first == cursor.end)
        return -1;
    const int lowest = byte_at(&literals->sorted[cursor.first], cursor.offset);
    const int highest = byte_at(&literals->sorted[cursor.end - 1], cursor.offset);
    return lowest == highest ? lowest : -1;
}
