#include "text/grammar/regex.h"

#include "base/utf8.h"
#include "text/ascii.h"
#include "text/grammar/regex_reader.h"

enum { STEPS_PER_BYTE = 16 };

static takt_status read_alternatives(takt_regex_reader *reader, takt_regex **out);

static takt_status new_regex(takt_builder *builder, takt_regex_kind kind, takt_regex **out) {
    TAKT_NEW_WORK(builder, *out, 1);
    (*out)->kind = kind;
    return TAKT_OK;
}

static void append(takt_regex *parent, takt_regex *child) {
    child->previous = parent->last_child;
    parent->last_child = child;
}

static takt_status add_condition(takt_conditions *conditions, takt_text_condition condition) {
    if (conditions->count == TAKT_MAX_PATTERN_CONDITIONS)
        return takt_fail_limit(conditions->builder, TAKT_MAX_PATTERN_CONDITIONS,
                               "patterns on one string");
    conditions->items[conditions->count++] = condition;
    return TAKT_OK;
}

/* ---- Repeats ---- */

/* A count stops growing where it is already too large to write out. */
static bool take_count(takt_regex_reader *reader, uint32_t *count) {
    const size_t start = reader->at;
    size_t value = 0;
    for (; takt_is_digit(takt_regex_peek(reader)); reader->at++) {
        const size_t digit = (size_t)takt_regex_peek(reader) - '0';
        value = takt_min(value * 10 + digit, TAKT_MAX_GRAMMAR_COUNT);
    }
    if (reader->at > start)
        *count = (uint32_t)value;
    return reader->at > start;
}

/* A brace that does not start a count is an ordinary character. */
static bool take_counted_repeat(takt_regex_reader *reader, takt_count_range *repeats) {
    takt_regex_reader ahead = *reader;
    if (!takt_regex_take(&ahead, "{") || !take_count(&ahead, &repeats->least))
        return false;
    repeats->most = repeats->least;
    if (takt_regex_take(&ahead, ",") && !take_count(&ahead, &repeats->most))
        repeats->most = TAKT_UNBOUNDED;
    if (!takt_regex_take(&ahead, "}"))
        return false;
    *reader = ahead;
    return true;
}

static bool take_repeat(takt_regex_reader *reader, takt_count_range *repeats) {
    if (takt_regex_take(reader, "*"))
        *repeats = (takt_count_range){0, TAKT_UNBOUNDED};
    else if (takt_regex_take(reader, "+"))
        *repeats = (takt_count_range){1, TAKT_UNBOUNDED};
    else if (takt_regex_take(reader, "?"))
        *repeats = (takt_count_range){0, 1};
    else
        return take_counted_repeat(reader, repeats);
    return true;
}

/* ---- Groups ---- */

static takt_status read_group_body(takt_regex_reader *reader, takt_regex **out) {
    if (++reader->depth > TAKT_MAX_PATTERN_DEPTH)
        return takt_fail_limit(reader->builder, TAKT_MAX_PATTERN_DEPTH, "nested groups");
    TAKT_TRY(read_alternatives(reader, out));
    reader->depth--;
    if (!takt_regex_take(reader, ")"))
        return takt_regex_broken(reader, "a ( that is never closed");
    return TAKT_OK;
}

static takt_status skip_group_name(takt_regex_reader *reader) {
    while (!takt_regex_take(reader, ">")) {
        if (takt_regex_peek(reader) < '0')
            return takt_regex_broken(reader, "a bad group name");
        reader->at++;
    }
    return TAKT_OK;
}

static takt_status read_group(takt_regex_reader *reader, takt_regex **out) {
    static const struct {
        const char *opening;
        const char *name;
    } refused[] = {
        {"?=", "a lookahead anywhere but after the first ^"},
        {"?!", "a lookahead anywhere but after the first ^"},
        {"?<=", "a lookbehind"},
        {"?<!", "a lookbehind"},
        {"?P=", "a back-reference"},
        {"?>", "an atomic group"},
    };
    for (size_t i = 0; i < TAKT_COUNT(refused); i++) {
        if (takt_regex_sees(reader, refused[i].opening))
            return takt_regex_unsupported(reader, refused[i].name);
    }
    if (takt_regex_take(reader, "?<") || takt_regex_take(reader, "?P<"))
        TAKT_TRY(skip_group_name(reader));
    else if (!takt_regex_take(reader, "?:") && takt_regex_sees(reader, "?"))
        return takt_regex_unsupported(reader, "a flag or a special group");
    return read_group_body(reader, out);
}

/* ---- Expressions ---- */

static takt_status read_atom(takt_regex_reader *reader, takt_regex **out) {
    takt_count_range repeats;
    if (take_repeat(reader, &repeats))
        return takt_regex_broken(reader, "a repeat of nothing");
    if (takt_regex_sees(reader, "{,"))
        return takt_regex_unsupported(reader, "a count with no lower bound");
    if (takt_regex_take(reader, "("))
        return read_group(reader, out);
    if (takt_regex_take(reader, "^") || takt_regex_take(reader, "\\A"))
        return new_regex(reader->builder, TAKT_REGEX_START, out);
    if (takt_regex_take(reader, "$") || takt_regex_take(reader, "\\z") ||
        takt_regex_take(reader, "\\Z"))
        return new_regex(reader->builder, TAKT_REGEX_END, out);
    TAKT_TRY(new_regex(reader->builder, TAKT_REGEX_SET, out));
    return takt_regex_read_set(reader, &(*out)->set);
}

