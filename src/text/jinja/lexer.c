#include "text/jinja/lexer.h"

#include <utf8proc.h>

#include "text/ascii.h"
#include "text/jinja/number.h"
#include "text/jinja/state.h"

/* Jinja reads any line ending as "\n", and drops the last one. */
jinja_lexer jinja_start_lexer(jinja *j, takt_text source) {
    char *bytes = jinja_alloc(j, source.size);
    size_t size = 0;
    for (size_t i = 0; i < source.size; i++) {
        if (source.bytes[i] == '\r')
            bytes[size++] = '\n';
        else if (source.bytes[i] != '\n' || i == 0 || source.bytes[i - 1] != '\r')
            bytes[size++] = source.bytes[i];
    }
    if (size > 0 && bytes[size - 1] == '\n')
        size--;
    const jinja_text text = jinja_borrow(j, (takt_text){bytes, size}, true);
    return (jinja_lexer){.j = j, .source = text, .line = 1};
}

static jinja_text rest(const jinja_lexer *lexer) {
    return jinja_part(lexer->source, lexer->offset, lexer->source.size);
}

static char peek(const jinja_lexer *lexer, size_t ahead) {
    return jinja_byte_at(lexer->source, lexer->offset + ahead);
}

static bool is_pair_at(const jinja_lexer *lexer, size_t ahead, const char *pair) {
    return peek(lexer, ahead) == pair[0] && peek(lexer, ahead + 1) == pair[1];
}

static jinja_text take(jinja_lexer *lexer, size_t size) {
    jinja_spend(lexer->j, size);
    const jinja_text taken = jinja_part(rest(lexer), 0, size);
    for (size_t i = 0; i < size; i++)
        lexer->line += peek(lexer, i) == '\n';
    lexer->offset += size;
    return taken;
}

static jinja_token take_token(jinja_lexer *lexer, jinja_token_kind kind, size_t size) {
    jinja_token token = {.kind = kind, .line = lexer->line};
    token.spelling = take(lexer, size);
    return token;
}

static void skip_space(jinja_lexer *lexer) {
    const jinja_text text = rest(lexer);
    take(lexer, text.size - jinja_strip(lexer->j, text, JINJA_LEFT, NULL).size);
}

/* ---- Tags and the white space around them ---- */

/* The size of the delimiter `end` with any sign before it, or zero if it is not next. */
static size_t tag_end_size(const jinja_lexer *lexer, const char *end) {
    const bool has_sign = takt_is_one_of(peek(lexer, 0), end[0] == '}' ? "-" : "-+");
    return is_pair_at(lexer, has_sign, end) ? 2U + has_sign : 0;
}

static jinja_token close_tag(jinja_lexer *lexer, size_t size) {
    const char first = peek(lexer, 0);
    take(lexer, size - 2);
    const jinja_token token = take_token(lexer, JINJA_TOKEN_SYMBOL, 2);
    if (first == '-')
        skip_space(lexer);
    else if (takt_is_one_of(first, "%#") && peek(lexer, 0) == '\n')
        take(lexer, 1);
    lexer->tag_end = NULL;
    return token;
}

static jinja_token open_tag(jinja_lexer *lexer) {
    const jinja_token token = take_token(lexer, JINJA_TOKEN_SYMBOL, 2);
    lexer->tag_end = jinja_text_is(token.spelling, "{{") ? "}}" : "%}";
    take(lexer, takt_is_one_of(peek(lexer, 0), "-+"));
    return token;
}

static void skip_comment(jinja_lexer *lexer) {
    open_tag(lexer);
    while (tag_end_size(lexer, "#}") == 0) {
        if (rest(lexer).size == 0)
            jinja_fail(lexer->j, "a comment is not closed");
        take(lexer, 1);
    }
    close_tag(lexer, tag_end_size(lexer, "#}"));
}

static bool is_tag_at(const jinja_lexer *lexer, size_t ahead) {
    return peek(lexer, ahead) == '{' && takt_is_one_of(peek(lexer, ahead + 1), "{%#");
}

/* Drops the text's last line if it is only the indentation of a tag. */
static jinja_text drop_indentation(jinja *j, jinja_text text, bool starts_line) {
    size_t last_line = text.size;
    while (last_line > 0 && jinja_byte_at(text, last_line - 1) != '\n')
        last_line--;
    const bool blank = jinja_strip(j, text, JINJA_RIGHT, NULL).size <= last_line;
    return blank && (last_line > 0 || starts_line) ? jinja_part(text, 0, last_line) : text;
}

static jinja_token read_text(jinja_lexer *lexer) {
    const bool starts_line =
        lexer->offset == 0 || jinja_byte_at(lexer->source, lexer->offset - 1) == '\n';
    size_t size = 0;
    while (size < rest(lexer).size && !is_tag_at(lexer, size))
        size++;
    jinja_token token = take_token(lexer, JINJA_TOKEN_TEXT, size);
    if (peek(lexer, 2) == '-')
        token.spelling = jinja_strip(lexer->j, token.spelling, JINJA_RIGHT, NULL);
    else if (peek(lexer, 2) != '+' && takt_is_one_of(peek(lexer, 1), "%#"))
        token.spelling = drop_indentation(lexer->j, token.spelling, starts_line);
    return token;
}

static jinja_token read_outside_tag(jinja_lexer *lexer) {
    while (rest(lexer).size > 0) {
        lexer->j->line = lexer->line;
        if (is_pair_at(lexer, 0, "{#")) {
            skip_comment(lexer);
            continue;
        }
        if (is_tag_at(lexer, 0))
            return open_tag(lexer);
        const jinja_token token = read_text(lexer);
        if (token.spelling.size > 0)
            return token;
    }
    return take_token(lexer, JINJA_TOKEN_END, 0);
}

