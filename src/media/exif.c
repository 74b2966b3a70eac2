#include "media/bytes.h"
#include "media/picture_file.h"

enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, ORIENTATION_TAG = 0x0112, TYPE_LONG = 4 };

unsigned takt_exif_orientation(const uint8_t *tiff, size_t size) {
    if (size < HEADER_BYTES || !(takt_spells(tiff, "II") || takt_spells(tiff, "MM")))
        return 0;
    size_t (*const number)(const uint8_t *, size_t) =
        tiff[0] == 'I' ? takt_little_endian : takt_big_endian;

    /* Only the first directory is the picture's. The second is its thumbnail's. */
    const size_t directory = number(tiff + 4, 4);
    if (directory + 2 > size)
        return 0;
    const size_t room = (size - directory - 2) / ENTRY_BYTES;
    const size_t count = takt_min(number(tiff + directory, 2), room);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *entry = tiff + directory + 2 + i * ENTRY_BYTES;
        if (number(entry, 2) == ORIENTATION_TAG) {
            const size_t value = number(entry + 8, number(entry + 2, 2) == TYPE_LONG ? 4 : 2);
            return value <= 8 ? (unsigned)value : 0;
        }
    }
    return 0;
}