static takt_status read_term(takt_regex_reader *reader, takt_regex **out) {
    TAKT_TRY(read_atom(reader, out));
    takt_count_range repeats;
    if (!take_repeat(reader, &repeats))
        return TAKT_OK;
    if (repeats.least > repeats.most)
        return takt_regex_broken(reader, "a count that runs backwards");
    if (takt_regex_sees(reader, "+"))
        return takt_regex_unsupported(reader, "a possessive repeat");
    /* A lazy repeat matches the same texts. */
    (void)takt_regex_take(reader, "?");

    takt_regex *atom = *out;
    TAKT_TRY(new_regex(reader->builder, TAKT_REGEX_REPEAT, out));
    (*out)->repeats = repeats;
    append(*out, atom);
    return TAKT_OK;
}

static bool at_end_of_sequence(const takt_regex_reader *reader) {
    const int byte = takt_regex_peek(reader);
    return byte < 0 || byte == '|' || byte == ')';
}

static takt_status read_alternatives(takt_regex_reader *reader, takt_regex **out) {
    TAKT_TRY(new_regex(reader->builder, TAKT_REGEX_EITHER, out));
    do {
        takt_regex *sequence;
        TAKT_TRY(new_regex(reader->builder, TAKT_REGEX_SEQUENCE, &sequence));
        while (!at_end_of_sequence(reader)) {
            takt_regex *term;
            TAKT_TRY(read_term(reader, &term));
            append(sequence, term);
        }
        append(*out, sequence);
    } while (takt_regex_take(reader, "|"));
    return TAKT_OK;
}

/* A lookahead at the very start is one more condition on the whole text. */
static takt_status read_leading_lookaheads(takt_regex_reader *reader) {
    reader->at++;
    while (takt_regex_sees(reader, "(?=") || takt_regex_sees(reader, "(?!")) {
        reader->negated = takt_regex_sees(reader, "(?!");
        reader->at += strlen("(?=");
        takt_regex *regex;
        TAKT_TRY(read_group_body(reader, &regex));
        const takt_text_condition condition = {regex, .open_end = true, .negated = reader->negated};
        TAKT_TRY(add_condition(reader->conditions, condition));
    }
    reader->negated = false;
    return TAKT_OK;
}

takt_status takt_require_pattern(takt_conditions *conditions, takt_text pattern, bool whole) {
    takt_builder *builder = conditions->builder;
    if (pattern.size > TAKT_MAX_PATTERN_BYTES)
        return takt_fail_limit(builder, TAKT_MAX_PATTERN_BYTES, "bytes in a pattern");
    if (takt_utf8_valid_bytes(pattern) != pattern.size)
        return takt_fail(builder->error, TAKT_ERR_ARGUMENT, "the pattern is not valid UTF-8");
    TAKT_TRY(takt_builder_spend(builder, pattern.size * STEPS_PER_BYTE));

    takt_regex_reader reader = {.builder = builder, .conditions = conditions, .pattern = pattern};
    const bool looks_ahead = takt_regex_sees(&reader, "^(?=") || takt_regex_sees(&reader, "^(?!");
    if (looks_ahead)
        TAKT_TRY(read_leading_lookaheads(&reader));
    takt_regex *regex;
    TAKT_TRY(read_alternatives(&reader, &regex));
    if (reader.at < pattern.size)
        return takt_regex_broken(&reader, "a ) that closes nothing");
    if (looks_ahead && regex->last_child->previous)
        return takt_regex_unsupported(&reader, "a lookahead in one of several alternatives");
    const takt_text_condition condition = {regex, !whole && !looks_ahead, .open_end = !whole};
    return add_condition(conditions, condition);
}

takt_status takt_exclude_texts(takt_conditions *conditions, const takt_text *texts, size_t count) {
    takt_builder *builder = conditions->builder;
    takt_regex *either;
    TAKT_TRY(new_regex(builder, TAKT_REGEX_EITHER, &either));
    for (size_t i = 0; i < count; i++) {
        takt_regex *sequence;
        TAKT_TRY(new_regex(builder, TAKT_REGEX_SEQUENCE, &sequence));
        for (size_t at = 0; at < texts[i].size;) {
            int32_t character;
            at += takt_utf8_read(texts[i], at, &character);
            takt_regex *letter;
            TAKT_TRY(new_regex(builder, TAKT_REGEX_SET, &letter));
            TAKT_TRY(takt_regex_set_of(conditions, (uint32_t)character, &letter->set));
            append(sequence, letter);
        }
        append(either, sequence);
    }
    return add_condition(conditions, (takt_text_condition){either, .negated = true});
}
