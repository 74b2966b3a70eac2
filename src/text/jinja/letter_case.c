/* Python's changes of case, which go beyond Unicode's one-to-one mappings. */
#include <utf8proc.h>

#include "text/ascii.h"
#include "text/jinja/state.h"

enum {
    DOTTED_CAPITAL_I = 0x130,
    DOT_ABOVE = 0x307,
    CAPITAL_SIGMA = 0x3A3,
    FINAL_SIGMA = 0x3C2,
    LONGEST_FOLD = 3,
};

static bool is_cased(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    const bool ordinal_indicator = character == 0xAA || character == 0xBA;
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT) ||
           ordinal_indicator || utf8proc_tolower(character) != utf8proc_toupper(character);
}

/* Accents, and the punctuation that can stand inside a word. */
static bool is_case_ignorable(int32_t character) {
    static const int32_t punctuation[] = {'\'', '.', ':', 0xB7, 0x387, 0x2018, 0x2019};
    for (size_t i = 0; i < TAKT_COUNT(punctuation); i++) {
        if (character == punctuation[i])
            return true;
    }
    const utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK;
}

static bool has_letter_beside(jinja *j, jinja_text text, size_t offset, jinja_side side) {
    while (side == JINJA_LEFT ? offset > 0 : offset < text.size) {
        const int32_t character = side == JINJA_LEFT ? jinja_previous_character(j, text, &offset)
                                                     : jinja_next_character(j, text, &offset);
        if (!is_case_ignorable(character))
            return is_cased(character);
    }
    return false;
}

static void append_lower(jinja *j, jinja_text *result, jinja_text text, size_t offset) {
    const bool trusted = jinja_trusted_at(text, offset);
    size_t end = offset;
    const int32_t character = jinja_next_character(j, text, &end);
    const bool is_final_sigma = character == CAPITAL_SIGMA &&
                                has_letter_beside(j, text, offset, JINJA_LEFT) &&
                                !has_letter_beside(j, text, end, JINJA_RIGHT);
    const int32_t lower = is_final_sigma ? FINAL_SIGMA : utf8proc_tolower(character);
    jinja_append_character(j, result, lower, trusted);
    if (character == DOTTED_CAPITAL_I)
        jinja_append_character(j, result, DOT_ABOVE, trusted);
}

/* A letter with no capital of its own, such as the sharp s, becomes the capitals of its fold. */
static void append_capital(jinja *j, jinja_text *result, int32_t character, bool title_case,
                           bool trusted) {
    int32_t fold[LONGEST_FOLD];
    utf8proc_ssize_t count =
        utf8proc_decompose_char(character, fold, LONGEST_FOLD, UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || utf8proc_category(character) == UTF8PROC_CATEGORY_LU) {
        fold[0] = character;
        count = 1;
    }
    if (title_case && count > 1)
        jinja_fail(j, "the title case of U+%04X is not supported", (unsigned)character);
    for (utf8proc_ssize_t i = 0; i < count; i++) {
        const int32_t capital = title_case ? utf8proc_totitle(fold[i]) : utf8proc_toupper(fold[i]);
        jinja_append_character(j, result, capital, trusted);
    }
}

static bool capital_follows(jinja *j, int32_t character, jinja_case style) {
    switch (style) {
    case JINJA_TITLE_LETTERS:
        /* Some of these count as cased, and utf8proc does not say which. */
        if (utf8proc_category(character) == UTF8PROC_CATEGORY_LM)
            jinja_unsupported(j, "title() on a modifier letter");
        return !is_cased(character);
    case JINJA_TITLE_WORDS:
        return jinja_is_space(character) || takt_is_one_of(character, "-({[<");
    default:
        return style == JINJA_UPPER;
    }
}

jinja_text jinja_change_case(jinja *j, jinja_text text, jinja_case style) {
    const bool title_case = style == JINJA_CAPITALIZE || style == JINJA_TITLE_LETTERS;
    jinja_text result = {0};
    bool capital = style != JINJA_LOWER;
    size_t context = 0; /* The title filter lowers the rest of each word as a text of its own. */
    for (size_t offset = 0; offset < text.size;) {
        const size_t start = offset;
        const int32_t character = jinja_next_character(j, text, &offset);
        if (capital)
            append_capital(j, &result, character, title_case, jinja_trusted_at(text, start));
        else
            append_lower(j, &result, jinja_part(text, context, text.size), start - context);
        if (capital && style == JINJA_TITLE_WORDS)
            context = offset;
        capital = capital_follows(j, character, style);
    }
    return result;
}
