#include <ogg/ogg.h>

#include "media/bytes.h"
#include "media/sound_file.h"

enum {
    /* A page's header. A table of its segments' sizes follows, and then the segments. */
    FLAGS_OFFSET = 5,
    POSITION_OFFSET = 6,
    SERIAL_OFFSET = 14,
    NUMBER_OFFSET = 18,
    CRC_OFFSET = 22,
    SEGMENTS_OFFSET = 26,
    HEADER_BYTES = 27,
    FULL_SEGMENT = 255, /* Any shorter one ends its packet. */
    MOST_PAGE_BYTES = HEADER_BYTES + 255 + 255 * FULL_SEGMENT,
    FIRST_PAGE = 2,
    LAST_PAGE = 4,

    /* The packets that start a stream. Opus has no setup. */
    IDENTITY = 0,
    COMMENTS = 1,
    SETUP = 2,
    MOST_IDENTITY_BYTES = 1024,
    MOST_SETUP_BYTES = 60 * 1024,
    MOST_PACKET_BYTES = 256 * 1024,
};

typedef struct ogg {
    takt_sound_file *file;
    uint8_t page[MOST_PAGE_BYTES];
    size_t pages;
    size_t serial, number;
    int64_t position;
    bool has_ended;

    size_t packets; /* That are whole. */
    size_t packet_bytes;
    size_t header_packets;
    size_t last_header_page;
    uint8_t identity[MOST_IDENTITY_BYTES];
    uint8_t setup[MOST_SETUP_BYTES];
    size_t identity_bytes, setup_bytes;
} ogg;

static size_t page_header_bytes(const uint8_t *page) {
    return HEADER_BYTES + (size_t)page[SEGMENTS_OFFSET];
}

static size_t page_bytes(const uint8_t *page) {
    size_t size = page_header_bytes(page);
    for (size_t i = 0; i < page[SEGMENTS_OFFSET]; i++)
        size += page[HEADER_BYTES + i];
    return size;
}

static void set_crc(uint8_t *page) {
    const size_t header_bytes = page_header_bytes(page);
    ogg_page parts = {page, (long)header_bytes, page + header_bytes,
                      (long)(page_bytes(page) - header_bytes)};
    ogg_page_checksum_set(&parts);
}

static takt_status identify(ogg *walk, takt_error *error) {
    const takt_sound_file *file = walk->file;
    const uint8_t *identity = walk->identity;
    if (takt_spells(identity, "\1vorbis")) {
        walk->header_packets = 3;
        return takt_sound_check_shape(file->name, takt_little_endian(identity + 12, 4),
                                      identity[11], error);
    }
    if (takt_spells(identity, "OpusHead")) {
        walk->header_packets = 2;
        /* Each of its streams has a decoder, whether or not a channel uses it. */
        const size_t streams = identity[18] == 0 ? 1 : identity[19];
        return takt_sound_check_shape(file->name, 48000, takt_max(identity[9], streams), error);
    }
    if (takt_spells(identity + 1, "FLAC"))
        return takt_fail_sound_kind(file, error, "FLAC inside Ogg");
    if (takt_spells(identity, "Speex"))
        return takt_fail_sound_kind(file, error, "Speex");
    return takt_fail_sound_kind(file, error, "Ogg with video or an unknown codec");
}

static takt_status take_segment(ogg *walk, const uint8_t *bytes, size_t size, takt_error *error) {
    const size_t end = walk->packet_bytes + size;
    if (walk->packets == IDENTITY) {
        if (end > MOST_IDENTITY_BYTES)
            return takt_fail_sound(walk->file, error, "its header is not valid");
        memcpy(walk->identity + walk->packet_bytes, bytes, size);
        walk->identity_bytes = end;
    } else if (walk->packets == SETUP && walk->header_packets > SETUP) {
        if (end > MOST_SETUP_BYTES)
            return takt_fail_sound(walk->file, error, "its codebooks are too large");
        memcpy(walk->setup + walk->packet_bytes, bytes, size);
        walk->setup_bytes = end;
    } else if (walk->packets != COMMENTS && end > MOST_PACKET_BYTES) {
        return takt_fail_sound(walk->file, error, "a packet is too large");
    }
    walk->packet_bytes = size == FULL_SEGMENT ? end : 0;
    if (size == FULL_SEGMENT)
        return TAKT_OK;
    return walk->packets++ == IDENTITY ? identify(walk, error) : TAKT_OK;
}

