#include "text/normalize.h"

#include "base/utf8.h"

enum {
    COMBINING_CLASSES = 256,
    MAX_DECOMPOSITION = 4, /* Characters that one character can become. */
};

static const utf8proc_option_t nfc_options = UTF8PROC_STABLE | UTF8PROC_COMPOSE;

/* A text is normalised twice: with no `bytes` to learn its size, and then into them. */
typedef struct output {
    char *bytes;
    bool *trusted;
    size_t size;
    bool changed;
} output;

static void put_original(output *out, takt_marked_text text, size_t start, size_t end) {
    if (out->bytes)
        memcpy(out->bytes + out->size, text.bytes + start, end - start);
    if (out->trusted && text.trusted)
        memcpy(out->trusted + out->size, text.trusted + start, end - start);
    out->size += end - start;
}

static void put_changed(output *out, takt_text text, bool trusted) {
    if (out->bytes)
        memcpy(out->bytes + out->size, text.bytes, text.size);
    if (out->trusted)
        memset(out->trusted + out->size, trusted, text.size);
    out->size += text.size;
    out->changed = true;
}

/* True for common characters that NFC neither changes nor joins to what is before them. U+11A7 is
 * not common, but utf8proc before 2.10 swallows it after a Hangul syllable. */
static bool starts_cluster(int32_t character) {
    const bool ideograph = character >= 0x4E00 && character <= 0x9FFF;
    return character < 0x300 || ideograph || character == 0x11A7;
}

static size_t combining_class(int32_t character) {
    return (size_t)utf8proc_get_property(character)->combining_class;
}

/* A counting sort, since utf8proc's own takes quadratic time on a long run of marks. */
static void sort_marks(int32_t *marks, size_t count, int32_t *spare) {
    size_t starts[COMBINING_CLASSES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[combining_class(marks[i]) + 1]++;
    for (size_t i = 1; i < COMBINING_CLASSES; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        spare[starts[combining_class(marks[i])]++] = marks[i];
    memcpy(marks, spare, count * sizeof *marks);
}

static void order_marks(int32_t *characters, size_t count, int32_t *spare) {
    for (size_t start = 0; start < count; start++) {
        size_t end = start;
        while (end < count && combining_class(characters[end]) != 0)
            end++;
        if (end - start > 1)
            sort_marks(characters + start, end - start, spare);
        start = end;
    }
}

/* Returns the count of characters, and stores them unless `characters` is NULL. */
static size_t decompose(takt_text text, int32_t *characters) {
    size_t count = 0;
    for (size_t at = 0; at < text.size;) {
        int32_t character;
        at += takt_utf8_read(text, at, &character);
        int32_t uncounted[MAX_DECOMPOSITION];
        int32_t *parts = characters ? characters + count : uncounted;
        count +=
            (size_t)utf8proc_decompose_char(character, parts, MAX_DECOMPOSITION, nfc_options, NULL);
    }
    return count;
}

static bool put_composed(takt_normalizer *normalizer, output *out, takt_marked_text text,
                         size_t start, size_t end) {
    const takt_text cluster = {text.bytes + start, end - start};
    const size_t count = decompose(cluster, NULL);
    int32_t *characters = takt_scratch_reserve(&normalizer->characters, normalizer->arena,
                                               2 * count * sizeof *characters);
    if (!characters)
        return false;
    decompose(cluster, characters);
    order_marks(characters, count, characters + count);
    const utf8proc_ssize_t size =
        utf8proc_reencode(characters, (utf8proc_ssize_t)count, nfc_options);

    const takt_text composed = {(const char *)characters, (size_t)size};
    if (takt_text_equal(composed, cluster))
        put_original(out, text, start, end);
    else
        put_changed(out, composed, takt_is_trusted(text, start, end));
    return true;
}

/* The end of the run from `at` in which no character starts a cluster. */
static size_t skip_joining(takt_text text, size_t at) {
    while (at < text.size) {
        int32_t character;
        const size_t size = takt_utf8_read(text, at, &character);
        if (starts_cluster(character))
            break;
        at += size;
    }
    return at;
}

static bool put_normalized(takt_normalizer *normalizer, output *out, takt_marked_text text) {
    const takt_bpe_rules *rules = normalizer->rules;
    const takt_text plain = {text.bytes, text.size};
    const takt_text mark = {TAKT_SPACE_MARK, TAKT_SPACE_MARK_BYTES};
    if (rules->prepend_mark && text.size > 0)
        put_changed(out, mark, true);

    for (size_t at = 0, end = 0; at < text.size; at = end) {
        int32_t character;
        const size_t next = at + takt_utf8_read(plain, at, &character);
        if (character == ' ' && rules->mark_spaces) {
            end = next;
            put_changed(out, mark, takt_is_trusted(text, at, end));
            continue;
        }
        end = rules->nfc ? skip_joining(plain, next) : next;
        if (!rules->nfc || (end == next && starts_cluster(character)))
            put_original(out, text, at, end);
        else if (!put_composed(normalizer, out, text, at, end))
            return false;
    }
    return true;
}

bool takt_normalize(takt_normalizer *normalizer, takt_marked_text text, takt_marked_text *result) {
    const takt_bpe_rules *rules = normalizer->rules;
    *result = text;
    if (!rules->nfc && !rules->prepend_mark && !rules->mark_spaces)
        return true;

    output counted = {0};
    if (!put_normalized(normalizer, &counted, text))
        return false;
    if (!counted.changed)
        return true;

    const size_t bytes = text.trusted ? 2 * counted.size : counted.size;
    char *room = takt_scratch_reserve(&normalizer->result, normalizer->arena, bytes);
    if (!room)
        return false;
    output out = {.bytes = room, .trusted = text.trusted ? (bool *)room + counted.size : NULL};
    result->bytes = out.bytes;
    result->trusted = out.trusted;
    result->size = counted.size;
    return put_normalized(normalizer, &out, text);
}

size_t takt_unmark_spaces(takt_text text, char *out) {
    size_t size = 0;
    for (size_t at = 0; at < text.size;) {
        if (text.size - at >= TAKT_SPACE_MARK_BYTES &&
            memcmp(text.bytes + at, TAKT_SPACE_MARK, TAKT_SPACE_MARK_BYTES) == 0) {
            out[size++] = ' ';
            at += TAKT_SPACE_MARK_BYTES;
        } else {
            out[size++] = text.bytes[at++];
        }
    }
    return size;
}