/* ---- Literals ---- */

static bool is_name_byte(char byte) {
    return takt_is_letter(byte) || takt_is_digit(byte) || byte == '_';
}

static bool is_digit_in_base(char byte, int base) {
    const int digit = takt_hex_digit(byte);
    return digit >= 0 && digit < base;
}

static int32_t read_code_point(jinja_lexer *lexer, int base, size_t fewest, size_t most) {
    int64_t code = 0;
    size_t count = 0;
    for (; count < most && is_digit_in_base(peek(lexer, count), base); count++)
        code = code * base + takt_hex_digit(peek(lexer, count));
    if (count < fewest || code > INT32_MAX || !utf8proc_codepoint_valid((int32_t)code))
        jinja_fail(lexer->j, "an escape in a string does not name a character");
    take(lexer, count);
    return (int32_t)code;
}

/* Reads what follows a backslash. As in Python, an unknown escape keeps its backslash. */
static int32_t read_escape(jinja_lexer *lexer) {
    static const char letters[] = "\\'\"abfnrtv";
    static const char meanings[] = "\\'\"\a\b\f\n\r\t\v";
    const char letter = peek(lexer, 0);
    if (letter == 'N' || (uint8_t)letter >= 0x80)
        jinja_unsupported(lexer->j, "this escape in a string");
    if (is_digit_in_base(letter, 8))
        return read_code_point(lexer, 8, 1, 3);
    if (takt_is_one_of(letter, "xuU")) {
        const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
        take(lexer, 1);
        return read_code_point(lexer, 16, digits, digits);
    }
    if (!takt_is_one_of(letter, letters))
        return '\\';
    take(lexer, 1);
    return meanings[strchr(letters, letter) - letters];
}

static jinja_text take_until_quote_or_escape(jinja_lexer *lexer, char quote) {
    size_t size = 0;
    for (; peek(lexer, size) != quote && peek(lexer, size) != '\\'; size++) {
        if (size == rest(lexer).size)
            jinja_fail(lexer->j, "a string is not closed");
    }
    return take(lexer, size);
}

static jinja_token read_string(jinja_lexer *lexer) {
    const char quote = peek(lexer, 0);
    jinja_token token = take_token(lexer, JINJA_TOKEN_LITERAL, 1);
    jinja_text text = take_until_quote_or_escape(lexer, quote);
    while (peek(lexer, 0) != quote) {
        take(lexer, 1);
        if (peek(lexer, 0) == '\n')
            take(lexer, 1);
        else
            jinja_append_character(lexer->j, &text, read_escape(lexer), true);
        jinja_append(lexer->j, &text, take_until_quote_or_escape(lexer, quote));
    }
    take(lexer, 1);
    token.literal = jinja_string(text);
    return token;
}

static jinja_token read_number(jinja_lexer *lexer) {
    const jinja_text text = rest(lexer);
    size_t size = jinja_skip_digits(text, 0);
    const bool leading_zero = size > 1 && peek(lexer, 0) == '0';
    /* In pairs.0.1 the numbers are two indices. */
    if (jinja_byte_at(lexer->source, lexer->offset - 1) != '.') {
        if (peek(lexer, size) == '.' && takt_is_digit(peek(lexer, size + 1)))
            size = jinja_skip_digits(text, size + 1);
        size = jinja_skip_exponent(text, size);
    }
    if (leading_zero || is_name_byte(peek(lexer, size)))
        jinja_unsupported(lexer->j, "a number that is not plain decimal");
    jinja_token token = take_token(lexer, JINJA_TOKEN_LITERAL, size);
    token.literal = jinja_parse_number(lexer->j, token.spelling);
    return token;
}

/* ---- Inside a tag ---- */

static jinja_token read_name(jinja_lexer *lexer) {
    size_t size = 0;
    while (is_name_byte(peek(lexer, size)))
        size++;
    return take_token(lexer, JINJA_TOKEN_NAME, size);
}

static jinja_token read_symbol(jinja_lexer *lexer) {
    static const char *const pairs[] = {"//", "**", "==", "!=", "<=", ">="};
    for (size_t i = 0; i < TAKT_COUNT(pairs); i++) {
        if (is_pair_at(lexer, 0, pairs[i]))
            return take_token(lexer, JINJA_TOKEN_SYMBOL, 2);
    }
    const char byte = peek(lexer, 0);
    if (!takt_is_one_of(byte, "+-*/%~[](){}<>=.:|,")) {
        size_t offset = 0;
        const int32_t character = jinja_next_character(lexer->j, rest(lexer), &offset);
        jinja_fail(lexer->j, "unexpected character U+%04X", (unsigned)character);
    }
    lexer->open_braces += byte == '{';
    lexer->open_braces -= byte == '}' && lexer->open_braces > 0;
    return take_token(lexer, JINJA_TOKEN_SYMBOL, 1);
}

static jinja_token read_inside_tag(jinja_lexer *lexer) {
    skip_space(lexer);
    lexer->j->line = lexer->line;
    if (rest(lexer).size == 0)
        return take_token(lexer, JINJA_TOKEN_END, 0);
    /* Within a dict, "}}" is two braces. */
    const size_t end_size = lexer->open_braces == 0 ? tag_end_size(lexer, lexer->tag_end) : 0;
    if (end_size > 0)
        return close_tag(lexer, end_size);

    const char byte = peek(lexer, 0);
    if (byte == '\'' || byte == '"')
        return read_string(lexer);
    if (takt_is_digit(byte))
        return read_number(lexer);
    return is_name_byte(byte) ? read_name(lexer) : read_symbol(lexer);
}

jinja_token jinja_next_token(jinja_lexer *lexer) {
    return lexer->tag_end ? read_inside_tag(lexer) : read_outside_tag(lexer);
}
