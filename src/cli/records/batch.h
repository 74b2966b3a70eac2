/* Takes a table's rows through some work and out again in their order, with several in flight so
 * that a model can compute them together. */
#ifndef TAKT_CLI_RECORDS_BATCH_H
#define TAKT_CLI_RECORDS_BATCH_H

#include "cli/records/writer.h"

extern const cli_option cli_one_text_option;
extern const cli_option cli_rows_output_option;
extern const cli_option cli_rows_json_option;
extern const cli_option cli_rows_streams_option;

#define CLI_BATCH_OPTIONS                                                                          \
    &cli_one_text_option, &cli_rows_output_option, &cli_rows_json_option, CLI_TABLE_OPTIONS,       \
        &cli_rows_streams_option

/* Quick rows wait behind slow ones, so there is room for more rows than streams. */
enum { CLI_MOST_FLIGHTS = 64 };

/* A row on its way through. */
typedef struct cli_flight {
    cli_row *row;
    void *handle; /* The work's own. */
    bool is_slow; /* It takes up a stream. */
    uint64_t start_ns;
    takt_error refusal; /* Why there is no handle. */
} cli_flight;

typedef struct cli_work {
    const char *label; /* For the progress bar. */
    void *user;
    /* A row's own fault goes in the flight's `refusal`. A failure ends the whole batch. */
    takt_status (*start)(void *user, cli_flight *flight, takt_error *error);
    /* Waits for the row's result, and writes it. */
    takt_status (*finish)(void *user, cli_flight *flight, takt_error *error);
    void (*free_handle)(void *handle);
} cli_work;

typedef struct cli_batch {
    const cli_arguments *arguments;
    cli_table *table;
    cli_writer writer;
    uint32_t streams;
    size_t width; /* The most slow rows in flight. The work may move it, from 1 to `streams`. */
    uint64_t rows;
    uint64_t empty_rows; /* Of those, the ones with no text. */

    cli_flight flights[CLI_MOST_FLIGHTS]; /* A ring. */
    size_t first;
    size_t count;
    size_t slow_count;
    size_t held_bytes;
} cli_batch;

/* Counts from the oldest. */
static inline cli_flight *cli_batch_flight(cli_batch *batch, size_t index) {
    return &batch->flights[(batch->first + index) % CLI_MOST_FLIGHTS];
}

/* Opens the input, which is the second operand, stdin or --text, and the output. The batch starts
 * zeroed. Close it either way. */
takt_status cli_batch_open(cli_batch *batch, const cli_arguments *arguments, cli_labels labels,
                           bool is_always_json, takt_error *error);

/* Refuses an option's file if it is one that the command reads. */
takt_status cli_batch_check_output(const cli_batch *batch, const cli_option *option,
                                   takt_error *error);

/* What running it can make resident. */
size_t cli_batch_bytes(const cli_batch *batch);

takt_status cli_batch_run(cli_batch *batch, const cli_work *work, takt_error *error);

/* Publishes the output if `status` is TAKT_OK. Even then it fails if any row was bad. */
takt_status cli_batch_close(cli_batch *batch, takt_status status, takt_error *error);

#endif
