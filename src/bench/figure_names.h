/* Every figure has a name, such as "ttft.p99", which is its path in a case's "figures". */
#ifndef TAKT_BENCH_FIGURE_NAMES_H
#define TAKT_BENCH_FIGURE_NAMES_H

#include <jansson.h>

#include "base/common.h"

typedef enum bench_unit {
    BENCH_NUMBER,
    BENCH_MS,
    BENCH_SHARE, /* 1 is 100%. */
    BENCH_MIB,
    BENCH_MIB_PER_HOUR,
    BENCH_TOKENS_PER_SECOND,
    BENCH_PER_SECOND,
    BENCH_WATTS,
    BENCH_CELSIUS,
    BENCH_MEGAHERTZ
} bench_unit;

/* Such as "ms" or "MiB/h". "" for a number, and "share" for a share. */
const char *bench_unit_name(bench_unit unit);

bool bench_is_figure(const char *name);
/* BENCH_NUMBER if no figure has this name. */
bench_unit bench_figure_unit(const char *name);

/* NAN if the figure is not available, and INFINITY if it falls on a failed request. */
double bench_figure_value(const json_t *figures, const char *name);
/* Whether it is a percentile of too few samples. */
bool bench_figure_is_thin(const json_t *figures, const char *name);

/* Those two special values are null and "failed" in JSON. */
json_t *bench_json_figure(double value);
double bench_figure_of_json(const json_t *figure);

typedef struct bench_label {
    char text[48];
} bench_label;

/* With about three digits and no unit, or as "n/a" or "failed". A share is a percentage. */
bench_label bench_format_number(double value, bench_unit unit);
/* The same with its unit, such as "12.5 ms" or "7.02 s". */
bench_label bench_format_figure(double value, bench_unit unit);

#endif
