#include "base/cpu_list.h"

#include <ctype.h>
#include <stdlib.h>

static bool parse_cpu(const char **text, size_t *cpu) {
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    *cpu = strtoul(*text, &end, 10);
    *text = end;
    return *cpu < TAKT_MAX_CPUS;
}

static bool parse_ranges(takt_cpu_list *list, const char *text) {
    do {
        size_t first = 0;
        if (!parse_cpu(&text, &first))
            return false;
        size_t last = first;
        if (*text == '-') {
            text++;
            if (!parse_cpu(&text, &last) || last < first)
                return false;
        }
        for (size_t cpu = first; cpu <= last; cpu++)
            list->has[cpu] = true;
    } while (*text++ == ',');
    return text[-1] == '\0';
}

takt_status takt_cpu_list_parse(takt_cpu_list *list, const char *text, takt_error *error) {
    *list = (takt_cpu_list){{false}};
    if (!parse_ranges(list, text))
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "'%s' is not a list of CPUs such as 2-3 or 0,2, each below %d", text,
                         TAKT_MAX_CPUS);
    return TAKT_OK;
}
