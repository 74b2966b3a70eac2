#include "media/bytes.h"
#include "media/picture_file.h"

enum {
    BASELINE_FRAME = 0xC0,
    PROGRESSIVE_FRAME = 0xC2,
    HUFFMAN_TABLES = 0xC4,
    LAST_FRAME = 0xCF,
    FIRST_RESTART = 0xD0,
    LAST_RESTART = 0xD7,
    END_OF_IMAGE = 0xD9,
    SCAN = 0xDA,
    QUANTIZERS = 0xDB,
    RESTART_INTERVAL = 0xDD,
    FIRST_APPLICATION = 0xE0,
    EXIF = 0xE1,
    ADOBE = 0xEE,
    LAST_APPLICATION = 0xEF,
    COMMENT = 0xFE,
};

enum { MOST_COMPONENTS = 4, TABLES = 4, BLOCK_SIDE = 8, BLOCK_VALUES = 64 };

typedef struct component {
    uint8_t id;
    size_t across, down; /* Its blocks in one unit of an interleaved scan. */
    uint8_t quantizer;
    bool is_scanned;
} component;

typedef struct jpeg {
    takt_picture_file *file;
    size_t offset;
    bool progressive;
    bool has_adobe_segment;
    component components[MOST_COMPONENTS];
    size_t component_count; /* 0 until the frame's header. */
    size_t most_across, most_down;
    bool has_quantizer[TABLES];
    bool has_codes[2][TABLES]; /* For DC, and for AC. */
    size_t restart_interval;
    size_t scans;
} jpeg;

#define fail_damaged(error, why) takt_fail(error, TAKT_ERR_FORMAT, "the JPEG is damaged: " why)

static takt_status fail_truncated(const jpeg *walk, takt_error *error) {
    return takt_fail(error, TAKT_ERR_FORMAT,
                     "the JPEG is truncated: it stops after %zu bytes, before its end",
                     walk->file->size);
}

/* Moves past the next marker, over coded data or padding. 0 at the end of the file. */
static uint8_t next_marker(jpeg *walk) {
    const uint8_t *bytes = walk->file->bytes;
    const size_t size = walk->file->size;
    while (walk->offset + 1 < size) {
        const uint8_t *found = memchr(bytes + walk->offset, 0xFF, size - 1 - walk->offset);
        if (!found)
            break;
        walk->offset = (size_t)(found - bytes) + 1;
        if (found[1] != 0 && found[1] != 0xFF) {
            walk->offset++;
            return found[1];
        }
    }
    return 0;
}

static takt_status take_frame(jpeg *walk, uint8_t marker, const uint8_t *bytes, size_t size,
                              takt_error *error) {
    if (walk->component_count > 0 || size < 6 || size != 6 + 3 * (size_t)bytes[5])
        return fail_damaged(error, "its header is not valid");
    if (marker > PROGRESSIVE_FRAME || bytes[0] != 8)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the JPEG is lossless, arithmetic-coded or deeper than 8 bits: save it as "
                         "a baseline or progressive one");
    const size_t count = bytes[5];
    if (count != 1 && count != 3 && count != MOST_COMPONENTS)
        return fail_damaged(error, "it is neither grey, in colour nor CMYK");
    walk->progressive = marker == PROGRESSIVE_FRAME;
    walk->component_count = count;
    walk->file->height = takt_big_endian(bytes + 1, 2);
    walk->file->width = takt_big_endian(bytes + 3, 2);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *entry = bytes + 6 + 3 * i;
        const component part = {entry[0], entry[1] >> 4, entry[1] & 15, entry[2]};
        if (part.across < 1 || part.across > 4 || part.down < 1 || part.down > 4 ||
            part.quantizer >= TABLES)
            return fail_damaged(error, "its header is not valid");
        walk->components[i] = part;
        walk->most_across = takt_max(walk->most_across, part.across);
        walk->most_down = takt_max(walk->most_down, part.down);
    }
    return takt_picture_check_size(walk->file, error);
}

