#include "text/grammar/string_formats.h"

/* There is no year 0000 in most date libraries, and no leap second. */
#define YEAR          "(\\d{3}[1-9]|\\d\\d[1-9]0|\\d[1-9]00|[1-9]000)"
#define MULTIPLE_OF_4 "(0[48]|[2468][048]|[13579][26])"
#define LEAP_YEAR     "(\\d\\d" MULTIPLE_OF_4 "|" MULTIPLE_OF_4 "00)"
#define MONTH_AND_DAY                                                                              \
    "((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
#define DATE            "(" YEAR "-" MONTH_AND_DAY "|" LEAP_YEAR "-02-29)"
#define HOUR_AND_MINUTE "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME            HOUR_AND_MINUTE ":[0-5]\\d(\\.\\d{1,9})?(Z|[+-]" HOUR_AND_MINUTE ")"

#define N        "\\d{1,5}"
#define DAYS     "(" N "Y(" N "M(" N "D)?)?|" N "M(" N "D)?|" N "D)"
#define HOURS    "T(" N "H(" N "M(" N "S)?)?|" N "M(" N "S)?|" N "S)"
#define DURATION "P(" DAYS "(" HOURS ")?|" HOURS "|" N "W)"

#define LABEL    "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
#define HOSTNAME LABEL "(\\." LABEL ")*"
#define WORDS    "[A-Za-z0-9]+(-[A-Za-z0-9]+)*"
#define MAILBOX  "[\\w%+'-]+(\\.[\\w%+'-]+)*"
#define EMAIL    MAILBOX "@(" WORDS "\\.)+[A-Za-z]{2,}"

#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define IPV4  OCTET "(\\." OCTET "){3}"

/* With `::`, at most seven groups are written. */
#define HEX                       "[0-9A-Fa-f]"
#define GROUP                     HEX "{1,4}"
#define GROUPS(more)              GROUP "(:" GROUP "){" more "}"
#define AROUND_GAP(before, after) GROUPS(before) "::(" GROUPS("0," after) ")?"
/* clang-format off */
#define IPV6                                                                                       \
    GROUPS("7")                                                                                    \
    "|::(" GROUPS("0,6") ")?"                                                                      \
    "|" AROUND_GAP("0", "5")                                                                       \
    "|" AROUND_GAP("1", "4")                                                                       \
    "|" AROUND_GAP("2", "3")                                                                       \
    "|" AROUND_GAP("3", "2")                                                                       \
    "|" AROUND_GAP("4", "1")                                                                       \
    "|" AROUND_GAP("5", "0")                                                                       \
    "|" GROUPS("6") "::"
/* clang-format on */

#define URI_CHARACTER(others) "([\\w.~!$&'()*+,;=:@" others "-]|%" HEX HEX ")"
#define AUTHORITY             "//" WORDS "(\\." WORDS ")*(:[1-9]\\d{0,3}|:[1-5]\\d{4})?"
#define PATH                  "(" AUTHORITY "(/" URI_CHARACTER("/") "*)?|" URI_CHARACTER("") URI_CHARACTER("/") "*)"
#define URI                                                                                        \
    "[A-Za-z][A-Za-z0-9+.-]*:" PATH "(\\?" URI_CHARACTER("/?") "*)?(#" URI_CHARACTER("/?") "*)?"

#define UUID(version, variant)                                                                     \
    HEX "{8}-" HEX "{4}-" version HEX "{3}-" variant HEX "{3}-" HEX "{12}"
#define RFC_VARIANT "[89ABab]"

static const takt_string_format formats[] = {
    {"date-time", DATE "T" TIME},
    {"date", DATE},
    {"time", TIME},
    {"duration", DURATION},
    {"email", EMAIL, 254},
    {"hostname", HOSTNAME, 253},
    {"ipv4", IPV4},
    {"ipv6", IPV6},
    {"uri", URI},
    {"uuid", UUID(HEX, HEX)},

    /* Pydantic's. */
    {"uuid1", UUID("1", RFC_VARIANT)},
    {"uuid3", UUID("3", RFC_VARIANT)},
    {"uuid4", UUID("4", RFC_VARIANT)},
    {"uuid5", UUID("5", RFC_VARIANT)},
    {"uuid7", UUID("7", RFC_VARIANT)},
    {"ipvanyaddress", IPV4 "|" IPV6},
    {"path"},
    {"file-path"},
    {"directory-path"},

    /* OpenAPI's. */
    {"byte", "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?"},
    {"binary"},
    {"password"},
    {"int8"},
    {"int16"},
    {"int32"},
    {"int64"},
    {"uint8"},
    {"uint16"},
    {"uint32"},
    {"uint64"},
    {"float"},
    {"double"},
    {"decimal"},
};

const takt_string_format *takt_string_format_named(takt_text name) {
    for (size_t i = 0; i < TAKT_COUNT(formats); i++) {
        if (takt_text_is(name, formats[i].name))
            return &formats[i];
    }
    return NULL;
}
