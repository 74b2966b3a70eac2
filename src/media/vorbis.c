/* A few bytes of a Vorbis header can ask for codebooks of millions of entries, which libvorbis
 * would build on the heap and sort on the stack. */
#include "media/sound_file.h"

enum {
    /* Encoders' largest book has 6,561 entries. */
    MOST_ENTRIES = 16384,
    MOST_BYTES = 3 * 1024 * 1024,
    /* What libvorbis keeps beside the values. */
    BOOK_BYTES = 2048,
    USED_ENTRY_BYTES = 9,
};

typedef struct bits {
    const uint8_t *bytes;
    size_t count;
    size_t at; /* Past the count, it reads zeros. */
} bits;

static size_t take(bits *from, size_t width) {
    size_t value = 0;
    for (size_t i = 0; i < width; i++, from->at++)
        if (from->at < from->count)
            value |= (size_t)(from->bytes[from->at / 8] >> from->at % 8 & 1) << i;
    return value;
}

static size_t width_of(size_t value) {
    size_t width = 0;
    for (; value > 0; value >>= 1)
        width++;
    return width;
}

/* Returns how many of the entries have a code. */
static size_t skip_lengths(bits *from, size_t entries) {
    const bool is_ordered = take(from, 1);
    size_t used = 0;
    if (is_ordered) {
        take(from, 5);
        while (used < entries && from->at < from->count)
            used += take(from, width_of(entries - used));
        return used;
    }
    const bool is_sparse = take(from, 1);
    for (size_t i = 0; i < entries; i++) {
        if (!is_sparse || take(from, 1)) {
            from->at += 5;
            used++;
        }
    }
    return used;
}

/* The greatest number whose power of `dimensions` is at most `entries`. */
static size_t lattice_side(size_t entries, size_t dimensions) {
    for (size_t side = 1;; side++) {
        size_t power = 1;
        for (size_t i = 0; i < dimensions && power <= entries; i++)
            power *= side + 1;
        if (power > entries)
            return side;
    }
}

/* The memory that the next book takes, or more than MOST_BYTES if it is not valid. */
static size_t book_bytes(bits *from) {
    enum { SIGNATURE = 0x564342, NO_VALUES = 0, LATTICE = 1 };
    const size_t signature = take(from, 24);
    const size_t dimensions = take(from, 16);
    const size_t entries = take(from, 24);
    if (signature != SIGNATURE || dimensions == 0 || entries > MOST_ENTRIES)
        return MOST_BYTES + 1;
    const size_t used = skip_lengths(from, entries);
    const size_t bytes = BOOK_BYTES + entries + used * USED_ENTRY_BYTES;
    const size_t kind = take(from, 4);
    if (kind == NO_VALUES)
        return bytes;

    from->at += 64;
    const size_t value_bits = take(from, 4) + 1;
    const size_t values =
        kind == LATTICE ? lattice_side(entries, dimensions) : entries * dimensions;
    from->at += 1 + values * value_bits;
    return bytes + values * sizeof(int64_t) + used * dimensions * sizeof(float);
}

bool takt_vorbis_setup_fits(const uint8_t *packet, size_t size) {
    bits from = {packet, 8 * size, 8 * strlen("\5vorbis")};
    size_t bytes = 0;
    for (size_t books = take(&from, 8) + 1; books > 0 && bytes <= MOST_BYTES; books--)
        bytes += book_bytes(&from);
    return bytes <= MOST_BYTES && from.at <= from.count;
}
