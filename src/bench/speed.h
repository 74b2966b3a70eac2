/* How fast a model runs here, beside what the machine could do at most. Everything goes through
 * the public interface, so the times include scheduling and picking each token. */
#ifndef TAKT_BENCH_SPEED_H
#define TAKT_BENCH_SPEED_H

#include "bench/analysis/statistics.h"

enum { BENCH_MAX_ROUNDS = 99, BENCH_MAX_ROWS = 16 };

/* One figure, over the rounds. */
typedef struct bench_rounds {
    size_t count;
    double values[BENCH_MAX_ROUNDS];
} bench_rounds;

/* A prefill or a decoding step. A share is of the rate that was measured just before. */
typedef struct bench_speed {
    size_t prompt_tokens; /* Of each stream. */
    size_t rows;          /* 0 for a prefill. */
    bench_rounds milliseconds;
    bench_rounds read_share;
    bench_rounds multiply_share;
    bench_rounds read_rate;
    bench_rounds multiply_rate;
} bench_speed;

typedef struct bench_speed_run {
    takt_model *model;
    size_t decode_tokens;
    bool (*is_stopped)(void); /* Asked ten times a second. */
    takt_rates rates;         /* Of the sample at hand. */
    uint32_t prompts_made;
} bench_speed_run;

/* Runs `decode->rows` streams from fresh prompts of `decode->prompt_tokens`, and adds a sample to
 * `decode`. With one stream, `prefill` may be given for a sample too. */
takt_status bench_sample_speed(bench_speed_run *run, bench_speed *prefill, bench_speed *decode,
                               takt_error *error);

/* The context that bench_sample_speed() needs. */
size_t bench_context_tokens(const bench_speed *decode, size_t decode_tokens);

#endif
