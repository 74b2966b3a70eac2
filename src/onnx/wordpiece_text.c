#include "onnx/wordpiece_text.h"

#include "base/utf8.h"

static bool is_between(int32_t value, int32_t first, int32_t last) {
    return value >= first && value <= last;
}

static int32_t category_of(int32_t character) {
    return (int32_t)utf8proc_category(character);
}

static bool is_space(int32_t character) {
    return is_between(character, '\t', '\r') || character == 0x85 ||
           is_between(category_of(character), UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

static bool is_unclean(int32_t character) {
    if (character == '\t' || character == '\n' || character == '\r')
        return false;
    return character == 0xFFFD ||
           is_between(category_of(character), UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

/* The blocks of ideographs as `tokenizers` has them, which starts extension E 256 places late. */
static bool is_hanzi(int32_t character) {
    static const int32_t blocks[][2] = {
        {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},   {0x20000, 0x2A6DF},
        {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F},
    };
    for (size_t i = 0; i < TAKT_COUNT(blocks); i++)
        if (is_between(character, blocks[i][0], blocks[i][1]))
            return true;
    return false;
}

/* All of ASCII's symbols count, such as $ and ^, but no others. */
static bool is_punctuation(int32_t character) {
    const int32_t last = character < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO;
    return is_between(category_of(character), UTF8PROC_CATEGORY_PC, last);
}

/* ---- Normalising ---- */

/* With no bytes, it only counts. */
typedef struct writer {
    char *bytes;
    size_t size;
} writer;

static void write_character(writer *out, int32_t character) {
    uint8_t encoded[4];
    const size_t size = (size_t)utf8proc_encode_char(character, encoded);
    if (out->bytes)
        memcpy(out->bytes + out->size, encoded, size);
    out->size += size;
}

static void write_in_case(const takt_bert_rules *rules, writer *out, int32_t character) {
    enum { CAPITAL_I_WITH_DOT = 0x130, DOT_ABOVE = 0x307 };
    write_character(out, rules->lowers_case ? utf8proc_tolower(character) : character);
    /* The one capital whose small form is two characters. */
    if (rules->lowers_case && character == CAPITAL_I_WITH_DOT)
        write_character(out, DOT_ABOVE);
}

static void write_without_accents(const takt_bert_rules *rules, writer *out, int32_t character) {
    int32_t parts[4]; /* Unicode promises that no character decomposes into more. */
    const utf8proc_ssize_t count =
        utf8proc_decompose_char(character, parts, TAKT_COUNT(parts), UTF8PROC_DECOMPOSE, NULL);
    for (size_t i = 0; i < takt_min((size_t)count, TAKT_COUNT(parts)); i++)
        if (category_of(parts[i]) != UTF8PROC_CATEGORY_MN)
            write_in_case(rules, out, parts[i]);
}

static void write_text(const takt_bert_rules *rules, takt_text text, writer *out) {
    for (size_t at = 0; at < text.size;) {
        int32_t character;
        at += takt_utf8_read(text, at, &character);
        if (rules->cleans && is_unclean(character))
            continue;
        if (rules->cleans && is_space(character))
            character = ' ';

        const bool stands_alone = rules->isolates_hanzi && is_hanzi(character);
        if (stands_alone)
            write_character(out, ' ');
        if (rules->strips_accents)
            write_without_accents(rules, out, character);
        else
            write_in_case(rules, out, character);
        if (stands_alone)
            write_character(out, ' ');
    }
}

bool takt_bert_normalize(const takt_bert_rules *rules, takt_text text, takt_arena *arena,
                         takt_text *result) {
    writer counter = {0};
    write_text(rules, text, &counter);
    writer out = {.bytes = takt_arena_alloc(arena, counter.size, 1)};
    if (!out.bytes)
        return false;
    write_text(rules, text, &out);
    *result = (takt_text){out.bytes, out.size};
    return true;
}

/* ---- Words ---- */

takt_text takt_bert_next_word(takt_text *rest) {
    size_t start = 0;
    size_t end = 0;
    while (end < rest->size) {
        int32_t character;
        const size_t size = takt_utf8_read(*rest, end, &character);
        const bool is_mark = is_punctuation(character);
        const bool is_gap = is_space(character);
        if (end > start && (is_mark || is_gap))
            break;
        end += size;
        if (is_gap)
            start = end;
        if (is_mark)
            break;
    }
    const takt_text word = {rest->bytes + start, end - start};
    *rest = (takt_text){rest->bytes + end, rest->size - end};
    return word;
}
