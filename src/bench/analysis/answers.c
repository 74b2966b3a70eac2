#include "bench/analysis/answers.h"

#define REQUESTS_OF(case_id)                                                                       \
    "(SELECT requests.* FROM requests JOIN spans ON spans.id = span"                               \
    " WHERE case_id = " case_id " AND outcome != 'interrupted')"

/* Each request of case ?1 as `this`, beside that of the same number in case ?2 as `first`. */
#define PAIRS " " REQUESTS_OF("?1") " AS this JOIN " REQUESTS_OF("?2") " AS first USING (number)"

#define SAME_TEXT                                                                                  \
    " (this.outcome = first.outcome AND this.outcome != 'failed' AND this.answer = first.answer)"

#define LOGPROBS_OF(side)                                                                          \
    " SELECT position, token, logprob FROM logprobs WHERE request = " side ".id"

/* NULL where either side gave neither a hash nor logprobs. */
#define SAME_BITS                                                                                  \
    " CASE WHEN this.logits_hash NOTNULL AND first.logits_hash NOTNULL"                            \
    "  THEN this.logits_hash = first.logits_hash"                                                  \
    " WHEN EXISTS (" LOGPROBS_OF("this") ") AND EXISTS (" LOGPROBS_OF(                             \
        "first") ")"                                                                               \
                 "  THEN" SAME_TEXT                                                                \
                 " AND NOT EXISTS (" LOGPROBS_OF("this") " EXCEPT" LOGPROBS_OF("first") ")"        \
                                                                                        " END"

/* After two answers part, their logprobs are of different things. */
#define LOGPROB_PAIRS                                                                              \
    " logprobs AS a JOIN logprobs AS b USING (position)"                                           \
    " WHERE a.request = this.id AND b.request = first.id"
#define LARGEST_DIFFERENCE                                                                         \
    " (SELECT max(abs(a.logprob - b.logprob)) FROM" LOGPROB_PAIRS " AND position <"                \
    "  (SELECT coalesce(min(position), 1e18) FROM" LOGPROB_PAIRS " AND a.token != b.token))"

#define EXAMPLE(why, expected)                                                                     \
    "SELECT '" why "' AS why, this.line, substr(this.prompt, 1, 300) AS prompt,"                   \
    " substr(this.answer, 1, 300) AS answer, substr(" expected ", 1, 300) AS expected,"            \
    " this.end_ms - this.intended_ms AS total, this.error FROM"
#define EXAMPLES_WHERE(why) EXAMPLE(why, "expected") " " REQUESTS_OF("?1") " AS this WHERE"

json_t *bench_errors_json(bench_store *store, int64_t case_id) {
    return bench_select_objects(
        store,
        "SELECT coalesce(error, '') AS message, count(*) AS count FROM " REQUESTS_OF(
            "?") " WHERE outcome = 'failed' GROUP BY 1 ORDER BY 2 DESC, min(number) LIMIT 5",
        "i", case_id);
}

json_t *bench_examples_json(bench_store *store, int64_t case_id, int64_t first_case) {
    static const char *const queries[] = {
        EXAMPLES_WHERE("failed") " outcome = 'failed' ORDER BY number LIMIT 3",
        EXAMPLES_WHERE("wrong") " outcome = 'answered' AND score < 1 ORDER BY number LIMIT 3",
        EXAMPLES_WHERE("slowest") " outcome = 'answered' ORDER BY total DESC LIMIT 1",
    };
    json_t *examples = bench_select_objects(store,
                                            EXAMPLE("differs", "first.answer") PAIRS
                                            " WHERE NOT" SAME_TEXT " ORDER BY number LIMIT 3",
                                            "ii", case_id, first_case);
    for (size_t i = 0; i < TAKT_COUNT(queries); i++) {
        json_t *more = bench_select_objects(store, queries[i], "i", case_id);
        json_array_extend(examples, more);
        json_decref(more);
    }
    return examples;
}

json_t *bench_agreement_json(bench_store *store, int64_t case_id, int64_t first_case) {
    json_t *rows =
        bench_select_objects(store,
                             "SELECT avg(" SAME_TEXT ") AS text, avg(" SAME_BITS
                             ") AS bits, max(" LARGEST_DIFFERENCE ") AS logprob FROM" PAIRS,
                             "ii", case_id, first_case);
    json_t *agreement = json_incref(json_array_get(rows, 0));
    json_decref(rows);
    return agreement;
}
