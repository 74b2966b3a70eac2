#include "media/bytes.h"
#include "media/picture_file.h"

enum {
    SIGNATURE_BYTES = 8,
    FRAME_BYTES = 12, /* Around a chunk's content: its length, its name and its CRC. */
    HEADER_BYTES = 13,
    PALETTE_BYTES = 3 * 256,
    /* The bits of a colour type. */
    INDEXED = 1,
    COLOURED = 2,
    WITH_ALPHA = 4,
};

typedef struct chunk {
    const uint8_t *name;
    const uint8_t *content;
    size_t size;
} chunk;

typedef struct png {
    takt_picture_file *file;
    chunk header, palette, transparency;
    size_t depth;
    unsigned colour_type;
    bool interlaced;
    size_t data_bytes;
} png;

#define fail_damaged(error, why) takt_fail(error, TAKT_ERR_FORMAT, "the PNG is damaged: " why)

static void fill_crc_table(uint32_t table[256]) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        table[byte] = crc;
    }
}

static bool has_right_crc(const uint32_t table[256], chunk part) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < 4 + part.size; i++)
        crc = crc >> 8 ^ table[(crc ^ part.name[i]) & 0xFF];
    return ~crc == takt_big_endian(part.content + part.size, 4);
}

static bool next_chunk(const takt_picture_file *file, size_t *offset, chunk *part) {
    if (*offset + FRAME_BYTES > file->size)
        return false;
    const uint8_t *start = file->bytes + *offset;
    *part = (chunk){start + 4, start + 8, takt_big_endian(start, 4)};
    *offset += FRAME_BYTES + part->size;
    return *offset <= file->size;
}

bool takt_png_next_data(const takt_picture_file *file, size_t *offset, takt_text *data) {
    chunk part;
    while (next_chunk(file, offset, &part) && !takt_spells(part.name, "IEND")) {
        if (takt_spells(part.name, "IDAT")) {
            *data = (takt_text){(const char *)part.content, part.size};
            return true;
        }
    }
    return false;
}

static bool is_valid_depth(unsigned colour_type, size_t depth) {
    const bool is_packed = depth == 1 || depth == 2 || depth == 4;
    switch (colour_type) {
    case 0:
        return is_packed || depth == 8 || depth == 16;
    case COLOURED | INDEXED:
        return is_packed || depth == 8;
    case COLOURED:
    case WITH_ALPHA:
    case COLOURED | WITH_ALPHA:
        return depth == 8 || depth == 16;
    default:
        return false;
    }
}

static takt_status take_header(png *walk, chunk part, takt_error *error) {
    if (takt_spells(part.name, "CgBI"))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the PNG is in Apple's form for apps (CgBI): save it as a standard one");
    if (!takt_spells(part.name, "IHDR") || part.size != HEADER_BYTES)
        return fail_damaged(error, "it does not start with its header");
    walk->header = part;
    walk->file->width = takt_big_endian(part.content, 4);
    walk->file->height = takt_big_endian(part.content + 4, 4);
    walk->depth = part.content[8];
    walk->colour_type = part.content[9];
    walk->interlaced = part.content[12] == 1;
    if (!is_valid_depth(walk->colour_type, walk->depth) || part.content[10] != 0 ||
        part.content[11] != 0 || part.content[12] > 1)
        return fail_damaged(error, "its header is not valid");
    return takt_picture_check_size(walk->file, error);
}

static takt_status take_chunk(png *walk, chunk part, takt_error *error) {
    takt_picture_file *file = walk->file;
    if (takt_spells(part.name, "IDAT")) {
        if (walk->data_bytes == 0)
            file->png_first_data = (size_t)(part.name - 4 - file->bytes);
        walk->data_bytes += part.size;
    } else if (takt_spells(part.name, "PLTE")) {
        if (part.size > PALETTE_BYTES || part.size % 3 != 0)
            return fail_damaged(error, "its palette is not valid");
        walk->palette = part;
    } else if (takt_spells(part.name, "tRNS")) {
        /* Beside an alpha channel it means nothing. */
        if (!(walk->colour_type & WITH_ALPHA))
            walk->transparency = part;
    } else if (takt_spells(part.name, "eXIf")) {
        /* Some programs keep the prefix that it has in a JPEG. */
        const size_t prefix = part.size > 6 && takt_spells(part.content, "Exif") ? 6 : 0;
        file->orientation = takt_exif_orientation(part.content + prefix, part.size - prefix);
    } else if (!(part.name[0] & 0x20)) {
        return fail_damaged(error, "it has an essential chunk that is unknown or out of place");
    }
    return TAKT_OK;
}

