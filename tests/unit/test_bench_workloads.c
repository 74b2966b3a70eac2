#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../faults.h"
#include "../random.h"
#include "../unit_test.h"
#include "base/limits.h"
#include "bench/workload.h"

/* Spells JSON without escaping its quotes. */
#define JSON(...) #__VA_ARGS__

static takt_budget budget = {.limit_bytes = 64 * TAKT_MIB};
static takt_arena arena = {.budget = &budget};

static int release_arena(void **state) {
    (void)state;
    takt_arena_release(&arena);
    return atomic_load(&budget.used_bytes) == 0 ? 0 : -1;
}

static bench_workload parse(const char *text) {
    bench_workload workload;
    takt_error error;
    if (bench_workload_parse(&workload, "plant/lines.jsonl", takt_text_of(text), &arena, &error))
        fail_msg("%s", error.message);
    return workload;
}

static void assert_refused(const char *text, takt_status status, const char *message) {
    bench_workload workload;
    takt_error error = {0};
    bench_workload_parse(&workload, "lines.jsonl", takt_text_of(text), &arena, &error);
    if (error.status != status || !strstr(error.message, message))
        fail_msg("%.80s gave '%s', not '%s'", text, error.message, message);
}

/* ---- Parsing ---- */

static void a_prompt_has_defaults(void **state) {
    (void)state;
    const bench_workload workload = parse("\xEF\xBB\xBF\n \t\r\n{\"prompt\": \"a\\u0000b\"}\r\n\n");
    assert_string_equal(workload.name, "lines.jsonl");
    assert_int_equal(workload.count, 1);
    const bench_item *item = &workload.items[0];
    assert_int_equal(item->line, 3);
    assert_int_equal(item->max_tokens, 128);
    assert_int_equal(item->schema.size, 0);
    assert_false(item->may_refuse);
    assert_int_equal(item->message_count, 1);
    assert_string_equal(item->messages[0].role, "user");
    assert_int_equal(item->messages[0].content.size, 3);
    assert_memory_equal(item->messages[0].content.bytes, "a\0b", 4);
    assert_true(isnan(bench_score(item, takt_text_of("anything"))));
}

static void every_member_is_read(void **state) {
    (void)state;
    const bench_workload workload =
        parse("{\"system\": \"Be brief.\", \"prompt\": \"ab\", \"repeat\": 3, \"max_tokens\": 7,"
              "\"schema\": {\"type\": \"number\", \"minimum\": 0.1}, \"may_refuse\": true,"
              "\"expected\": [\"x\", 0.1, true], \"match\": \"starts\", \"id\": 4}");
    const bench_item *item = &workload.items[0];
    assert_string_equal(item->messages[0].role, "system");
    assert_string_equal(item->messages[0].content.bytes, "Be brief.");
    assert_string_equal(item->messages[1].content.bytes, "ababab");
    assert_int_equal(item->max_tokens, 7);
    assert_string_equal(item->schema.bytes, "{\"type\":\"number\",\"minimum\":0.1}");
    assert_true(item->may_refuse);
    assert_int_equal(item->match, BENCH_MATCH_STARTS);
    assert_int_equal(item->expected_count, 3);
    assert_string_equal(item->expected[1].bytes, "0.1");
    assert_string_equal(item->expected[2].bytes, "true");
}

static void the_hash_follows_meaning_and_not_spelling(void **state) {
    (void)state;
    const uint64_t hash = parse(JSON({"prompt" : "aa"})).hash;
    assert_true(parse(JSON({"prompt" : "a", "repeat" : 2, "comment" : "x"})).hash == hash);
    assert_true(parse(JSON({"messages" : [ {"role" : "user", "content" : "aa"} ]})).hash == hash);
    assert_true(parse(JSON({"prompt" : "ab"})).hash != hash);
    assert_true(parse(JSON({"prompt" : "aa", "max_tokens" : 5})).hash != hash);
    assert_true(parse(JSON({"prompt" : "aa", "expected" : "b"})).hash != hash);
    assert_true(parse(JSON({"prompt" : "aa", "schema" : {}})).hash != hash);
}

