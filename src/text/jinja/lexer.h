/* Cuts a template into tokens, one at a time, with Jinja's trim_blocks and lstrip_blocks on. */
#ifndef TAKT_TEXT_JINJA_LEXER_H
#define TAKT_TEXT_JINJA_LEXER_H

#include "text/jinja/value.h"

typedef enum jinja_token_kind {
    JINJA_TOKEN_END,
    JINJA_TOKEN_TEXT, /* Outside the tags. */
    JINJA_TOKEN_NAME,
    JINJA_TOKEN_LITERAL,
    JINJA_TOKEN_SYMBOL, /* An operator, a bracket, or a tag's delimiter without its - or +. */
} jinja_token_kind;

typedef struct jinja_token {
    jinja_token_kind kind;
    uint32_t line;
    jinja_text spelling;
    jinja_value literal;
} jinja_token;

typedef struct jinja_lexer {
    jinja *j;
    jinja_text source;
    size_t offset;
    uint32_t line;
    const char *tag_end; /* "}}" or "%}" inside a tag, and otherwise NULL. */
    size_t open_braces;
} jinja_lexer;

jinja_lexer jinja_start_lexer(jinja *j, takt_text source);
jinja_token jinja_next_token(jinja_lexer *lexer);

#endif
