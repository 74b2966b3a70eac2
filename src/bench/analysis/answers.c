#include "bench/analysis/answers.h"

/* The requests that ran to their end: `this` in case ?1, and `first` in case ?2. */
#define ENDED_IN_CASE                                                                              \
    "SELECT requests.* FROM requests JOIN spans ON spans.id = span"                                \
    " WHERE outcome != 'interrupted' AND case_id ="
#define THIS  " (" ENDED_IN_CASE " ?1) AS this"
#define FIRST " (" ENDED_IN_CASE " ?2) AS first"
#define PAIRS THIS " JOIN" FIRST " USING (number)"

#define SAME_TEXT                                                                                  \
    " (this.outcome = first.outcome AND this.outcome != 'failed' AND this.answer = first.answer)"

#define THIS_LOGPROBS  " SELECT position, token, logprob FROM logprobs WHERE request = this.id"
#define FIRST_LOGPROBS " SELECT position, token, logprob FROM logprobs WHERE request = first.id"

/* NULL where either side gave neither a hash nor logprobs. */
#define SAME_BITS                                                                                  \
    " CASE WHEN this.logits_hash NOTNULL AND first.logits_hash NOTNULL"                            \
    "  THEN this.logits_hash = first.logits_hash"                                                  \
    " WHEN EXISTS (" THIS_LOGPROBS ") AND EXISTS (" FIRST_LOGPROBS ")"                             \
    "  THEN" SAME_TEXT " AND NOT EXISTS (" THIS_LOGPROBS " EXCEPT" FIRST_LOGPROBS ")"              \
    " END"

/* After two answers part, their logprobs are of different things. */
#define LOGPROB_PAIRS                                                                              \
    " logprobs AS a JOIN logprobs AS b USING (position)"                                           \
    " WHERE a.request = this.id AND b.request = first.id"
#define LARGEST_DIFFERENCE                                                                         \
    " (SELECT max(abs(a.logprob - b.logprob)) FROM" LOGPROB_PAIRS " AND position <"                \
    "  (SELECT coalesce(min(position), 1e18) FROM" LOGPROB_PAIRS " AND a.token != b.token))"

#define EXAMPLES(why, expected, rows)                                                              \
    "SELECT '" why "' AS why, this.line, substr(this.prompt, 1, 300) AS prompt,"                   \
    " substr(this.answer, 1, 300) AS answer, substr(" expected ", 1, 300) AS expected,"            \
    " this.end_ms - this.intended_ms AS total, this.error FROM" rows

json_t *bench_errors_json(bench_store *store, int64_t case_id) {
    static const char query[] =
        "SELECT coalesce(error, '') AS message, count(*) AS count FROM" THIS
        " WHERE outcome = 'failed' GROUP BY 1 ORDER BY 2 DESC, min(number) LIMIT 5";
    return bench_select_objects(store, query, "i", case_id);
}

json_t *bench_examples_json(bench_store *store, int64_t case_id, int64_t first_case) {
    static const char differing[] = EXAMPLES(
        "differs", "first.answer", PAIRS " WHERE NOT" SAME_TEXT " ORDER BY number LIMIT 3");
    static const char *const others[] = {
        EXAMPLES("failed", "expected", THIS " WHERE outcome = 'failed' ORDER BY number LIMIT 3"),
        EXAMPLES("wrong", "expected",
                 THIS " WHERE outcome = 'answered' AND score < 1 ORDER BY number LIMIT 3"),
        EXAMPLES("slowest", "expected",
                 THIS " WHERE outcome = 'answered' ORDER BY total DESC LIMIT 1"),
    };
    json_t *examples = bench_select_objects(store, differing, "ii", case_id, first_case);
    for (size_t i = 0; i < TAKT_COUNT(others); i++) {
        json_t *more = bench_select_objects(store, others[i], "i", case_id);
        json_array_extend(examples, more);
        json_decref(more);
    }
    return examples;
}

json_t *bench_agreement_json(bench_store *store, int64_t case_id, int64_t first_case) {
    static const char query[] = "SELECT avg(" SAME_TEXT ") AS text, avg(" SAME_BITS ") AS bits,"
                                " max(" LARGEST_DIFFERENCE ") AS logprob FROM" PAIRS;
    json_t *rows = bench_select_objects(store, query, "ii", case_id, first_case);
    json_t *agreement = json_incref(json_array_get(rows, 0));
    json_decref(rows);
    return agreement;
}