/* stb_image before 2.28 writes past a table that has more than 256 codes. */
static takt_status take_codes(jpeg *walk, const uint8_t *bytes, size_t size, takt_error *error) {
    enum { LENGTHS = 16 };
    size_t at = 0;
    while (at + 1 + LENGTHS <= size) {
        const size_t kind = bytes[at] >> 4;
        const size_t table = bytes[at] & 15;
        size_t codes = 0;
        for (size_t i = 1; i <= LENGTHS; i++)
            codes += bytes[at + i];
        if (kind > 1 || table >= TABLES || codes > 256)
            break;
        walk->has_codes[kind][table] = true;
        at += 1 + LENGTHS + codes;
    }
    return at == size ? TAKT_OK : fail_damaged(error, "a Huffman table is not valid");
}

static takt_status take_quantizers(jpeg *walk, const uint8_t *bytes, size_t size,
                                   takt_error *error) {
    size_t at = 0;
    while (at < size && bytes[at] >> 4 <= 1 && (bytes[at] & 15) < TABLES) {
        walk->has_quantizer[bytes[at] & 15] = true;
        at += 1 + (bytes[at] >> 4 ? 2U : 1U) * BLOCK_VALUES;
    }
    return at == size ? TAKT_OK : fail_damaged(error, "a quantization table is not valid");
}

static size_t interleaved_units(const jpeg *walk) {
    return takt_divide_up(walk->file->width, BLOCK_SIDE * walk->most_across) *
           takt_divide_up(walk->file->height, BLOCK_SIDE * walk->most_down);
}

static size_t blocks_alone(const jpeg *walk, const component *part) {
    return takt_divide_up(walk->file->width * part->across, BLOCK_SIDE * walk->most_across) *
           takt_divide_up(walk->file->height * part->down, BLOCK_SIDE * walk->most_down);
}

/* Stops before the marker that ends a scan of so many units. */
static takt_status skip_coded_data(jpeg *walk, size_t units, size_t least_bits, takt_error *error) {
    const size_t start = walk->offset;
    size_t restarts = 0;
    uint8_t marker = next_marker(walk);
    for (; marker == FIRST_RESTART + restarts % 8; marker = next_marker(walk))
        restarts++;
    if (marker == 0)
        return fail_truncated(walk, error);
    walk->offset -= 2;

    const size_t runs = walk->restart_interval ? takt_divide_up(units, walk->restart_interval) : 1;
    if (restarts + 1 < runs || (marker >= FIRST_RESTART && marker <= LAST_RESTART) ||
        8 * (walk->offset - start) < least_bits)
        return fail_damaged(error, "a part of its data is missing");
    return TAKT_OK;
}

static component *find_component(jpeg *walk, uint8_t id) {
    for (size_t i = 0; i < walk->component_count; i++)
        if (walk->components[i].id == id)
            return &walk->components[i];
    return NULL;
}

static bool has_codes(const jpeg *walk, size_t kind, size_t table) {
    return table < TABLES && walk->has_codes[kind][table];
}

static takt_status take_scan(jpeg *walk, const uint8_t *bytes, size_t size, takt_error *error) {
    const size_t count = size > 0 ? bytes[0] : 0;
    if (count == 0 || count > walk->component_count || size != 4 + 2 * count)
        return fail_damaged(error, "a scan's header is not valid");
    if (++walk->scans > TAKT_MAX_JPEG_SCANS)
        return takt_fail(error, TAKT_ERR_LIMIT, "the JPEG has more than %d scans",
                         TAKT_MAX_JPEG_SCANS);
    const bool starts_at_dc = bytes[size - 3] == 0;
    const bool refines = bytes[size - 1] >> 4 != 0;
    const bool needs_dc = !walk->progressive || (starts_at_dc && !refines);
    const bool needs_ac = !walk->progressive || !starts_at_dc;

    size_t units = interleaved_units(walk);
    size_t blocks = 0;
    for (size_t i = 0; i < count; i++) {
        component *part = find_component(walk, bytes[1 + 2 * i]);
        const size_t tables = bytes[2 + 2 * i];
        if (!part)
            return fail_damaged(error, "a scan's header is not valid");
        if ((needs_dc && !has_codes(walk, 0, tables >> 4)) ||
            (needs_ac && !has_codes(walk, 1, tables & 15)) || !walk->has_quantizer[part->quantizer])
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "the JPEG lacks a table that it uses, as a raw frame of Motion JPEG "
                             "does: save it as a picture");
        part->is_scanned |= needs_dc;
        blocks += blocks_alone(walk, part);
        if (count == 1)
            units = blocks;
    }
    /* Each code takes at least a bit, and only a progressive AC scan can pass over blocks. */
    const size_t least_bits = walk->progressive ? (starts_at_dc ? blocks : 0) : 2 * blocks;
    return skip_coded_data(walk, units, least_bits, error);
}