/* Leaves the page in walk->page, if it is sound and the one that is due. */
static takt_status read_page(ogg *walk, size_t offset, takt_error *error) {
    takt_sound_file *file = walk->file;
    const size_t size = page_bytes(takt_sound_peek(file, offset, HEADER_BYTES + 255));
    uint8_t *page = memcpy(walk->page, takt_sound_peek(file, offset, size), size);
    if (memcmp(page, "OggS", takt_min(4, file->size - offset)) != 0)
        return takt_fail_sound_at(file, error, offset);
    if (size > file->size - offset)
        return takt_fail_sound_cut(file, error);
    const size_t crc = takt_little_endian(page + CRC_OFFSET, 4);
    set_crc(page);
    if (crc != takt_little_endian(page + CRC_OFFSET, 4))
        return takt_fail_sound_at(file, error, offset);

    const size_t serial = takt_little_endian(page + SERIAL_OFFSET, 4);
    const size_t number = takt_little_endian(page + NUMBER_OFFSET, 4);
    const int64_t position = (int64_t)takt_little_endian(page + POSITION_OFFSET, 8);
    if (walk->pages > 0 && (serial != walk->serial || page[FLAGS_OFFSET] & FIRST_PAGE))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s holds several Ogg streams, and takt reads a file of one", file->name);
    if (walk->pages > 0 && number != walk->number + 1)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is damaged: a page is missing at byte %zu",
                         file->name, offset);
    /* -1 is for a page on which no packet ends. */
    if (walk->has_ended || (position != -1 && position < walk->position))
        return takt_fail_sound_at(file, error, offset);
    walk->pages++;
    walk->serial = serial;
    walk->number = number;
    walk->position = position == -1 ? walk->position : position;
    walk->has_ended = page[FLAGS_OFFSET] & LAST_PAGE;
    return TAKT_OK;
}

static takt_status take_page(ogg *walk, size_t *offset, takt_error *error) {
    TAKT_TRY(read_page(walk, *offset, error));
    const bool is_header = walk->packets < walk->header_packets;
    const uint8_t *segment = walk->page + page_header_bytes(walk->page);
    for (size_t i = 0; i < walk->page[SEGMENTS_OFFSET]; i++) {
        /* The sound starts on a page of its own. */
        if (is_header && walk->packets == walk->header_packets)
            return takt_fail_sound_at(walk->file, error, *offset);
        TAKT_TRY(take_segment(walk, segment, walk->page[HEADER_BYTES + i], error));
        segment += walk->page[HEADER_BYTES + i];
    }
    *offset += (size_t)(segment - walk->page);
    if (is_header) {
        walk->file->start = *offset;
        walk->last_header_page = walk->number;
    }
    return TAKT_OK;
}

static void add_page(const ogg *walk, size_t number, const takt_text *packets, size_t count) {
    takt_sound_file *file = walk->file;
    uint8_t *page = file->head + file->head_bytes;
    takt_put_bytes(page, "OggS", 4);
    page[FLAGS_OFFSET] = file->head_bytes == 0 ? FIRST_PAGE : 0;
    takt_put_little_endian(page + SERIAL_OFFSET, walk->serial, 4);
    takt_put_little_endian(page + NUMBER_OFFSET, number, 4);

    uint8_t *to = page + HEADER_BYTES;
    for (size_t i = 0; i < count; i++) {
        memset(to, FULL_SEGMENT, packets[i].size / FULL_SEGMENT);
        to += packets[i].size / FULL_SEGMENT;
        *to++ = (uint8_t)(packets[i].size % FULL_SEGMENT);
    }
    page[SEGMENTS_OFFSET] = (uint8_t)(to - page - HEADER_BYTES);
    for (size_t i = 0; i < count; i++)
        to = takt_put_bytes(to, packets[i].bytes, packets[i].size);
    set_crc(page);
    file->head_bytes = (size_t)(to - file->head);
}

/* The same headers with no comments, which may hold megabytes of cover art. */
static void write_head(const ogg *walk) {
    static const char vorbis_comments[] = "\3vorbis\0\0\0\0\0\0\0\0\1";
    static const char opus_comments[] = "OpusTags\0\0\0\0\0\0\0\0";
    const takt_text identity = {(const char *)walk->identity, walk->identity_bytes};
    const takt_text vorbis[] = {{vorbis_comments, sizeof vorbis_comments - 1},
                                {(const char *)walk->setup, walk->setup_bytes}};
    const takt_text opus = {opus_comments, sizeof opus_comments - 1};
    add_page(walk, walk->last_header_page - 1, &identity, 1);
    if (walk->header_packets > SETUP)
        add_page(walk, walk->last_header_page, vorbis, TAKT_COUNT(vorbis));
    else
        add_page(walk, walk->last_header_page, &opus, 1);
}

takt_status takt_ogg_walk(takt_sound_file *file, takt_arena *arena, takt_error *error) {
    ogg *walk = takt_arena_alloc(arena, 1, sizeof *walk);
    if (!walk)
        return takt_fail_memory(error, "reading the recording");
    walk->file = file;
    walk->header_packets = 1;

    size_t offset = file->start;
    while (offset < file->size &&
           (!walk->has_ended || takt_spells(takt_sound_peek(file, offset, 4), "OggS")))
        TAKT_TRY(take_page(walk, &offset, error));
    file->end = offset;
    /* Live recorders often leave the last page unmarked, so any page that ends a packet will do. */
    if (walk->packets < walk->header_packets || walk->packet_bytes > 0)
        return takt_fail_sound_cut(file, error);
    if (walk->packets == walk->header_packets || walk->position == 0)
        return takt_fail_sound_empty(file, error);
    if (walk->header_packets > SETUP && !takt_vorbis_setup_fits(walk->setup, walk->setup_bytes))
        return takt_fail_sound(file, error, "its codebooks are not valid, or are too large");
    write_head(walk);
    return TAKT_OK;
}
