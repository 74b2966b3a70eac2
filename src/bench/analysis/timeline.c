#include "bench/analysis/timeline.h"

#include <math.h>

#include "bench/figure_names.h"

enum { MOST_POINTS = 240, SHORTEST_POINT_MS = 500 };

#define LOADED_SPANS                                                                               \
    " (SELECT spans.id FROM spans JOIN cases ON cases.id = case_id"                                \
    "  WHERE run = ?1 AND role IN ('measured', 'warm-up'))"
#define READINGS(figure)                                                                           \
    "SELECT cast(at_ms / ?2 AS INTEGER), " figure " FROM readings WHERE span IN" LOADED_SPANS      \
    " GROUP BY 1"

/* Each query gives a point's index and its value. */
static const struct {
    const char *name;
    const char *sql;
} readings[] = {
    {"memory", READINGS("max(resident_mib)")},
    {"power", READINGS("avg(watts)")},
    {"temperature", READINGS("avg(celsius)")},
    {"clock", READINGS("avg(megahertz)")},
};
static const char tokens_sql[] =
    "SELECT cast(at_ms / ?2 AS INTEGER), sum(tokens) FROM chunks JOIN requests ON id = request"
    " WHERE outcome != 'failed' AND span IN" LOADED_SPANS " GROUP BY 1";
static const char failures_sql[] =
    "SELECT cast(end_ms / ?2 AS INTEGER), count(*) FROM requests"
    " WHERE outcome = 'failed' AND span IN" LOADED_SPANS " GROUP BY 1";

typedef struct timeline {
    bench_store *store;
    int64_t run;
    double point_ms;
    size_t count;
} timeline;

typedef struct series {
    double values[MOST_POINTS];
} series;

static series select_series(const timeline *line, const char *sql, double otherwise) {
    series result;
    for (size_t i = 0; i < MOST_POINTS; i++)
        result.values[i] = otherwise;
    sqlite3_stmt *rows = bench_select(line->store, sql, "if", line->run, line->point_ms);
    while (bench_next_row(line->store, rows)) {
        const size_t point = (size_t)sqlite3_column_int64(rows, 0);
        if (point < line->count)
            result.values[point] = bench_column_number(rows, 1);
    }
    return result;
}

static series select_loaded_ms(const timeline *line) {
    series loaded = {{0}};
    sqlite3_stmt *rows = bench_select(
        line->store, "SELECT start_ms, end_ms FROM spans WHERE id IN" LOADED_SPANS, "i", line->run);
    while (bench_next_row(line->store, rows)) {
        for (size_t i = 0; i < line->count; i++) {
            const double from = fmax(bench_column_number(rows, 0), (double)i * line->point_ms);
            const double to = fmin(bench_column_number(rows, 1), (double)(i + 1) * line->point_ms);
            loaded.values[i] += fmax(to - from, 0);
        }
    }
    return loaded;
}

/* A sliver of load at a point's edge would give a wild rate, so it gives none. */
static series select_throughput(const timeline *line) {
    const series loaded_ms = select_loaded_ms(line);
    series rates = select_series(line, tokens_sql, 0);
    for (size_t i = 0; i < line->count; i++) {
        const bool is_loaded = loaded_ms.values[i] >= line->point_ms / 4;
        rates.values[i] = is_loaded ? 1000 * rates.values[i] / loaded_ms.values[i] : (double)NAN;
    }
    return rates;
}

static void put_series(json_t *object, const char *name, const timeline *line, series points) {
    json_t *array = json_array();
    for (size_t i = 0; i < line->count; i++)
        json_array_append_new(array, bench_json_figure(points.values[i]));
    json_object_set_new(object, name, array);
}

json_t *bench_timeline_json(bench_store *store, int64_t run) {
    const double end_ms =
        fmax(bench_select_number(store, "SELECT max(end_ms) FROM spans WHERE id IN" LOADED_SPANS,
                                 "i", run),
             0);
    const double point_ms = fmax(ceil(end_ms / (double)MOST_POINTS), SHORTEST_POINT_MS);
    const timeline line = {store, run, point_ms,
                           (size_t)fmin(ceil(end_ms / point_ms), MOST_POINTS)};

    series seconds = {{0}};
    for (size_t i = 0; i < line.count; i++)
        seconds.values[i] = ((double)i + 0.5) * point_ms / 1000;
    json_t *object = json_object();
    put_series(object, "seconds", &line, seconds);
    put_series(object, "throughput", &line, select_throughput(&line));
    put_series(object, "failures", &line, select_series(&line, failures_sql, 0));
    for (size_t i = 0; i < TAKT_COUNT(readings); i++)
        put_series(object, readings[i].name, &line, select_series(&line, readings[i].sql, NAN));
    return object;
}
