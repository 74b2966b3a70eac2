#include "text/jinja/date.h"

#include <stdio.h>

#include "text/ascii.h"
#include "text/jinja/state.h"

enum { FIELD_BYTES = 40 };

static const char *const month_names[] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};
static const char *const weekday_names[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                            "Thursday", "Friday", "Saturday"};

static int days_in_month(int year, int month) {
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const bool leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (month == 2 && leap_year);
}

static int day_of_year(const jinja_date *date) {
    int day = date->day;
    for (int month = 1; month < date->month; month++)
        day += days_in_month(date->year, month);
    return day;
}

/* Sunday is zero. The first day of the year 1 was a Monday. */
static int day_of_week(const jinja_date *date) {
    const int years = date->year - 1;
    const int leap_days = years / 4 - years / 100 + years / 400;
    return (365 * years + leap_days + day_of_year(date)) % 7;
}

bool jinja_parse_date(const char *text, jinja_date *date) {
    static const char pattern[] = "0000-00-00T00:00:00";
    const size_t size = strlen(text);
    if (size != strlen(pattern) && size != strcspn(pattern, "T"))
        return false;

    int fields[6] = {0};
    int *field = fields;
    for (size_t i = 0; i < size; i++) {
        if (pattern[i] == '0' && takt_is_digit(text[i]))
            *field = 10 * *field + (text[i] - '0');
        else if (pattern[i] == text[i])
            field++;
        else
            return false;
    }
    *date = (jinja_date){fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]};
    return date->year >= 1000 && date->month >= 1 && date->month <= 12 && date->day >= 1 &&
           date->day <= days_in_month(date->year, date->month) && date->hour < 24 &&
           date->minute < 60 && date->second < 60;
}

static bool format_number(char *field, const jinja_date *date, char letter, bool padded) {
    const struct {
        char letter;
        int width;
        int number;
    } numbers[] = {
        {'Y', 4, date->year},   {'y', 2, date->year % 100},
        {'m', 2, date->month},  {'d', 2, date->day},
        {'H', 2, date->hour},   {'I', 2, (date->hour + 11) % 12 + 1},
        {'M', 2, date->minute}, {'j', 3, day_of_year(date)},
        {'S', 2, date->second}, {'w', 1, day_of_week(date)},
    };
    for (size_t i = 0; i < TAKT_COUNT(numbers); i++) {
        if (numbers[i].letter == letter) {
            snprintf(field, FIELD_BYTES, "%0*d", padded ? numbers[i].width : 1, numbers[i].number);
            return true;
        }
    }
    return false;
}

static bool format_field(char *field, const jinja_date *date, char letter, bool padded) {
    const int name_bytes = letter == 'a' || letter == 'b' ? 3 : FIELD_BYTES - 1;
    switch (letter) {
    case 'a':
    case 'A':
        snprintf(field, FIELD_BYTES, "%.*s", name_bytes, weekday_names[day_of_week(date)]);
        return true;
    case 'b':
    case 'B':
        snprintf(field, FIELD_BYTES, "%.*s", name_bytes, month_names[date->month - 1]);
        return true;
    case 'e':
        snprintf(field, FIELD_BYTES, "%*d", padded ? 2 : 1, date->day);
        return true;
    case 'p':
        snprintf(field, FIELD_BYTES, "%s", date->hour < 12 ? "AM" : "PM");
        return true;
    case 'F':
        snprintf(field, FIELD_BYTES, "%d-%02d-%02d", date->year, date->month, date->day);
        return true;
    case 'T':
        snprintf(field, FIELD_BYTES, "%02d:%02d:%02d", date->hour, date->minute, date->second);
        return true;
    case 'z':
    case 'Z':
        /* As in Python, a time with no zone prints none. */
        return padded;
    case '%':
        field[0] = '%';
        return true;
    default:
        return format_number(field, date, letter, padded);
    }
}

jinja_text jinja_format_date(jinja *j, const jinja_date *date, jinja_text format) {
    jinja_text result = {0};
    for (size_t offset = 0; offset < format.size;) {
        const size_t start = offset;
        if (jinja_next_character(j, format, &offset) != '%') {
            jinja_append(j, &result, jinja_part(format, start, offset));
            continue;
        }
        const bool padded = jinja_byte_at(format, offset) != '-';
        offset += !padded;
        const char letter = jinja_byte_at(format, offset++);
        char field[FIELD_BYTES] = "";
        if (!format_field(field, date, letter, padded))
            jinja_fail(j, "the date format '%.*s' is not supported", JINJA_SHOW(format));
        jinja_append_ascii(j, &result, field, jinja_trusted_at(format, start));
    }
    return result;
}
