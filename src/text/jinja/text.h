/* A template's strings: valid UTF-8 in which each byte remembers whether it is trusted.
 *
 * A string is a window on a buffer whose bytes never change, so slicing copies nothing. A string
 * that ends where its buffer does grows in place, unseen by the others. The arena frees nothing,
 * and this is what keeps `text = text + piece` in a loop from taking quadratic memory. */
#ifndef TAKT_TEXT_JINJA_TEXT_H
#define TAKT_TEXT_JINJA_TEXT_H

#include "text/marked_text.h"

typedef struct jinja jinja;

/* Zeroed, it is the empty string. Sizes and offsets count bytes unless a name says otherwise. */
typedef struct jinja_text {
    struct jinja_buffer *buffer;
    uint32_t start;
    uint32_t size;
} jinja_text;

#define JINJA_NOT_FOUND SIZE_MAX

/* The two arguments of a "%.*s". */
#define JINJA_SHOW(text) (int)(text).size, jinja_view(text).bytes

/* For bytes from outside, before they are borrowed. `name` is for the message. */
void jinja_check_utf8(jinja *j, takt_text bytes, takt_status status, const char *name);
/* The bytes must outlive the rendering. */
jinja_text jinja_borrow(jinja *j, takt_text bytes, bool trusted);
jinja_text jinja_part(jinja_text text, size_t from, size_t to);

void jinja_append(jinja *j, jinja_text *text, jinja_text piece);
void jinja_append_ascii(jinja *j, jinja_text *text, const char *ascii, bool trusted);
void jinja_append_character(jinja *j, jinja_text *text, int32_t character, bool trusted);

takt_text jinja_view(jinja_text text);
takt_marked_text jinja_marked(jinja_text text);
bool jinja_trusted_at(jinja_text text, size_t offset);
/* Zero past the end. */
char jinja_byte_at(jinja_text text, size_t offset);

bool jinja_text_is(jinja_text text, const char *string);
/* `words` are separated by single spaces. */
bool jinja_text_among(jinja_text text, const char *words);
bool jinja_text_equal(jinja *j, jinja_text a, jinja_text b);
size_t jinja_find(jinja *j, jinja_text text, jinja_text sought, size_t from);
size_t jinja_find_last(jinja *j, jinja_text text, jinja_text sought);

/* Each returns a character and moves `*offset` over it. */
int32_t jinja_next_character(jinja *j, jinja_text text, size_t *offset);
int32_t jinja_previous_character(jinja *j, jinja_text text, size_t *offset);
size_t jinja_character_count(jinja *j, jinja_text text);
size_t jinja_character_offset(jinja *j, jinja_text text, size_t index);

typedef enum jinja_side { JINJA_LEFT = 1, JINJA_RIGHT = 2, JINJA_BOTH_SIDES = 3 } jinja_side;

/* White space as Python counts it. */
bool jinja_is_space(int32_t character);
/* Strips the given characters, or white space if `characters` is NULL. */
jinja_text jinja_strip(jinja *j, jinja_text text, jinja_side sides, const jinja_text *characters);
/* The line that starts at `*offset`, as str.splitlines() cuts it. Moves past the line's break. */
jinja_text jinja_next_line(jinja *j, jinja_text text, size_t *offset);
/* A negative `count` replaces them all. */
jinja_text jinja_replace(jinja *j, jinja_text text, jinja_text old, jinja_text replacement,
                         int64_t count);

typedef enum jinja_case {
    JINJA_LOWER,
    JINJA_UPPER,
    JINJA_CAPITALIZE,
    JINJA_TITLE_LETTERS, /* str.title(): a word is a run of letters. */
    JINJA_TITLE_WORDS,   /* The title filter: a word follows a space, a dash or a bracket. */
} jinja_case;

jinja_text jinja_change_case(jinja *j, jinja_text text, jinja_case style);

#endif
