#include "tasks/keywords.h"

#include "base/utf8.h"

static bool is_space(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZS;
}

/* Chinese keyboards type ASCII in its full-width forms. */
static int32_t narrow(int32_t character) {
    const bool is_wide = character >= 0xFF01 && character <= 0xFF5E;
    return is_wide ? character - 0xFF01 + '!' : character;
}

static int32_t fold_character(int32_t character) {
    enum { FINAL_SIGMA = 0x3C2, SIGMA = 0x3C3 };
    const int32_t lower = utf8proc_tolower(narrow(character));
    return lower == FINAL_SIGMA ? SIGMA : lower;
}

void takt_fold(takt_text text, char *folded) {
    char *next = folded;
    bool owes_space = false;
    for (size_t at = 0; at < text.size;) {
        int32_t character = 0;
        at += takt_utf8_read(text, at, &character);
        if (is_space(character)) {
            owes_space = next > folded;
            continue;
        }
        if (owes_space)
            *next++ = ' ';
        owes_space = false;
        next += utf8proc_encode_char(fold_character(character), (uint8_t *)next);
    }
    *next = '\0';
}

/* A letter, mark or digit of a script that puts spaces between its words. Those come before Thai,
 * but for the later Latin and Greek letters. */
static bool is_in_word(int32_t character) {
    const bool has_spaces = character < 0x0E00 || (character >= 0x1E00 && character < 0x2000);
    const utf8proc_category_t category = utf8proc_category(character);
    return has_spaces && category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND;
}

static bool splits_a_word(takt_text text, size_t at) {
    if (at == 0 || at == text.size)
        return false;
    int32_t before = 0;
    int32_t after = 0;
    takt_utf8_read_before(text, at, &before);
    takt_utf8_read(text, at, &after);
    return is_in_word(before) && is_in_word(after);
}

bool takt_has_keyword(takt_text text, const char *keyword) {
    const size_t size = strlen(keyword);
    for (const char *at = strstr(text.bytes, keyword); at; at = strstr(at + 1, keyword)) {
        const size_t start = (size_t)(at - text.bytes);
        if (!splits_a_word(text, start) && !splits_a_word(text, start + size))
            return true;
    }
    return false;
}
