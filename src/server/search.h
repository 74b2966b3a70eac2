/* Finding markers in text, and cutting it at them. A cut that fails leaves the text as it was. */
#ifndef TAKT_SERVER_SEARCH_H
#define TAKT_SERVER_SEARCH_H

#include "base/common.h"

bool server_cut_start(takt_text *text, takt_text start);
bool server_cut_end(takt_text *text, takt_text end);
/* Cuts through the first `marker`, which is not empty, and gives what came before it. */
bool server_cut_through(takt_text *text, const char *marker, takt_text *before);

/* The most bytes at the end of the text that are the start of the marker. */
size_t server_begun_size(takt_text text, const char *marker);

/* Without spaces and newlines. */
takt_text server_trim_start(takt_text text);
takt_text server_trim_end(takt_text text);

/* Of a tool's name, which therefore needs no escaping. */
bool server_is_name_byte(char byte);

#endif
