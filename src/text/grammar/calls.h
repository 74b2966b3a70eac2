/* Compiles the source of TAKT_FORMAT_CALLS, which docs/structured-output.md describes. */
#ifndef TAKT_TEXT_GRAMMAR_CALLS_H
#define TAKT_TEXT_GRAMMAR_CALLS_H

#include "text/grammar/schema.h"

/* The source is the document of `schemas`. Sets the grammar's root. */
takt_status takt_calls_compile(takt_schemas *schemas, takt_grammar *grammar);

#endif