static size_t stored_channels(const png *walk) {
    if (walk->colour_type & INDEXED)
        return 1;
    return (walk->colour_type & COLOURED ? 3U : 1U) + (walk->colour_type & WITH_ALPHA ? 1U : 0U);
}

static size_t inflated_bytes(const png *walk) {
    const size_t row_bits = walk->file->width * stored_channels(walk) * walk->depth;
    return (1 + takt_divide_up(row_bits, 8)) * walk->file->height;
}

static takt_status check_whole(const png *walk, takt_error *error) {
    enum { DEFLATE_BEST_RATIO = 1032 };
    const bool indexed = walk->colour_type & INDEXED;
    if (walk->data_bytes * DEFLATE_BEST_RATIO < inflated_bytes(walk))
        return fail_damaged(error, "it has too little data for its size");
    if (indexed && walk->palette.size == 0)
        return fail_damaged(error, "it lacks its palette");
    const size_t size = walk->transparency.size;
    if (size > 0 && (indexed ? size > PALETTE_BYTES / 3 : size != 2 * stored_channels(walk)))
        return fail_damaged(error, "its transparency is not valid");
    return TAKT_OK;
}

/* `size` may be more than the content has, and the rest is then zeros. So is the CRC, which
 * stb_image does not read. */
static uint8_t *put_chunk(uint8_t *to, chunk part, size_t size) {
    takt_put_bytes(takt_put_big_endian(to, size, 4), part.name, 4 + part.size);
    return to + FRAME_BYTES + size;
}

/* The palette is filled up with black, as stb_image would take a missing colour from its stack. */
static void write_head(const png *walk) {
    takt_picture_file *file = walk->file;
    uint8_t *to = takt_put_bytes(file->png_head, file->bytes, SIGNATURE_BYTES);
    to = put_chunk(to, walk->header, HEADER_BYTES);
    if (walk->colour_type & INDEXED)
        to = put_chunk(to, walk->palette, PALETTE_BYTES);
    if (walk->transparency.size > 0)
        to = put_chunk(to, walk->transparency, walk->transparency.size);
    to = takt_put_bytes(takt_put_big_endian(to, walk->data_bytes, 4), "IDAT", 4);
    file->png_head_bytes = (size_t)(to - file->png_head);
}

/* stb_image gathers the data, inflates it, undoes the filters, and then applies the palette. */
static void plan_decoder(const png *walk) {
    takt_picture_file *file = walk->file;
    const bool indexed = walk->colour_type & INDEXED;
    const size_t pixels = file->width * file->height;
    file->channels = (indexed ? 3 : stored_channels(walk)) + (walk->transparency.size > 0);
    const size_t result = pixels * file->channels * takt_divide_up(walk->depth, 8);
    const size_t unfiltered = indexed ? pixels : result;
    const size_t inflated = inflated_bytes(walk);

    /* An interlaced picture outgrows the first guess at its inflated size, which is then doubled.
     * Its largest pass is half of it. */
    const size_t kept = walk->interlaced ? 2 * inflated : inflated;
    const size_t inflating = walk->data_bytes + kept + (walk->interlaced ? inflated : 0);
    const size_t pass = walk->interlaced ? unfiltered / 2 + 8 * file->width : 0;
    const size_t unfiltering = kept + unfiltered + takt_max(pass, indexed ? result : 0);
    /* Then 16 bits become 8. */
    const size_t narrowing = walk->depth == 16 ? result + result / 2 : 0;
    file->decoder_bytes = takt_max(takt_max(inflating, unfiltering), narrowing);
}

takt_status takt_png_walk(takt_picture_file *file, takt_error *error) {
    if (file->size >= SIGNATURE_BYTES && !takt_spells(file->bytes + 4, "\r\n\x1A\n"))
        return fail_damaged(error, "its line ends were changed, as when it is copied as text");
    uint32_t crc_table[256];
    fill_crc_table(crc_table);

    png walk = {.file = file};
    size_t offset = SIGNATURE_BYTES;
    for (;;) {
        const size_t start = offset;
        chunk part;
        if (!next_chunk(file, &offset, &part))
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "the PNG is truncated: it stops after %zu bytes, before its end",
                             file->size);
        if (!has_right_crc(crc_table, part))
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "the PNG is damaged: the chunk at byte %zu fails its checksum", start);
        if (start == SIGNATURE_BYTES)
            TAKT_TRY(take_header(&walk, part, error));
        else if (takt_spells(part.name, "IEND"))
            break;
        else
            TAKT_TRY(take_chunk(&walk, part, error));
    }
    TAKT_TRY(check_whole(&walk, error));
    write_head(&walk);
    plan_decoder(&walk);
    return TAKT_OK;
}
