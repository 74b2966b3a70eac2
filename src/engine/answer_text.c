#include "engine/answer_text.h"

/* 0 for a byte that starts no character. */
static size_t character_size(uint8_t first) {
    if (first < 0x80)
        return 1;
    if (first < 0xC2 || first > 0xF4)
        return 0;
    if (first < 0xE0)
        return 2;
    return first < 0xF0 ? 3 : 4;
}

/* The second byte's range is what rules out overlong forms, surrogates and too-high values. */
static bool continues_character(const takt_answer_text *answer, uint8_t byte) {
    const uint8_t first = answer->character_size == 1 ? answer->character[0] : 0;
    if ((first == 0xE0 && byte < 0xA0) || (first == 0xED && byte > 0x9F))
        return false;
    if ((first == 0xF0 && byte < 0x90) || (first == 0xF4 && byte > 0x8F))
        return false;
    return byte >= 0x80 && byte <= 0xBF;
}

static size_t replace_character(takt_answer_text *answer, char *text) {
    static const uint8_t replacement[] = {0xEF, 0xBF, 0xBD};
    answer->character_size = 0;
    memcpy(text, replacement, sizeof replacement);
    return sizeof replacement;
}

static size_t add_byte(takt_answer_text *answer, uint8_t byte, char *text) {
    size_t size = 0;
    if (answer->character_size > 0 && !continues_character(answer, byte))
        size = replace_character(answer, text);

    answer->character[answer->character_size++] = byte;
    const size_t whole = character_size(answer->character[0]);
    if (whole == 0)
        return size + replace_character(answer, text + size);
    if (answer->character_size < whole)
        return size;
    memcpy(text + size, answer->character, whole);
    answer->character_size = 0;
    return size + whole;
}

/* The first place where a stop string starts: a whole one, or else one that the end cuts short. */
static size_t find_stop(const takt_answer_text *answer, const char *text, size_t size, bool whole) {
    for (size_t at = 0; at < size; at++) {
        for (size_t i = 0; i < answer->stop_count; i++) {
            const takt_text stop = answer->stops[i];
            const size_t overlap = takt_min(stop.size, size - at);
            if ((overlap == stop.size || !whole) && memcmp(text + at, stop.bytes, overlap) == 0)
                return at;
        }
    }
    return size;
}

static size_t take_held(takt_answer_text *answer, char *piece) {
    const size_t size = answer->held_size;
    memcpy(piece, answer->held, size);
    answer->held_size = 0;
    return size;
}

static size_t cut_piece(takt_answer_text *answer, char *piece, size_t size, bool more_may_come) {
    size_t end = find_stop(answer, piece, size, true);
    if (end < size) {
        answer->stopped = true;
        answer->character_size = 0;
    } else if (more_may_come) {
        end = find_stop(answer, piece, size, false);
        answer->held_size = size - end;
        memcpy(answer->held, piece + end, answer->held_size);
    }
    piece[end] = '\0';
    return end;
}

size_t takt_answer_text_add(takt_answer_text *answer, takt_text bytes, char *piece) {
    size_t size = take_held(answer, piece);
    for (size_t i = 0; i < bytes.size; i++)
        size += add_byte(answer, (uint8_t)bytes.bytes[i], piece + size);
    return cut_piece(answer, piece, size, true);
}

size_t takt_answer_text_flush(takt_answer_text *answer, char *piece) {
    size_t size = take_held(answer, piece);
    if (answer->character_size > 0)
        size += replace_character(answer, piece + size);
    return cut_piece(answer, piece, size, false);
}
