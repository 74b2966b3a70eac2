#include "classic/ngrams.h"

#include <utf8proc.h>

enum {
    SHORTEST_RUN = 2, /* In characters, of which a word's two edges count as one each. */
    LONGEST_RUN = 5,
    LONGEST_FOLD = 18, /* U+FDFA stands for a whole phrase. */
    EDGE = ' ',
};

/* What each kind of hash starts from, so that the word "in" is not the run "in". */
enum { WORD_SEED = 1, PAIR_SEED = 2, RUN_SEED = 3 };

typedef enum role {
    SPACE,
    LETTER, /* Or a digit. It joins its like into a word. */
    SIGN,   /* A word by itself: an ideograph, a kana, punctuation or a symbol. */
    MARK,   /* It belongs to what comes before. */
} role;

/* Reads a text one folded character at a time. */
typedef struct cursor {
    const char *at; /* The character of the text that `folded` came from. */
    const char *next;
    const char *end;
    int32_t folded[LONGEST_FOLD];
    size_t folded_count;
    size_t index;
} cursor;

typedef struct word {
    cursor start;
    size_t length; /* In folded characters. */
    uint64_t hash;
    takt_text text;
} word;

/* Folds the next character of the text, which may leave nothing, as a soft hyphen does. */
static size_t fold_next(cursor *c) {
    int32_t character = (uint8_t)*c->next;
    if (character < 0x80) {
        c->next++;
        c->folded[0] = character >= 'A' && character <= 'Z' ? character + ('a' - 'A') : character;
        return 1;
    }
    const utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)c->next, c->end - c->next, &character);
    c->next += size > 0 ? size : 1;
    const utf8proc_ssize_t count = utf8proc_decompose_char(
        size > 0 ? character : ' ', c->folded, LONGEST_FOLD,
        UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE, NULL);
    return count > 0 ? takt_min((size_t)count, LONGEST_FOLD) : 0;
}

static void advance(cursor *c) {
    if (++c->index < c->folded_count)
        return;
    c->index = 0;
    c->folded_count = 0;
    while (c->folded_count == 0 && c->next < c->end) {
        c->at = c->next;
        c->folded_count = fold_next(c);
    }
}

static cursor start_of(takt_text text) {
    if (text.size == 0)
        return (cursor){0};
    cursor c = {.next = text.bytes, .end = text.bytes + text.size};
    advance(&c);
    return c;
}

static bool has_ended(const cursor *c) {
    return c->folded_count == 0;
}

static int32_t current(const cursor *c) {
    return c->folded[c->index];
}

static bool is_chinese_or_japanese(int32_t character) {
    return (character >= 0x2E80 && character <= 0x9FFF) ||
           (character >= 0xF900 && character <= 0xFAFF) ||
           (character >= 0x20000 && character <= 0x3FFFF);
}

static role role_of(int32_t character) {
    switch (utf8proc_category(character)) {
    case UTF8PROC_CATEGORY_ZS:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
    case UTF8PROC_CATEGORY_CC:
        return SPACE;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ME:
        return MARK;
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_ND:
        return is_chinese_or_japanese(character) ? SIGN : LETTER;
    default:
        return SIGN;
    }
}

static uint64_t extend_hash(uint64_t hash, uint64_t value) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    hash *= golden_ratio;
    return (hash ^ (hash >> 32) ^ value) * golden_ratio;
}

static bool continues(role first, role next) {
    return next == MARK || (first == LETTER && next == LETTER);
}

/* False when no word is left. */
static bool read_word(cursor *c, word *w) {
    while (!has_ended(c) && role_of(current(c)) == SPACE)
        advance(c);
    if (has_ended(c))
        return false;

    const role first = role_of(current(c));
    *w = (word){.start = *c, .hash = WORD_SEED, .text.bytes = c->at};
    do {
        w->hash = extend_hash(w->hash, (uint64_t)current(c));
        w->length++;
        w->text.size = (size_t)(c->next - w->text.bytes);
        advance(c);
    } while (!has_ended(c) && continues(first, role_of(current(c))));
    return true;
}

static void visit_runs(const word *w, takt_ngram_fn visit, void *user) {
    /* By length, the hashes of the runs that end at the latest character. */
    uint64_t runs[LONGEST_RUN + 1] = {RUN_SEED, extend_hash(RUN_SEED, EDGE)};
    cursor c = w->start;
    for (size_t i = 0; i <= w->length; i++, advance(&c)) {
        const int32_t character = i < w->length ? current(&c) : EDGE;
        for (size_t length = takt_min(i + 2, LONGEST_RUN); length > 0; length--) {
            runs[length] = extend_hash(runs[length - 1], (uint64_t)character);
            if (length >= SHORTEST_RUN)
                visit(user, &(takt_ngram){runs[length], w->text});
        }
    }
}

void takt_visit_ngrams(takt_text text, takt_ngram_fn visit, void *user) {
    cursor c = start_of(text);
    takt_ngram previous = {0};
    for (word w; read_word(&c, &w);) {
        const takt_ngram whole = {w.hash, w.text};
        visit(user, &whole);
        if (previous.words.bytes) {
            const uint64_t key = extend_hash(extend_hash(PAIR_SEED, previous.key), w.hash);
            const size_t size = (size_t)(w.text.bytes - previous.words.bytes) + w.text.size;
            visit(user, &(takt_ngram){key, {previous.words.bytes, size}});
        }
        if (w.length > 1)
            visit_runs(&w, visit, user);
        previous = whole;
    }
}

bool takt_has_ngrams(takt_text text) {
    cursor c = start_of(text);
    word w;
    return read_word(&c, &w);
}

size_t takt_most_ngrams(size_t text_bytes) {
    /* A character ends a run of each length, and at most a word and a pair. The longest fold is of
     * three bytes. */
    return text_bytes * (LONGEST_FOLD / 3) * (LONGEST_RUN + 2);
}
