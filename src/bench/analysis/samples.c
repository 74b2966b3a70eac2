#include "bench/analysis/samples.h"

#include <math.h>

/* Longer than a reader takes over one step's chunks, and shorter than any real model's step. */
#define ARRIVAL_MS 0.25

#define IN_CASE " span IN (SELECT id FROM spans WHERE case_id = ?)"

static bench_outcome outcome_named(const char *name) {
    for (size_t outcome = 0; outcome < BENCH_OUTCOMES; outcome++)
        if (takt_text_is(takt_text_of(name), bench_outcome_names[outcome]))
            return (bench_outcome)outcome;
    return BENCH_FAILED;
}

static size_t load_arrivals(bench_store *store, int64_t request, bench_arrival *arrivals,
                            size_t capacity) {
    sqlite3_stmt *rows =
        bench_select(store, "SELECT at_ms, tokens FROM chunks WHERE request = ? ORDER BY position",
                     "i", request);
    size_t count = 0;
    while (bench_next_row(store, rows)) {
        const bench_arrival chunk = {bench_column_number(rows, 0), bench_column_number(rows, 1)};
        if (count > 0 && chunk.at_ms - arrivals[count - 1].at_ms < ARRIVAL_MS)
            arrivals[count - 1].tokens += chunk.tokens;
        else if (count < capacity)
            arrivals[count++] = chunk;
    }
    return count;
}

static bench_request read_request(sqlite3_stmt *rows) {
    return (bench_request){
        .outcome = outcome_named((const char *)sqlite3_column_text(rows, 1)),
        .intended_ms = bench_column_number(rows, 2),
        .sent_ms = bench_column_number(rows, 3),
        .end_ms = bench_column_number(rows, 4),
        .usage.prefill_ms = bench_column_number(rows, 5),
        .usage.input_tokens = bench_column_number(rows, 6),
        .usage.cached_tokens = bench_column_number(rows, 7),
        .usage.output_tokens = bench_column_number(rows, 8),
        .usage.drafted_tokens = bench_column_number(rows, 9),
        .usage.accepted_tokens = bench_column_number(rows, 10),
        .score = bench_column_number(rows, 11),
    };
}

static bool load_requests(bench_samples *samples, bench_store *store, int64_t case_id,
                          takt_arena *arena) {
    const size_t count =
        bench_select_count(store, "SELECT count(*) FROM requests WHERE" IN_CASE, "i", case_id);
    size_t chunks_left = bench_select_count(
        store, "SELECT count(*) FROM chunks JOIN requests ON id = request WHERE" IN_CASE, "i",
        case_id);
    samples->requests = takt_arena_alloc(arena, count, sizeof(bench_request));
    bench_arrival *arrivals = takt_arena_alloc(arena, chunks_left, sizeof *arrivals);
    if (!samples->requests || !arrivals)
        return false;

    sqlite3_stmt *rows = bench_select(
        store,
        "SELECT id, outcome, intended_ms, sent_ms, end_ms, prefill_ms, input_tokens, cached_tokens,"
        " output_tokens, drafted_tokens, accepted_tokens, score FROM requests WHERE" IN_CASE
        " ORDER BY number LIMIT ?",
        "iz", case_id, count);
    while (bench_next_row(store, rows)) {
        bench_request *request = &samples->requests[samples->request_count++];
        *request = read_request(rows);
        request->arrivals = arrivals;
        request->arrival_count =
            load_arrivals(store, sqlite3_column_int64(rows, 0), arrivals, chunks_left);
        arrivals += request->arrival_count;
        chunks_left -= request->arrival_count;
    }
    return true;
}

static bool load_spans(bench_samples *samples, bench_store *store, int64_t case_id,
                       takt_arena *arena) {
    const size_t count =
        bench_select_count(store, "SELECT count(*) FROM spans WHERE case_id = ?", "i", case_id);
    samples->spans = takt_arena_alloc(arena, count, sizeof(bench_span));
    if (!samples->spans)
        return false;
    sqlite3_stmt *rows = bench_select(
        store,
        "SELECT start_ms, full_until_ms, end_ms FROM spans WHERE case_id = ? ORDER BY id LIMIT ?",
        "iz", case_id, count);
    while (bench_next_row(store, rows))
        samples->spans[samples->span_count++] =
            (bench_span){bench_column_number(rows, 0), bench_column_number(rows, 1),
                         bench_column_number(rows, 2)};
    return true;
}

static bool load_readings(bench_samples *samples, bench_store *store, int64_t case_id,
                          takt_arena *arena) {
    const size_t count =
        bench_select_count(store, "SELECT count(*) FROM readings WHERE" IN_CASE, "i", case_id);
    samples->readings = takt_arena_alloc(arena, count, sizeof(bench_timed_reading));
    if (!samples->readings)
        return false;
    sqlite3_stmt *rows =
        bench_select(store,
                     "SELECT at_ms, resident_mib, peak_mib, watts, celsius, megahertz"
                     " FROM readings WHERE" IN_CASE " ORDER BY at_ms LIMIT ?",
                     "iz", case_id, count);
    while (bench_next_row(store, rows)) {
        const bench_reading reading = {
            .resident_mib = bench_column_number(rows, 1),
            .peak_mib = bench_column_number(rows, 2),
            .watts = bench_column_number(rows, 3),
            .celsius = bench_column_number(rows, 4),
            .megahertz = bench_column_number(rows, 5),
        };
        samples->readings[samples->reading_count++] =
            (bench_timed_reading){bench_column_number(rows, 0), reading};
    }
    return true;
}

static bool load_wakeups(bench_samples *samples, bench_store *store, int64_t case_id,
                         takt_arena *arena) {
    const size_t count =
        bench_select_count(store, "SELECT count(*) FROM wakeups WHERE" IN_CASE, "i", case_id);
    if (!bench_distribution_reserve(&samples->wakeups, count, arena))
        return false;
    sqlite3_stmt *rows =
        bench_select(store, "SELECT late_ms, count FROM wakeups WHERE" IN_CASE, "i", case_id);
    while (bench_next_row(store, rows))
        bench_distribution_add(&samples->wakeups, bench_column_number(rows, 0),
                               bench_column_number(rows, 1));
    return true;
}

takt_status bench_samples_load(bench_samples *samples, bench_store *store, int64_t case_id,
                               takt_arena *arena, takt_error *error) {
    *samples = (bench_samples){0};
    if (!load_requests(samples, store, case_id, arena) ||
        !load_spans(samples, store, case_id, arena) ||
        !load_readings(samples, store, case_id, arena) ||
        !load_wakeups(samples, store, case_id, arena))
        return bench_fail_memory(error);
    return bench_store_status(store, error);
}

size_t bench_count_arrivals(const bench_samples *samples) {
    size_t count = 0;
    for (size_t i = 0; i < samples->request_count; i++)
        count += samples->requests[i].arrival_count;
    return count;
}

double bench_elapsed_ms(const bench_samples *samples) {
    double elapsed_ms = 0;
    for (size_t i = 0; i < samples->span_count; i++)
        elapsed_ms += samples->spans[i].end_ms - samples->spans[i].start_ms;
    return elapsed_ms;
}

bool bench_has_tokens(const bench_request *request) {
    if (request->outcome == BENCH_INTERRUPTED)
        return request->arrival_count > 0 && !isnan(request->arrivals[0].tokens);
    return request->outcome == BENCH_ANSWERED;
}
