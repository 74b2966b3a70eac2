#include "bench/analysis/limit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define MIB_IN_MB (1e6 / 0x1p20)

/* A time or a size always needs its unit: 500 could be meant in either of two. */
static const struct {
    bench_unit unit;
    const char *spelling;
    double size;
} spellings[] = {
    {BENCH_NUMBER, "", 1},
    {BENCH_NUMBER, "x", 1},
    {BENCH_MS, "ms", 1},
    {BENCH_MS, "us", 1e-3},
    {BENCH_MS, "s", 1e3},
    {BENCH_MS, "m", 6e4},
    {BENCH_MS, "min", 6e4},
    {BENCH_MS, "h", 3.6e6},
    {BENCH_MS, "d", 8.64e7},
    {BENCH_SHARE, "%", 0.01},
    {BENCH_MIB, "MiB", 1},
    {BENCH_MIB, "KiB", 0x1p-10},
    {BENCH_MIB, "GiB", 0x1p10},
    {BENCH_MIB, "MB", MIB_IN_MB},
    {BENCH_MIB, "GB", 1000 * MIB_IN_MB},
    {BENCH_MIB_PER_HOUR, "MiB/h", 1},
    {BENCH_MIB_PER_HOUR, "KiB/h", 0x1p-10},
    {BENCH_MIB_PER_HOUR, "MB/h", MIB_IN_MB},
    {BENCH_MIB_PER_HOUR, "MiB/d", 1.0 / 24},
    {BENCH_TOKENS_PER_SECOND, "", 1},
    {BENCH_TOKENS_PER_SECOND, "/s", 1},
    {BENCH_TOKENS_PER_SECOND, "tokens/s", 1},
    {BENCH_PER_SECOND, "", 1},
    {BENCH_PER_SECOND, "/s", 1},
    {BENCH_PER_SECOND, "/min", 1.0 / 60},
    {BENCH_WATTS, "", 1},
    {BENCH_WATTS, "W", 1},
    {BENCH_CELSIUS, "", 1},
    {BENCH_CELSIUS, "C", 1},
    {BENCH_CELSIUS, "°C", 1},
    {BENCH_MEGAHERTZ, "MHz", 1},
    {BENCH_MEGAHERTZ, "GHz", 1e3},
};

static takt_text trimmed(takt_text text) {
    while (text.size > 0 && text.bytes[0] == ' ')
        text = (takt_text){text.bytes + 1, text.size - 1};
    while (text.size > 0 && text.bytes[text.size - 1] == ' ')
        text.size--;
    return text;
}

static bool copy_trimmed(char *copy, size_t capacity, takt_text text) {
    text = trimmed(text);
    snprintf(copy, capacity, "%.*s", (int)takt_min(text.size, capacity), text.bytes);
    return text.size < capacity;
}

bool bench_parse_quantity(takt_text text, bench_unit unit, double *value) {
    char copy[48];
    if (!copy_trimmed(copy, sizeof copy, text))
        return false;
    char *spelling = NULL;
    const double number = strtod(copy, &spelling);
    if (spelling == copy || spelling != copy + strspn(copy, "-0123456789."))
        return false;
    spelling += strspn(spelling, " ");
    *value = 0;
    if (number == 0 && *spelling == '\0')
        return true;
    for (size_t i = 0; i < TAKT_COUNT(spellings); i++) {
        if (spellings[i].unit == unit && strcasecmp(spelling, spellings[i].spelling) == 0) {
            /* Dividing by a hundred keeps 70% equal to seven answers in ten. */
            *value = unit == BENCH_SHARE ? number / 100 : number * spellings[i].size;
            return true;
        }
    }
    return false;
}

takt_status bench_limit_parse(bench_limit *limit, const char *text, takt_error *error) {
    const size_t name_size = strcspn(text, "<>");
    const char *sign = text + name_size;
    if (*sign == '\0')
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "'%s' is not a limit such as 'ttft.p99<500ms'; a shell needs the quotes",
                         text);
    *limit = (bench_limit){.is_ceiling = *sign == '<', .allows_equal = sign[1] == '='};
    if (!copy_trimmed(limit->figure, sizeof limit->figure, (takt_text){text, name_size}) ||
        !bench_is_figure(limit->figure))
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "'%s' names no figure; some are ttft.p99, token.p50, gap.max, "
                         "throughput.aggregate, requests.failed and memory.max",
                         text);
    limit->unit = bench_figure_unit(limit->figure);
    if (bench_parse_quantity(takt_text_of(sign + 1 + limit->allows_equal), limit->unit,
                             &limit->bound))
        return TAKT_OK;

    char units[64] = "";
    for (size_t i = 0; i < TAKT_COUNT(spellings); i++)
        if (spellings[i].unit == limit->unit)
            takt_append_name(units, sizeof units,
                             *spellings[i].spelling ? spellings[i].spelling : "none");
    return takt_fail(error, TAKT_ERR_ARGUMENT, "'%s' needs a number with one of these units: %s",
                     text, units);
}

bool bench_limit_is_met(const bench_limit *limit, double value) {
    if (!isfinite(value))
        return false;
    if (value == limit->bound)
        return limit->allows_equal;
    return limit->is_ceiling == (value < limit->bound);
}
