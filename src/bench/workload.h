/* What is asked: a built-in workload, a user's JSON Lines file, or prompts of a given length. */
#ifndef TAKT_BENCH_WORKLOAD_H
#define TAKT_BENCH_WORKLOAD_H

#include "base/memory.h"

/* How an answer is held against the expected one. */
typedef enum bench_match {
    BENCH_MATCH_NONE, /* Nothing is expected. */
    BENCH_MATCH_EXACT,
    BENCH_MATCH_STARTS,
    BENCH_MATCH_CONTAINS,
    BENCH_MATCH_JSON,
    BENCH_MATCH_LABEL /* Exact, and punctuation counts: A- is not A. */
} bench_match;

/* One request. All of it is valid UTF-8, and every text is followed by a NUL. */
typedef struct bench_item {
    size_t line;
    const takt_message *messages; /* At least one. */
    size_t message_count;
    uint32_t max_tokens;
    takt_text schema; /* A JSON Schema for the answer. Empty if there is none. */
    bool may_refuse;  /* A clear refusal is as good as an answer. */
    bench_match match;
    const takt_text *expected; /* Any one of these is right. */
    size_t expected_count;
} bench_item;

typedef struct bench_workload {
    const char *name; /* Such as "chat-en", "input-64", or a file's name without its folder. */
    uint64_t hash;    /* Of what is asked and expected, however the file spells it. */
    const bench_item *items;
    size_t count; /* At least one. */
} bench_workload;

/* The name of a built-in workload, such as "classify-zh". NULL past the last. */
const char *bench_workload_name(size_t index);

/* These put all that they make in the arena. */
takt_status bench_workload_built_in(bench_workload *workload, size_t index, takt_arena *arena,
                                    takt_error *error);
/* `text` is the valid UTF-8 of the file at `path`, with its lines ended by \n. */
takt_status bench_workload_parse(bench_workload *workload, const char *path, takt_text text,
                                 takt_arena *arena, takt_error *error);
/* Borrows items that were read from the file at `path`. */
takt_status bench_workload_of_items(bench_workload *workload, const char *path,
                                    const bench_item *items, size_t count, takt_arena *arena,
                                    takt_error *error);
/* Different prompts whose text has `tokens` tokens in common vocabularies. */
takt_status bench_workload_of_length(bench_workload *workload, size_t tokens, takt_arena *arena,
                                     takt_error *error);

/* From 0 to 1, or NAN if the item expects nothing or memory ran out. */
double bench_score(const bench_item *item, takt_text answer);

#endif
