/* The methods of strings, lists and dicts. */
#include "text/jinja/builtin.h"
#include "text/jinja/evaluate.h"
#include "text/jinja/print.h"

static jinja_text own_text(const jinja_call *call) {
    return jinja_as_text(call->j, call->subject);
}

static jinja_text text_argument(const jinja_call *call, const char *name) {
    return jinja_as_text(call->j, jinja_argument(call, name));
}

/* A limit that is left out is negative, which means none. */
static int64_t limit_argument(const jinja_call *call, const char *name) {
    return jinja_as_integer(call->j, jinja_argument_or(call, name, jinja_integer(-1)));
}

/* ---- Searching strings. The variant is the side to search from. ---- */

static bool is_from_left(const jinja_call *call) {
    return call->builtin->variant == JINJA_LEFT;
}

static size_t search(const jinja_call *call, jinja_text text, jinja_text sought) {
    return is_from_left(call) ? jinja_find(call->j, text, sought, 0)
                              : jinja_find_last(call->j, text, sought);
}

static bool has_affix(const jinja_call *call, jinja_text affix) {
    const jinja_text text = own_text(call);
    if (affix.size > text.size)
        return false;
    const size_t start = is_from_left(call) ? 0 : text.size - affix.size;
    return jinja_text_equal(call->j, jinja_part(text, start, start + affix.size), affix);
}

static jinja_value string_has_affix(const jinja_call *call) {
    const jinja_value affixes = jinja_argument(call, "affix");
    if (affixes.kind != JINJA_TUPLE)
        return jinja_boolean(has_affix(call, jinja_as_text(call->j, affixes)));
    jinja_spend(call->j, affixes.items.count);
    for (size_t i = 0; i < affixes.items.count; i++) {
        if (has_affix(call, jinja_as_text(call->j, jinja_at(affixes.items, i))))
            return jinja_boolean(true);
    }
    return jinja_boolean(false);
}

static jinja_value string_remove_affix(const jinja_call *call) {
    const jinja_text text = own_text(call);
    const jinja_text affix = text_argument(call, "affix");
    if (!has_affix(call, affix))
        return call->subject;
    const size_t start = is_from_left(call) ? affix.size : 0;
    return jinja_string(jinja_part(text, start, start + text.size - affix.size));
}

static jinja_value string_find(const jinja_call *call) {
    const jinja_text text = own_text(call);
    const size_t found = search(call, text, text_argument(call, "sub"));
    if (found == JINJA_NOT_FOUND)
        return jinja_integer(-1);
    return jinja_integer((int64_t)jinja_character_count(call->j, jinja_part(text, 0, found)));
}

static jinja_value string_index(const jinja_call *call) {
    const jinja_value index = string_find(call);
    if (index.integer < 0)
        jinja_fail(call->j, "%s() did not find the substring", call->builtin->name);
    return index;
}

static jinja_value string_count(const jinja_call *call) {
    const jinja_text text = own_text(call);
    const jinja_text sought = text_argument(call, "sub");
    if (sought.size == 0)
        return jinja_integer((int64_t)jinja_character_count(call->j, text) + 1);
    int64_t count = 0;
    size_t found = jinja_find(call->j, text, sought, 0);
    for (; found != JINJA_NOT_FOUND; count++)
        found = jinja_find(call->j, text, sought, found + sought.size);
    return jinja_integer(count);
}

/* ---- Cutting and joining strings ---- */

/* Cuts off the piece on the call's side of the bytes [from, to), and drops those. */
static jinja_text cut(const jinja_call *call, jinja_text *text, size_t from, size_t to) {
    const jinja_text before = jinja_part(*text, 0, from);
    const jinja_text after = jinja_part(*text, to, text->size);
    *text = is_from_left(call) ? after : before;
    return is_from_left(call) ? before : after;
}

