/* Reads the parts of a pattern that stand for one character: literals, escapes and classes. */
#ifndef TAKT_TEXT_GRAMMAR_REGEX_READER_H
#define TAKT_TEXT_GRAMMAR_REGEX_READER_H

#include "text/grammar/regex.h"

typedef struct takt_regex_reader {
    takt_builder *builder;
    takt_conditions *conditions;
    takt_text pattern; /* Valid UTF-8. */
    size_t at;
    size_t depth;
    bool negated; /* Inside a negative lookahead. */
} takt_regex_reader;

#define takt_regex_broken(reader, what)                                                            \
    takt_fail((reader)->builder->error, TAKT_ERR_ARGUMENT, "the pattern has %s, at byte %zu",      \
              what, (reader)->at)

#define takt_regex_unsupported(reader, what)                                                       \
    takt_fail((reader)->builder->error, TAKT_ERR_UNSUPPORTED,                                      \
              "%s is not supported, at byte %zu of the pattern", what, (reader)->at)

/* The next byte, or -1 at the end. */
static inline int takt_regex_peek(const takt_regex_reader *reader) {
    return reader->at < reader->pattern.size ? (uint8_t)reader->pattern.bytes[reader->at] : -1;
}

bool takt_regex_sees(const takt_regex_reader *reader, const char *text);

/* Passes over `text` if it comes next. */
bool takt_regex_take(takt_regex_reader *reader, const char *text);

/* The reader is not at the end. */
takt_status takt_regex_read_set(takt_regex_reader *reader, takt_char_set **out);

takt_status takt_regex_set_of(takt_conditions *conditions, uint32_t character, takt_char_set **out);

#endif
