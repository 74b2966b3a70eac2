/* Holds an answer against the expected ones, forgiving how it is dressed but not what it says. */
#include "bench/workload.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/json.h"
#include "base/utf8.h"

typedef utf8proc_int32_t character;

typedef struct characters {
    character *at;
    ptrdiff_t count;
} characters;

enum { MINUS_SIGN = 0x2212, THAI_FIRST = 0x0E00, LAO_LAST = 0x0EFF };

/* ---- Kinds of character ---- */

static bool is_space(character c) {
    const utf8proc_category_t category = utf8proc_category(c);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC;
}

/* Quotes, and Markdown's * and _, are punctuation to Unicode. Its ` and ~ are not. */
static bool is_punctuation(character c) {
    const utf8proc_category_t category = utf8proc_category(c);
    return (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO) || c == '`' ||
           c == '~';
}

static bool is_digit(character c) {
    return utf8proc_category(c) == UTF8PROC_CATEGORY_ND;
}

/* A letter, mark or digit of a script that puts spaces between its words. */
static bool is_in_word(character c) {
    const utf8proc_category_t category = utf8proc_category(c);
    const bool unspaced = utf8proc_charwidth(c) == 2 || (c >= THAI_FIRST && c <= LAO_LAST);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO && !unspaced;
}

/* ---- Text ---- */

/* Leaves one space between words and none around them, and one kind of minus. */
static void tidy(characters *text) {
    ptrdiff_t kept = 0;
    bool space_due = false;
    for (ptrdiff_t i = 0; i < text->count; i++) {
        const character c = text->at[i];
        if (is_space(c)) {
            space_due = kept > 0;
            continue;
        }
        if (space_due)
            text->at[kept++] = ' ';
        space_due = false;
        text->at[kept++] = c == MINUS_SIGN ? '-' : c;
    }
    text->count = kept;
}

/* NFKC with case folding. The caller frees `at`, which is NULL if memory ran out. */
static characters normalise(takt_text text) {
    const utf8proc_option_t options =
        /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): these are flags. */
        UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    /* An answer that was cut short may end inside a character. */
    const utf8proc_ssize_t size = (utf8proc_ssize_t)takt_utf8_valid_bytes(text);
    const utf8proc_ssize_t room = utf8proc_decompose(bytes, size, NULL, 0, options);
    characters result = {.at = room < 0 ? NULL : calloc((size_t)room + 1, sizeof(character))};
    if (!result.at)
        return result;
    utf8proc_decompose(bytes, size, result.at, room, options);
    result.count = utf8proc_normalize_utf32(result.at, room, options);
    tidy(&result);
    return result;
}

static character peek(characters text, ptrdiff_t index) {
    return index >= 0 && index < text.count ? text.at[index] : ' ';
}

/* Whether a cut before `index` would part a number from its sign, fraction or thousands. */
static bool cuts_number(characters text, ptrdiff_t index) {
    const character earlier = peek(text, index - 2);
    const character before = peek(text, index - 1);
    const character after = peek(text, index);
    const bool separator_follows =
        (after == '.' || after == ',') && is_digit(peek(text, index + 1));
    if (is_digit(before))
        return separator_follows;
    /* After a letter or digit it is a hyphen, as in P-101. */
    if (before == '-')
        return !is_in_word(earlier) && (is_digit(after) || separator_follows);
    /* After a letter or another dot it ends an abbreviation or a pause. */
    if (before == '.')
        return is_digit(after) && (is_digit(earlier) || (!is_in_word(earlier) && earlier != '.'));
    return before == ',' && is_digit(earlier) && is_digit(after);
}

static bool is_boundary(characters text, ptrdiff_t index) {
    const bool cuts_word = is_in_word(peek(text, index - 1)) && is_in_word(peek(text, index));
    return !cuts_word && !cuts_number(text, index);
}

static bool is_dressing(character c) {
    return c == ' ' || is_punctuation(c);
}

static characters undress(characters text) {
    ptrdiff_t start = 0;
    ptrdiff_t end = text.count;
    while (start < end && is_dressing(text.at[start]) && !cuts_number(text, start + 1))
        start++;
    /* A # at the end belongs to a name, as in C#. */
    while (end > start && is_dressing(text.at[end - 1]) && text.at[end - 1] != '#')
        end--;
    return (characters){text.at + start, end - start};
}

static bool occurs_at(characters answer, ptrdiff_t index, characters wanted) {
    return index + wanted.count <= answer.count &&
           memcmp(answer.at + index, wanted.at, (size_t)wanted.count * sizeof(character)) == 0 &&
           is_boundary(answer, index) && is_boundary(answer, index + wanted.count);
}