static jinja_text cut_word(const jinja_call *call, jinja_text *text) {
    const bool forwards = is_from_left(call);
    const size_t limit = forwards ? text->size : 0;
    size_t edge = forwards ? 0 : text->size;
    for (size_t next = edge; edge != limit; edge = next) {
        const int32_t character = forwards ? jinja_next_character(call->j, *text, &next)
                                           : jinja_previous_character(call->j, *text, &next);
        if (jinja_is_space(character))
            break;
    }
    return cut(call, text, edge, edge);
}

static jinja_items split_at_spaces(const jinja_call *call, int64_t most_cuts) {
    const jinja_side side = (jinja_side)call->builtin->variant;
    jinja_items pieces = {0};
    jinja_text rest = jinja_strip(call->j, own_text(call), side, NULL);
    while (rest.size > 0 && pieces.count != most_cuts) {
        jinja_push(call->j, &pieces, jinja_string(cut_word(call, &rest)));
        rest = jinja_strip(call->j, rest, side, NULL);
    }
    if (rest.size > 0)
        jinja_push(call->j, &pieces, jinja_string(rest));
    return pieces;
}

static jinja_items split_at(const jinja_call *call, jinja_text separator, int64_t most_cuts) {
    if (separator.size == 0)
        jinja_fail(call->j, "the separator of %s() is empty", call->builtin->name);
    jinja_items pieces = {0};
    jinja_text rest = own_text(call);
    while (pieces.count != most_cuts) {
        const size_t found = search(call, rest, separator);
        if (found == JINJA_NOT_FOUND)
            break;
        jinja_push(call->j, &pieces, jinja_string(cut(call, &rest, found, found + separator.size)));
    }
    jinja_push(call->j, &pieces, jinja_string(rest));
    return pieces;
}

static jinja_value string_split(const jinja_call *call) {
    const int64_t most_cuts = limit_argument(call, "maxsplit");
    const jinja_items pieces = jinja_argument(call, "sep").kind == JINJA_NONE
                                   ? split_at_spaces(call, most_cuts)
                                   : split_at(call, text_argument(call, "sep"), most_cuts);
    return jinja_collection(JINJA_LIST, is_from_left(call) ? pieces : jinja_reversed(pieces));
}

static jinja_value string_splitlines(const jinja_call *call) {
    const jinja_text text = own_text(call);
    const bool keeps_ends = jinja_flag(call, "keepends");
    jinja_value lines = jinja_empty(JINJA_LIST);
    for (size_t offset = 0; offset < text.size;) {
        const size_t start = offset;
        jinja_text line = jinja_next_line(call->j, text, &offset);
        if (keeps_ends)
            line = jinja_part(text, start, offset);
        jinja_push(call->j, &lines.items, jinja_string(line));
    }
    return lines;
}

static jinja_value string_join(const jinja_call *call) {
    const jinja_items items = jinja_iterate(call->j, jinja_argument(call, "iterable"));
    for (size_t i = 0; i < items.count; i++) {
        if (jinja_at(items, i).kind != JINJA_STRING)
            jinja_fail_kind(call->j, jinja_at(items, i), "a string");
    }
    return jinja_string(jinja_join(call->j, items, own_text(call)));
}

static jinja_value string_replace(const jinja_call *call) {
    const jinja_text text = own_text(call);
    const jinja_text old = text_argument(call, "old");
    const jinja_text replacement = text_argument(call, "new");
    const int64_t count = limit_argument(call, "count");
    return jinja_string(jinja_replace(call->j, text, old, replacement, count));
}

static jinja_value string_format(const jinja_call *call) {
    const jinja_items positional = jinja_positional_arguments(call);
    jinja_value named = jinja_empty(JINJA_DICT);
    jinja_add_named_arguments(call, &named);
    return jinja_string(jinja_format_braces(call->j, own_text(call), positional, named));
}

