/* The date that a chat supplies. Neither the clock, the time zone nor the locale has a say. */
#ifndef TAKT_TEXT_JINJA_DATE_H
#define TAKT_TEXT_JINJA_DATE_H

#include "text/jinja/text.h"

typedef struct jinja_date {
    int year; /* Zero if the chat has no date. */
    int month;
    int day;
    int hour;
    int minute;
    int second;
} jinja_date;

/* Reads "2026-03-31", which means midnight, or "2026-03-31T14:05:00". */
bool jinja_parse_date(const char *text, jinja_date *date);

/* strftime() in the C locale. */
jinja_text jinja_format_date(jinja *j, const jinja_date *date, jinja_text format);

#endif