static bool characters_match(characters answer, characters wanted, bench_match match) {
    /* If punctuation is all that is expected, it has to count. */
    if (match != BENCH_MATCH_LABEL && undress(wanted).count > 0) {
        answer = undress(answer);
        wanted = undress(wanted);
    }
    if (match == BENCH_MATCH_EXACT || match == BENCH_MATCH_LABEL || wanted.count == 0)
        return answer.count == wanted.count && occurs_at(answer, 0, wanted);
    if (match == BENCH_MATCH_STARTS)
        return occurs_at(answer, 0, wanted);
    for (ptrdiff_t index = 0; index < answer.count; index++)
        if (occurs_at(answer, index, wanted))
            return true;
    return false;
}

static bool text_matches(takt_text answer_text, takt_text wanted_text, bench_match match,
                         bool *lacked_memory) {
    const characters answer = normalise(answer_text);
    const characters wanted = normalise(wanted_text);
    *lacked_memory |= !answer.at || !wanted.at;
    const bool matches = answer.at && wanted.at && characters_match(answer, wanted, match);
    free(answer.at);
    free(wanted.at);
    return matches;
}

/* ---- JSON ---- */

static bool values_match(const json_t *answer, json_t *wanted, bool *lacked_memory);

static size_t count_matching_members(const json_t *answer, json_t *wanted, bool *lacked_memory) {
    size_t count = 0;
    for (void *at = json_object_iter(wanted); at; at = json_object_iter_next(wanted, at)) {
        const json_t *given = json_object_get(answer, json_object_iter_key(at));
        count += values_match(given, json_object_iter_value(at), lacked_memory);
    }
    return count;
}

static bool arrays_match(const json_t *answer, const json_t *wanted, bool *lacked_memory) {
    for (size_t i = 0; i < json_array_size(wanted); i++)
        if (!values_match(json_array_get(answer, i), json_array_get(wanted, i), lacked_memory))
            return false;
    return json_array_size(answer) == json_array_size(wanted);
}

static bool values_match(const json_t *answer, json_t *wanted, bool *lacked_memory) {
    if (!answer)
        return false;
    if (json_typeof(answer) != json_typeof(wanted))
        return json_is_number(answer) && json_is_number(wanted) &&
               json_number_value(answer) == json_number_value(wanted);
    if (json_is_string(wanted))
        return text_matches(takt_json_text(answer), takt_json_text(wanted), BENCH_MATCH_EXACT,
                            lacked_memory);
    if (json_is_array(wanted))
        return arrays_match(answer, wanted, lacked_memory);
    if (json_is_object(wanted))
        return json_object_size(answer) == json_object_size(wanted) &&
               count_matching_members(answer, wanted, lacked_memory) == json_object_size(wanted);
    return json_equal(answer, wanted);
}

/* Prose or a code fence may surround it. NULL if there is none. */
static json_t *load_first_object(takt_text text, bool *lacked_memory) {
    for (size_t start = 0; start < text.size; start++) {
        if (text.bytes[start] != '{')
            continue;
        /* jansson reports a failed allocation as a fault in the text. */
        errno = 0;
        json_error_t fault;
        json_t *object = json_loadb(text.bytes + start, text.size - start,
                                    JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &fault);
        if (!object && errno == ENOMEM) {
            *lacked_memory = true;
            return NULL;
        }
        /* What lies inside an object that never ends is a part of the answer, not the answer. */
        if (object || json_error_code(&fault) == json_error_premature_end_of_input)
            return object;
    }
    return NULL;
}

static double share_of_members(takt_text answer_text, takt_text wanted_text, bool *lacked_memory) {
    json_t *answer = load_first_object(answer_text, lacked_memory);
    json_t *wanted = load_first_object(wanted_text, lacked_memory);
    const size_t members = takt_max(json_object_size(wanted), 1);
    const size_t matching = count_matching_members(answer, wanted, lacked_memory);
    json_decref(answer);
    json_decref(wanted);
    return (double)matching / (double)members;
}

double bench_score(const bench_item *item, takt_text answer) {
    if (item->match == BENCH_MATCH_NONE)
        return NAN;
    double best = 0;
    bool lacked_memory = false;
    for (size_t i = 0; i < item->expected_count && best < 1; i++) {
        if (item->match == BENCH_MATCH_JSON)
            best = fmax(best, share_of_members(answer, item->expected[i], &lacked_memory));
        else if (text_matches(answer, item->expected[i], item->match, &lacked_memory))
            best = 1;
    }
    return lacked_memory ? (double)NAN : best;
}
