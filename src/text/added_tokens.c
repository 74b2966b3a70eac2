#include "text/added_tokens.h"

#include "base/utf8.h"

typedef struct match {
    takt_token token;
    size_t start;
    size_t end;
} match;

static bool is_between(int32_t value, int32_t first, int32_t last) {
    return value >= first && value <= last;
}

/* Unicode's White_Space. */
static bool is_space(int32_t character) {
    const int32_t category = (int32_t)utf8proc_category(character);
    return is_between(character, '\t', '\r') || character == 0x85 ||
           is_between(category, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

/* Unicode's \w: letters, marks, digits, connectors, joiners, and letters in circles or squares. */
static bool is_in_word(int32_t character) {
    const int32_t category = (int32_t)utf8proc_category(character);
    return is_between(category, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           category == UTF8PROC_CATEGORY_PC || is_between(character, 0x200C, 0x200D) ||
           is_between(character, 0x24B6, 0x24E9) || is_between(character, 0x1F130, 0x1F149) ||
           is_between(character, 0x1F150, 0x1F169) || is_between(character, 0x1F170, 0x1F189);
}

static bool touches_word(takt_text text, match found) {
    int32_t before = ' ';
    int32_t after = ' ';
    if (found.start > 0)
        takt_utf8_read_before(text, found.start, &before);
    if (found.end < text.size)
        takt_utf8_read(text, found.end, &after);
    return is_in_word(before) || is_in_word(after);
}

static size_t strip_left(takt_text text, size_t at, size_t limit) {
    while (at > limit) {
        int32_t character;
        const size_t size = takt_utf8_read_before(text, at, &character);
        if (!is_space(character))
            break;
        at -= size;
    }
    return takt_max(at, limit);
}

static size_t strip_right(takt_text text, size_t at) {
    while (at < text.size) {
        int32_t character;
        const size_t size = takt_utf8_read(text, at, &character);
        if (!is_space(character))
            break;
        at += size;
    }
    return at;
}

static match find_spelling(const takt_added_search *search) {
    const takt_added_table *added = &search->tables->added[search->pass];
    const takt_marked_text text = search->text;
    for (size_t at = search->searched_bytes; at < text.size; at++) {
        const size_t longest = added->filter->longest_by_first_byte[(uint8_t)text.bytes[at]];
        for (size_t size = takt_min(longest, text.size - at); size > 0; size--) {
            if (!added->filter->has_size[size])
                continue;
            const takt_text spelling = {text.bytes + at, size};
            const int32_t found = takt_string_table_find(&added->spellings, spelling);
            if (found == TAKT_NO_STRING)
                continue;
            const takt_token token = added->tokens[found];
            const bool control = search->tables->flags[token] & TAKT_TOKEN_CONTROL;
            if (!control || takt_is_trusted(text, at, at + size))
                return (match){token, at, at + size};
        }
    }
    return (match){TAKT_NO_TOKEN, text.size, text.size};
}

/* The next token that counts, with the spaces that it takes. */
static match find_token(takt_added_search *search) {
    const takt_text text = {search->text.bytes, search->text.size};
    for (;;) {
        match found = find_spelling(search);
        search->searched_bytes = found.end;
        if (found.token == TAKT_NO_TOKEN)
            return found;
        const uint8_t flags = search->tables->flags[found.token];
        if ((flags & TAKT_TOKEN_WHOLE_WORD) && touches_word(text, found))
            continue;
        if (flags & TAKT_TOKEN_STRIP_LEFT)
            found.start = strip_left(text, found.start, search->taken_bytes);
        if (flags & TAKT_TOKEN_STRIP_RIGHT)
            found.end = strip_right(text, takt_max(found.end, search->taken_bytes));
        if (found.start < found.end)
            return found;
    }
}

takt_token takt_added_next(takt_added_search *search, takt_marked_text *before) {
    const match found = find_token(search);
    const size_t start = search->taken_bytes;
    *before = search->text;
    before->bytes += start;
    if (before->trusted)
        before->trusted += start;
    before->size = found.start > start ? found.start - start : 0;
    search->taken_bytes = found.end;
    return found.token;
}