static void a_bad_line_is_explained(void **state) {
    (void)state;
    static const struct {
        const char *text;
        const char *message;
    } cases[] = {
        {"", "lines.jsonl is empty"},
        {" \n\n", "lines.jsonl is empty"},
        {"{\"prompt\": \"a\"}\n\n{\"prompt\" 1}",
         "lines.jsonl, line 3: not valid JSON at column 11"},
        {"{\n  \"prompt\": \"a\"\n}", "one whole object on each line"},
        {"[\n{\"prompt\": \"a\"}\n]", "this is a JSON array"},
        {JSON("a"), "a line must be an object"},
        {JSON({}), "needs \"prompt\" or \"messages\""},
        {JSON({"promt" : "a"}), "unknown member \"promt\"; a line may have prompt, system"},
        {JSON({"prompt" : "a", "prompt" : "b"}), "given twice"},
        {JSON({"prompt" : 1}), "\"prompt\" must be a string"},
        {JSON({"system" : "a", "messages" : []}), "cannot go with"},
        {JSON({"messages" : []}), "at least one message"},
        {JSON({"messages" : ["a"]}), "must be an object"},
        {JSON({"messages" : [ {"role" : "user"} ]}), "\"content\" must be a string"},
        {JSON({"messages" : [ {"role" : "", "content" : "a"} ]}), "\"role\" must be a name"},
        {JSON({"messages" : [ {"name" : "a"} ]}), "a message may have role, content"},
        {JSON({"prompt" : "a", "max_tokens" : 0}), "from 1 to 65536"},
        {JSON({"prompt" : "a", "max_tokens" : 65537}), "from 1 to 65536"},
        {JSON({"prompt" : "a", "repeat" : 1.5}), "\"repeat\" must be a whole number"},
        {JSON({"prompt" : "a", "may_refuse" : 1}), "true or false"},
        {JSON({"prompt" : "a", "schema" : "b"}), "\"schema\" must be an object"},
        {JSON({"prompt" : "a", "match" : "exact"}), "needs \"expected\""},
        {JSON({"prompt" : "a", "expected" : []}), "empty list"},
        {JSON({"prompt" : "a", "expected" : null}), "\"expected\" must be"},
        {JSON({"prompt" : "a", "expected" : {}}), "an object with members"},
        {JSON({"prompt" : "a", "expected" : [ "b", {"c" : 1} ]}), "only as json"},
        {JSON({"prompt" : "a", "expected" : "b", "match" : "json"}), "must be an object"},
        {JSON({"prompt" : "a", "expected" : "b", "match" : 1}), "exact, starts, contains or json"},
    };
    for (size_t i = 0; i < TAKT_COUNT(cases); i++)
        assert_refused(cases[i].text, TAKT_ERR_FORMAT, cases[i].message);
}

static const char *repeated(const char *text, size_t times) {
    const size_t size = strlen(text);
    char *result = takt_arena_alloc(&arena, size * times + 1, 1);
    for (size_t i = 0; i < times; i++)
        memcpy(result + i * size, text, size + 1);
    return result;
}

static void limits_hold(void **state) {
    (void)state;
    const bench_workload longest = parse(JSON({"prompt" : "ab", "repeat" : 2097152}));
    assert_int_equal(longest.items[0].messages[0].content.size, TAKT_MAX_WORKLOAD_LINE_BYTES);
    assert_refused(JSON({"prompt" : "ab", "repeat" : 2097153}), TAKT_ERR_LIMIT, "\"repeat\" makes");
    assert_refused(repeated("xx", TAKT_MAX_WORKLOAD_LINE_BYTES / 2 + 1), TAKT_ERR_LIMIT,
                   "line 1: the line has 4194306 bytes");
    assert_refused(repeated("{}\n", TAKT_MAX_WORKLOAD_LINES + 1), TAKT_ERR_LIMIT, "100001 lines");
    assert_refused(repeated("{\"prompt\": \"abcd\", \"repeat\": 1000000}\n", 20), TAKT_ERR_BUDGET,
                   "more memory than the budget");
}

static void mutated_lines_are_read_or_refused(void **state) {
    (void)state;
    static const char original[] =
        "{\"messages\":[{\"role\":\"user\",\"content\":\"a\\u0000\"}],\"repeat\":12,"
        "\"schema\":{},\"expected\":[{\"a\":[-1.5,\"b\"]}]}\n"
        "{\"prompt\":\"\",\"max_tokens\":9,\"expected\":\"-.5 x\",\"match\":\"contains\"}";
    static const char replacements[] = "{}[]\",:\\\n -.019ae\xFF";
    random_state chance = {6};
    size_t accepted = 0;
    for (int round = 0; round < 5000; round++) {
        char bytes[sizeof original];
        memcpy(bytes, original, sizeof bytes);
        for (size_t left = 1 + random_below(&chance, 2); left > 0; left--) {
            const char replacement = replacements[random_below(&chance, sizeof replacements)];
            bytes[random_below(&chance, sizeof bytes)] = replacement;
        }
        const takt_text text = {bytes, sizeof bytes - 1};
        bench_workload workload;
        const takt_status status = bench_workload_parse(&workload, "a", text, &arena, NULL);
        assert_true(status == TAKT_OK || status == TAKT_ERR_FORMAT);
        accepted += status == TAKT_OK;
        for (size_t i = 0; i < workload.count; i++) {
            const double score = bench_score(&workload.items[i], text);
            assert_true(score >= 0 && score <= 1);
        }
        takt_arena_release(&arena);
    }
    assert_in_range(accepted, 100, 2500);
}

