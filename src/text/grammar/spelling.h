/* Writes JSON in the layout that grammars hold answers to: Python's, with ensure_ascii=False. */
#ifndef TAKT_TEXT_GRAMMAR_SPELLING_H
#define TAKT_TEXT_GRAMMAR_SPELLING_H

#include "base/json.h"
#include "text/grammar/builder.h"

/* The text is in the builder's scratch. */
takt_status takt_spell_value(takt_builder *builder, json_t *value, takt_text *out);

/* A key with its quotes, colon and space. */
takt_status takt_spell_key(takt_builder *builder, takt_text name, takt_text *out);

#endif
