/* The figures of a batch of verdicts, kept in constant memory. */
#ifndef TAKT_CLI_RECORDS_SUMMARY_H
#define TAKT_CLI_RECORDS_SUMMARY_H

#include "cli/records/sink.h"
#include "cli/records/truth.h"

/* Each is 2% wider than the last, which takes them from 0.1 microseconds to over an hour. */
enum { CLI_LATENCY_BUCKETS = 1280 };

typedef struct cli_tally {
    uint64_t rows;
    uint64_t checked_rows;
    uint64_t right_rows;

    double total_ms;
    double most_ms;
    uint64_t latencies[CLI_LATENCY_BUCKETS];
} cli_tally;

typedef struct cli_summary {
    cli_tally all;
    cli_tally rungs[TAKT_RUNG_COUNT];
    uint64_t unsure_rows;
    uint64_t late_rows;
    uint64_t unknown_labels;
    uint64_t checked_values;
    uint64_t right_values;

    /* The caller's to fill in. */
    bool has_fields;
    uint64_t bad_rows;
    double seconds;
    takt_task_stats stats;
} cli_summary;

void cli_summary_add(cli_summary *summary, const takt_verdict *verdict, cli_marks marks);

/* On stderr. */
void cli_summary_print(const cli_summary *summary);
takt_status cli_summary_write_json(const cli_summary *summary, cli_sink *sink, takt_error *error);

#endif
