#include "../random.h"
#include "../unit_test.h"
#include "base/utf8.h"
#include "engine/answer_text.h"

#define REPLACED "\xEF\xBF\xBD"

typedef struct reader {
    takt_answer_text answer;
    char piece[TAKT_ANSWER_PIECE_BYTES(64)];
    char whole[1024];
    size_t size;
} reader;

static const char *collect(reader *r, size_t size) {
    assert_int_equal(takt_utf8_valid_bytes((takt_text){r->piece, size}), size);
    memcpy(r->whole + r->size, r->piece, size + 1);
    r->size += size;
    return r->piece;
}

static const char *add_bytes(reader *r, const char *bytes, size_t size) {
    return collect(r, takt_answer_text_add(&r->answer, (takt_text){bytes, size}, r->piece));
}

static const char *add(reader *r, const char *token) {
    return add_bytes(r, token, strlen(token));
}

static const char *flush(reader *r) {
    return collect(r, takt_answer_text_flush(&r->answer, r->piece));
}

static void characters_that_come_a_byte_at_a_time_stay_whole(void **state) {
    (void)state;
    const char text[] = "温度正常🔧";
    for (size_t limit = 0; limit < sizeof text; limit++) {
        reader streamed = {0};
        reader at_once = {0};
        for (size_t i = 0; i < limit; i++)
            add_bytes(&streamed, text + i, 1);
        add_bytes(&at_once, text, limit);
        flush(&streamed);
        flush(&at_once);
        assert_string_equal(streamed.whole, at_once.whole);

        const size_t whole_bytes = takt_utf8_valid_bytes((takt_text){text, limit});
        assert_memory_equal(streamed.whole, text, whole_bytes);
        assert_string_equal(streamed.whole + whole_bytes, whole_bytes < limit ? REPLACED : "");
    }
}

/* The expected texts are Python's, with errors="replace". */
static void bad_bytes_are_replaced(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"\x80z", REPLACED "z"},
        {"\xE6\xB8z", REPLACED "z"},
        {"\xC0\xAF", REPLACED REPLACED},
        {"\xE0\x80\x80", REPLACED REPLACED REPLACED},
        {"\xED\xA0\x80", REPLACED REPLACED REPLACED},
        {"\xF4\x90\x80", REPLACED REPLACED REPLACED},
        {"\xF0\x9F\x94\xE6\xB8\xA9", REPLACED "温"},
    };
    for (size_t i = 0; i < TAKT_COUNT(cases); i++) {
        reader r = {0};
        add(&r, cases[i][0]);
        flush(&r);
        assert_string_equal(r.whole, cases[i][1]);
    }
}

static void text_before_a_stop_in_the_same_token_is_delivered(void **state) {
    (void)state;
    const takt_text stop = takt_text_of("\n");
    reader r = {{&stop, 1}};
    assert_string_equal(add(&r, ".\n"), ".");
    assert_true(r.answer.stopped);
}

static void a_stop_over_three_tokens_does_not_leak(void **state) {
    (void)state;
    const takt_text stop = takt_text_of("<END>");
    reader r = {{&stop, 1}};
    assert_string_equal(add(&r, "ok<"), "ok");
    assert_string_equal(add(&r, "END"), "");
    reader cut_short = r;

    assert_string_equal(add(&r, "> more"), "");
    assert_true(r.answer.stopped);
    assert_string_equal(flush(&r), "");
    assert_string_equal(flush(&cut_short), "<END");
}

static void random_texts_end_at_their_first_stop(void **state) {
    (void)state;
    random_state chance = {3};
    for (int round = 0; round < 5000; round++) {
        char text[41] = "";
        char stop_text[6] = "";
        for (size_t i = 0; i < sizeof text - 1; i++)
            text[i] = (char)('a' + random_below(&chance, 3));
        for (size_t i = 1 + random_below(&chance, 5); i-- > 0;)
            stop_text[i] = (char)('a' + random_below(&chance, 3));

        const takt_text stop = takt_text_of(stop_text);
        reader r = {{&stop, 1}};
        for (size_t at = 0; text[at] && !r.answer.stopped;) {
            const size_t size = takt_min(random_below(&chance, 5), strlen(text + at));
            add_bytes(&r, text + at, size);
            at += size;
        }
        flush(&r);

        char *found = strstr(text, stop_text);
        assert_int_equal(r.answer.stopped, found != NULL);
        if (found)
            *found = '\0';
        assert_string_equal(r.whole, text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_that_come_a_byte_at_a_time_stay_whole),
        cmocka_unit_test(bad_bytes_are_replaced),
        cmocka_unit_test(text_before_a_stop_in_the_same_token_is_delivered),
        cmocka_unit_test(a_stop_over_three_tokens_does_not_leak),
        cmocka_unit_test(random_texts_end_at_their_first_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