static const jinja_builtin string_methods[] = {
    {"capitalize", jinja_run_change_case, "", 0, JINJA_CAPITALIZE},
    {"count", string_count, "sub", 1},
    {"endswith", string_has_affix, "affix", 1, JINJA_RIGHT},
    {"find", string_find, "sub", 1, JINJA_LEFT},
    {"format", string_format, "*"},
    {"index", string_index, "sub", 1, JINJA_LEFT},
    {"join", string_join, "iterable", 1},
    {"lower", jinja_run_change_case, "", 0, JINJA_LOWER},
    {"lstrip", jinja_run_strip, "chars", 0, JINJA_LEFT},
    {"removeprefix", string_remove_affix, "affix", 1, JINJA_LEFT},
    {"removesuffix", string_remove_affix, "affix", 1, JINJA_RIGHT},
    {"replace", string_replace, "old new count", 2},
    {"rfind", string_find, "sub", 1, JINJA_RIGHT},
    {"rindex", string_index, "sub", 1, JINJA_RIGHT},
    {"rsplit", string_split, "sep maxsplit", 0, JINJA_RIGHT},
    {"rstrip", jinja_run_strip, "chars", 0, JINJA_RIGHT},
    {"split", string_split, "sep maxsplit", 0, JINJA_LEFT},
    {"splitlines", string_splitlines, "keepends"},
    {"startswith", string_has_affix, "affix", 1, JINJA_LEFT},
    {"strip", jinja_run_strip, "chars", 0, JINJA_BOTH_SIDES},
    {"title", jinja_run_change_case, "", 0, JINJA_TITLE_LETTERS},
    {"upper", jinja_run_change_case, "", 0, JINJA_UPPER},
    {0},
};

/* ---- Lists and dicts ---- */

static jinja_value array_count(const jinja_call *call) {
    const jinja_value sought = jinja_argument(call, "value");
    int64_t count = 0;
    for (size_t i = 0; i < call->subject.items.count; i++)
        count += jinja_equal(call->j, jinja_at(call->subject.items, i), sought);
    return jinja_integer(count);
}

static jinja_value array_index(const jinja_call *call) {
    const size_t index =
        jinja_index_of(call->j, call->subject.items, jinja_argument(call, "value"));
    if (index == JINJA_NOT_FOUND)
        jinja_fail(call->j, "index() did not find the item");
    return jinja_integer((int64_t)index);
}

static const jinja_builtin array_methods[] = {
    {"count", array_count, "value", 1},
    {"index", array_index, "value", 1},
    {0},
};

static jinja_value dict_get(const jinja_call *call) {
    const jinja_value key = jinja_argument(call, "key");
    jinja_check_key(call->j, key);
    const jinja_value *member = jinja_member(call->j, call->subject, key);
    return member ? *member : jinja_argument(call, "default");
}

static jinja_value dict_items(const jinja_call *call) {
    return jinja_collection(JINJA_VIEW, jinja_pairs(call->j, call->subject));
}

static jinja_value dict_keys(const jinja_call *call) {
    return jinja_collection(JINJA_VIEW, jinja_keys(call->subject));
}

static jinja_value dict_values(const jinja_call *call) {
    return jinja_collection(JINJA_VIEW, jinja_values(call->subject));
}

static const jinja_builtin dict_methods[] = {
    {"get", dict_get, "key default", 1},
    {"items", dict_items, ""},
    {"keys", dict_keys, ""},
    {"values", dict_values, ""},
    {0},
};

static const jinja_builtin loop_methods[] = {
    {"cycle", jinja_loop_cycle, "*", 1},
    {0},
};

const jinja_builtin *jinja_find_method(jinja *j, jinja_value subject, jinja_text name) {
    static const jinja_builtin *const tables[JINJA_METHOD + 1] = {
        [JINJA_STRING] = string_methods, [JINJA_LIST] = array_methods,
        [JINJA_TUPLE] = array_methods,   [JINJA_DICT] = dict_methods,
        [JINJA_LOOP] = loop_methods,
    };
    const jinja_builtin *table = tables[subject.kind];
    const jinja_builtin *method = table ? jinja_find_builtin(j, table, name) : NULL;
    if (!method)
        jinja_fail(j, "the method '%.*s' of %s is not supported", JINJA_SHOW(name),
                   jinja_kind_text(subject));
    return method;
}
