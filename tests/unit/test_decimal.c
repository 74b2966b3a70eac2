/* Reals are spelled as Python spells them, in a prompt and in a grammar alike. */
#include <float.h>

#include "../unit_test.h"
#include "text/decimal.h"
#include "text/grammar/grammar.h"

static const struct {
    double value;
    const char *text;
} reals[] = {
    {0.0, "0.0"},
    {-0.0, "-0.0"},
    {100, "100.0"},
    {-2.5, "-2.5"},
    {0.1 + 0.2, "0.30000000000000004"},
    {1e-4, "0.0001"},
    {1.5e-5, "1.5e-05"},
    {1e15, "1000000000000000.0"},
    {1e16, "1e+16"},
    {1e23, "1e+23"},
    {DBL_MAX, "1.7976931348623157e+308"},
    {-DBL_MIN, "-2.2250738585072014e-308"},
    /* The nearest decimal of 16 digits does not read back as these, and the next one does. */
    {0x1p-24, "5.960464477539063e-08"},
    {0x1p-44, "5.684341886080802e-14"},
    /* Subnormals, which hold fewer than 15 digits. */
    {5e-324, "5e-324"},
    {1.234e-315, "1.234e-315"},
};

static void a_real_has_the_fewest_digits(void **state) {
    (void)state;
    for (size_t i = 0; i < TAKT_COUNT(reals); i++) {
        char text[TAKT_REAL_BYTES];
        takt_format_real(text, reals[i].value);
        assert_string_equal(text, reals[i].text);
    }
}

static void a_constant_in_a_schema_is_spelled_so(void **state) {
    (void)state;
    takt_budget budget = {.limit_bytes = SIZE_MAX};
    takt_arena arena = {.budget = &budget};
    for (size_t i = 0; i < TAKT_COUNT(reals); i++) {
        char schema[64];
        snprintf(schema, sizeof schema, "{\"const\": %s}", reals[i].text);
        takt_grammar *grammar = NULL;
        const takt_status status = takt_grammar_compile(
            TAKT_FORMAT_JSON_SCHEMA, takt_text_of(schema), &arena, &grammar, NULL);
        assert_int_equal(status, TAKT_OK);

        takt_grammar_state start;
        takt_grammar_begin(grammar, &start);
        char forced[TAKT_REAL_BYTES] = "";
        takt_grammar_forced(grammar, &start, forced, sizeof forced - 1);
        assert_string_equal(forced, reals[i].text);
        takt_arena_release(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_real_has_the_fewest_digits),
        cmocka_unit_test(a_constant_in_a_schema_is_spelled_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