/* ---- Built-in and generated workloads ---- */

static void built_in_workloads_accept_their_own_answers(void **state) {
    (void)state;
    bench_workload workload;
    size_t index = 0;
    for (; bench_workload_name(index); index++) {
        assert_int_equal(bench_workload_built_in(&workload, index, &arena, NULL), TAKT_OK);
        assert_string_equal(workload.name, bench_workload_name(index));
        assert_true(workload.count >= 10);
        for (size_t i = 0; i < workload.count; i++) {
            const bench_item *item = &workload.items[i];
            if (item->match == BENCH_MATCH_NONE)
                continue;
            assert_true(bench_score(item, item->expected[0]) == 1);
            assert_true(bench_score(item, takt_text_of("")) == 0);
        }
    }
    assert_int_equal(index, 14);
    assert_int_equal(bench_workload_built_in(&workload, index, &arena, NULL), TAKT_ERR_ARGUMENT);
}

/* Each word and each full stop is a token. */
static size_t count_tokens(takt_text text) {
    size_t count = 1;
    for (size_t i = 0; i < text.size; i++)
        count += text.bytes[i] == ' ' || text.bytes[i] == '.';
    return count;
}

static void prompts_have_the_length_asked_for(void **state) {
    (void)state;
    bench_workload workload;
    for (size_t tokens = 1; tokens <= 64; tokens++) {
        assert_int_equal(bench_workload_of_length(&workload, tokens, &arena, NULL), TAKT_OK);
        assert_int_equal(workload.count, 16);
        for (size_t i = 0; i < workload.count; i++) {
            const takt_text prompt = workload.items[i].messages[0].content;
            assert_int_equal(count_tokens(prompt), tokens);
            assert_int_equal(strlen(prompt.bytes), prompt.size);
            for (size_t other = 0; other < i; other++)
                assert_memory_not_equal(prompt.bytes,
                                        workload.items[other].messages[0].content.bytes, 3);
        }
    }
    assert_string_equal(workload.name, "input-64");
}

static void the_longest_prompt_stays_small(void **state) {
    (void)state;
    const size_t most = TAKT_MAX_WORKLOAD_INPUT_TOKENS;
    bench_workload workload;
    assert_int_equal(bench_workload_of_length(&workload, most, &arena, NULL), TAKT_OK);
    assert_int_equal(count_tokens(workload.items[0].messages[0].content), most);
    assert_true(arena.held_bytes < 8 * TAKT_MIB);
    assert_int_equal(bench_workload_of_length(&workload, most + 1, &arena, NULL),
                     TAKT_ERR_ARGUMENT);
    assert_int_equal(bench_workload_of_length(&workload, 0, &arena, NULL), TAKT_ERR_ARGUMENT);
}

/* ---- Scoring ---- */

static void assert_score(bench_match match, const char *expected, const char *answer,
                         double wanted) {
    const takt_text text = takt_text_of(expected);
    const bench_item item = {.match = match, .expected = &text, .expected_count = 1};
    const double score = bench_score(&item, takt_text_of(answer));
    if (score != wanted)
        fail_msg("'%s' against '%s' scored %g, not %g", answer, expected, score, wanted);
}

static void exact_ignores_only_dressing(void **state) {
    (void)state;
    assert_score(BENCH_MATCH_EXACT, "leak", " **\"Leak\"**.\n", 1);
    assert_score(BENCH_MATCH_EXACT, "oil leak", "- `ＯＩＬ\n leak`", 1);
    assert_score(BENCH_MATCH_EXACT, "Straße", "STRASSE", 1);
    assert_score(BENCH_MATCH_EXACT, "é", "e\xCC\x81", 1);
    assert_score(BENCH_MATCH_EXACT, "过热", "「过热」。\xE8\xBF", 1);
    assert_score(BENCH_MATCH_EXACT, "leak", "a leak", 0);
    assert_score(BENCH_MATCH_EXACT, "C", "C#", 0);
    assert_score(BENCH_MATCH_EXACT, "?", "?", 1);
    assert_score(BENCH_MATCH_EXACT, "?", "!", 0);
    assert_score(BENCH_MATCH_CONTAINS, "", "leak", 0);
}

