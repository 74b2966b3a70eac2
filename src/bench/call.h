/* One request, from when it is due until it is stored. */
#ifndef TAKT_BENCH_CALL_H
#define TAKT_BENCH_CALL_H

#include "bench/workload.h"

/* How every request of a run is asked. */
typedef struct bench_manner {
    uint32_t max_tokens; /* 0 leaves it to each item. */
    float temperature;
    bool ignore_eos;
    bool is_raw; /* With no chat template. */
    bool no_think;
    bool wants_bits;  /* Logprobs or a hash of the logits, and so the prompt exactly as given. */
    bool is_unscored; /* The answers are not of the kind that the workload expects. */
    uint64_t timeout_ns;
} bench_manner;

/* As a draft depth: whatever the target does when it is not told. */
#define BENCH_OWN_DRAFT (TAKT_DRAFT_AUTO - 1)

typedef enum bench_outcome {
    BENCH_OPEN,
    BENCH_ANSWERED,
    BENCH_REFUSED, /* As its item allows. */
    BENCH_FAILED,
    BENCH_INTERRUPTED,
    BENCH_OUTCOMES
} bench_outcome;

extern const char *const bench_outcome_names[BENCH_OUTCOMES];

typedef struct bench_chunk {
    uint64_t at_ns;
    double tokens;
} bench_chunk;

typedef struct bench_logprob {
    int64_t token;
    double logprob;
} bench_logprob;

/* Items of one size, in memory that grows. */
typedef struct bench_list {
    void *items;
    size_t count;
    size_t capacity;
} bench_list;

/* False if the system refuses the memory, or the list would pass `most` items. */
bool bench_list_append(bench_list *list, const void *items, size_t count, size_t item_size,
                       size_t most);

/* Of a list of bytes. */
takt_text bench_list_text(const bench_list *bytes);

/* What the target says that a request took. A figure that it did not report is NAN. */
typedef struct bench_usage {
    double prefill_ms;
    double input_tokens;
    double cached_tokens;
    double output_tokens;
    double drafted_tokens;
    double accepted_tokens;
} bench_usage;

typedef struct bench_call {
    struct bench_call *next;
    void *handle; /* The target's own, while the call is open. */

    const bench_manner *manner;
    const bench_item *item;
    size_t number;
    uint32_t draft_depth;
    bool may_use_caches;

    bench_outcome outcome;
    takt_error error; /* TAKT_ERR_ARGUMENT if the target found fault with the request itself. */
    uint64_t intended_ns;
    uint64_t sent_ns; /* 0 if it never was. */
    uint64_t end_ns;
    bench_list chunks;
    bench_list logprobs;
    bench_list answer; /* Bytes. Reasoning is part of it only with `wants_bits`. */
    bench_usage usage;
    char logits_hash[17];
} bench_call;

/* NULL if the system refuses the memory. */
bench_call *bench_call_create(const bench_manner *manner, const bench_item *item, size_t number);
void bench_call_free(bench_call *call);

uint32_t bench_call_max_tokens(const bench_call *call);
takt_text bench_call_answer(const bench_call *call);
/* The item's messages as one plain text. Free its items either way. */
bool bench_call_raw_prompt(const bench_call *call, bench_list *prompt);

/* These fail the call if its reply grows past all reason. */
void bench_call_add_chunk(bench_call *call, uint64_t at_ns, double tokens);
void bench_call_add_text(bench_call *call, takt_text text);
void bench_call_add_logprob(bench_call *call, int64_t token, double logprob);

/* Only a call's first ending counts. */
void bench_call_end(bench_call *call, bench_outcome outcome);
void bench_call_fail(bench_call *call, takt_status status, const char *format, ...)
    TAKT_PRINTF(3, 4);

#endif
