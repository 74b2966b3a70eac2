/* A list of CPUs as users write one, such as "0,2-3". */
#ifndef TAKT_BASE_CPU_LIST_H
#define TAKT_BASE_CPU_LIST_H

#include "base/error.h"

enum { TAKT_MAX_CPUS = 1024 };

typedef struct takt_cpu_list {
    bool has[TAKT_MAX_CPUS];
} takt_cpu_list;

takt_status takt_cpu_list_parse(takt_cpu_list *list, const char *text, takt_error *error);

#define takt_fail_cpu(error, cpu)                                                                  \
    takt_fail(error, TAKT_ERR_ARGUMENT, "CPU %zu does not exist, or this process may not use it",  \
              cpu)

#endif