static void a_number_keeps_its_sign_and_fraction(void **state) {
    (void)state;
    static const char *const others[] = {"-5",  "−5",    ".5", "-.5", "0.5",
                                         "5.1", "5,000", "15", "50"};
    for (bench_match match = BENCH_MATCH_EXACT; match <= BENCH_MATCH_CONTAINS; match++) {
        for (size_t i = 0; i < TAKT_COUNT(others); i++) {
            assert_score(match, "5", others[i], 0);
            assert_score(match, others[i], "5", 0);
        }
        assert_score(match, "5", "...5.", 1);
        assert_score(match, "-5", "(−５)", 1);
    }
    assert_score(BENCH_MATCH_CONTAINS, "101", "pump P-101, I think", 1);
}

static void words_match_whole(void **state) {
    (void)state;
    assert_score(BENCH_MATCH_STARTS, "no", "**No**, it is not", 1);
    assert_score(BENCH_MATCH_STARTS, "no", "Nothing", 0);
    assert_score(BENCH_MATCH_STARTS, "no", "I say no", 0);
    assert_score(BENCH_MATCH_CONTAINS, "heat", "wheat, then heat", 1);
    assert_score(BENCH_MATCH_CONTAINS, "heat", "wheat heater", 0);
    assert_score(BENCH_MATCH_CONTAINS, "ток", "поток", 0);
    assert_score(BENCH_MATCH_CONTAINS, "过热", "电机过热了", 1);
    assert_score(BENCH_MATCH_CONTAINS, "3", "评3分", 1);
}

static void json_scores_by_member(void **state) {
    (void)state;
    const char *expected = JSON({"tool" : "stop", "at" : [ 2, {"fast" : true} ]});
    assert_score(BENCH_MATCH_JSON, expected,
                 "So {x}: ```{\"at\": [2.0, {\"fast\": true}], \"tool\": \"Stop\", \"b\": 1}```",
                 1);
    assert_score(BENCH_MATCH_JSON, expected, JSON({"tool" : "stop", "at" : [2]}), 0.5);
    assert_score(BENCH_MATCH_JSON, expected, JSON({"tool" : "read"} {"tool" : "stop"}), 0);
    assert_score(BENCH_MATCH_JSON, expected, "{\"next\": {\"tool\": \"stop\"}", 0);
    assert_score(BENCH_MATCH_JSON, expected, "stop", 0);
}

static void any_expected_answer_is_right(void **state) {
    (void)state;
    const bench_workload workload = parse(JSON({"prompt" : "a", "expected" : [ "two", 2 ]}));
    assert_true(bench_score(workload.items, takt_text_of("2")) == 1);
    assert_true(bench_score(workload.items, takt_text_of("Two")) == 1);
    assert_true(bench_score(workload.items, (takt_text){0}) == 0);
}

static void a_lack_of_memory_is_no_score(void **state) {
    (void)state;
    const takt_text text = takt_text_of(JSON({"tool" : "stop"}));
    for (bench_match match = BENCH_MATCH_EXACT; match <= BENCH_MATCH_LABEL; match++) {
        const bench_item item = {.match = match, .expected = &text, .expected_count = 1};
        for (size_t call = 1;; call++) {
            fail_call(call, false);
            const double score = bench_score(&item, text);
            if (stop_failing() == NO_FAULT)
                break;
            assert_true(isnan(score));
        }
    }
}

int main(void) {
    watch_the_heap();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_prompt_has_defaults, release_arena),
        cmocka_unit_test_teardown(every_member_is_read, release_arena),
        cmocka_unit_test_teardown(the_hash_follows_meaning_and_not_spelling, release_arena),
        cmocka_unit_test_teardown(a_bad_line_is_explained, release_arena),
        cmocka_unit_test_teardown(limits_hold, release_arena),
        cmocka_unit_test_teardown(mutated_lines_are_read_or_refused, release_arena),
        cmocka_unit_test_teardown(built_in_workloads_accept_their_own_answers, release_arena),
        cmocka_unit_test_teardown(prompts_have_the_length_asked_for, release_arena),
        cmocka_unit_test_teardown(the_longest_prompt_stays_small, release_arena),
        cmocka_unit_test(exact_ignores_only_dressing),
        cmocka_unit_test(a_number_keeps_its_sign_and_fraction),
        cmocka_unit_test(words_match_whole),
        cmocka_unit_test(json_scores_by_member),
        cmocka_unit_test_teardown(any_expected_answer_is_right, release_arena),
        cmocka_unit_test(a_lack_of_memory_is_no_score),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