static void take_note(jpeg *walk, uint8_t marker, const uint8_t *bytes, size_t size) {
    enum { EXIF_PREFIX_BYTES = 6, ADOBE_BYTES = 12 };
    if (marker == EXIF && size > EXIF_PREFIX_BYTES && takt_spells(bytes, "Exif") &&
        walk->file->orientation == 0)
        walk->file->orientation =
            takt_exif_orientation(bytes + EXIF_PREFIX_BYTES, size - EXIF_PREFIX_BYTES);
    if (marker == ADOBE && size >= ADOBE_BYTES && takt_spells(bytes, "Adobe"))
        walk->has_adobe_segment = true;
}

static takt_status take_segment(jpeg *walk, uint8_t marker, takt_error *error) {
    const uint8_t *start = walk->file->bytes + walk->offset;
    const size_t left = walk->file->size - walk->offset;
    if (left < 2 || takt_big_endian(start, 2) > left)
        return fail_truncated(walk, error);
    const size_t length = takt_big_endian(start, 2);
    if (length < 2)
        return fail_damaged(error, "a segment's length is not valid");
    walk->offset += length;
    const uint8_t *bytes = start + 2;
    const size_t size = length - 2;

    if (marker == HUFFMAN_TABLES)
        return take_codes(walk, bytes, size, error);
    if (marker >= BASELINE_FRAME && marker <= LAST_FRAME)
        return take_frame(walk, marker, bytes, size, error);
    if (marker == QUANTIZERS)
        return take_quantizers(walk, bytes, size, error);
    if (marker == SCAN)
        return take_scan(walk, bytes, size, error);
    if (marker == RESTART_INTERVAL && size == 2)
        walk->restart_interval = takt_big_endian(bytes, 2);
    else if ((marker >= FIRST_APPLICATION && marker <= LAST_APPLICATION) || marker == COMMENT)
        take_note(walk, marker, bytes, size);
    else
        return fail_damaged(error, "it has a marker that is unknown or out of place");
    return TAKT_OK;
}

/* stb_image keeps a plane for each component, and for a progressive file its coefficients too,
 * until the result is whole. */
static void plan_decoder(const jpeg *walk) {
    takt_picture_file *file = walk->file;
    size_t values = 0;
    for (size_t i = 0; i < walk->component_count; i++) {
        const component *part = &walk->components[i];
        values += interleaved_units(walk) * part->across * part->down * BLOCK_VALUES;
    }
    file->channels = takt_min(walk->component_count, 3);
    file->decoder_bytes =
        values * (walk->progressive ? 3 : 1) + file->width * file->height * file->channels;
}

takt_status takt_jpeg_walk(takt_picture_file *file, takt_error *error) {
    jpeg walk = {.file = file, .offset = 2, .most_across = 1, .most_down = 1};
    /* What follows the end is left alone: phones put depth maps and short films there. */
    for (uint8_t marker = next_marker(&walk); marker != END_OF_IMAGE; marker = next_marker(&walk)) {
        if (marker == 0)
            return fail_truncated(&walk, error);
        TAKT_TRY(take_segment(&walk, marker, error));
    }
    bool is_whole = walk.component_count > 0;
    for (size_t i = 0; i < walk.component_count; i++)
        is_whole &= walk.components[i].is_scanned;
    if (!is_whole)
        return fail_damaged(error, "a part of its data is missing");
    if (walk.component_count == MOST_COMPONENTS && !walk.has_adobe_segment)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the JPEG has four channels, and does not say what they mean: save it "
                         "as RGB");
    plan_decoder(&walk);
    return TAKT_OK;
}
