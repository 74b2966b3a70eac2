/* What becomes of a speech model's tokens: segments, loops, and the next window's prompt. */
#include <stdio.h>

#include "../random.h"
#include "../unit_test.h"
#include "speech/attempt.h"
#include "speech/prompt.h"

enum { END = 1000, FIRST_TIMESTAMP = 1100, CONTEXT = 448 };

static const takt_markers markers = {
    .end = END, .start = END + 1, .earlier_text = END + 9, .first_timestamp = FIRST_TIMESTAMP};

#define AT(seconds) (FIRST_TIMESTAMP + 50 * (seconds))
#define ATTEMPT(...)                                                                               \
    ((takt_attempt){(takt_token[]){__VA_ARGS__}, TAKT_COUNT(((takt_token[]){__VA_ARGS__}))})

/* Each segment's seconds and its count of tokens, and then where the next window starts. */
static void expect_segments(takt_attempt attempt, const char *expected) {
    char text[256] = "";
    takt_span span = {0};
    while (takt_attempt_next_span(&attempt, &markers, &span))
        snprintf(text + strlen(text), sizeof text - strlen(text), "%zu-%zu:%zu ",
                 span.start_frame / 100, span.end_frame / 100, span.end - span.first);
    snprintf(text + strlen(text), sizeof text - strlen(text), "%zu",
             takt_attempt_resume_frame(&attempt, span) / 100);
    assert_string_equal(text, expected);
}

static void a_window_is_done_when_its_last_segment_has_ended(void **state) {
    (void)state;
    expect_segments(ATTEMPT(AT(0), 1, 2, AT(4)), "0-4:4 30");
    expect_segments(ATTEMPT(AT(1), 1, AT(4), AT(6), 2, 3, AT(9)), "1-4:3 6-9:4 30");
    expect_segments(ATTEMPT(AT(0), 1, 2), "0-30:3 30");
    expect_segments(ATTEMPT(AT(0)), "0-30:1 30");
    expect_segments((takt_attempt){0}, "30");
}

static void a_segment_that_was_cut_short_is_heard_again(void **state) {
    (void)state;
    expect_segments(ATTEMPT(AT(0), 1, AT(27), AT(28)), "0-27:3 27");
    expect_segments(ATTEMPT(AT(0), 1, AT(4), AT(4), 2, AT(8), AT(9), 3, 4), "0-4:3 4-8:3 8");
}

/* After some other text, and with timestamps strewn in. */
static bool loops(size_t period, size_t length) {
    random_state random = {period * 1000 + length};
    takt_token tokens[2 * CONTEXT] = {AT(0), 900, 901};
    takt_attempt attempt = {tokens, 3};
    for (size_t i = 0; i < length; i++) {
        tokens[attempt.count++] = (takt_token)(i % period);
        if (random_below(&random, 4) == 0)
            tokens[attempt.count++] = FIRST_TIMESTAMP + (takt_token)i;
    }
    return takt_attempt_loops(&attempt, &markers);
}

static void a_loop_has_four_rounds_and_32_tokens(void **state) {
    (void)state;
    for (size_t period = 1; period <= 60; period++) {
        const size_t least = takt_max(32, 4 * period);
        assert_false(loops(period, least - 1));
        assert_true(loops(period, least));
    }
}

static void a_loop_is_tried_again_but_beats_gibberish(void **state) {
    (void)state;
    takt_token same[39] = {0};
    const takt_attempt loop = {same, 39, .logprob_sum = 0};
    const takt_attempt likely = {same, 9, .logprob_sum = -9.9};
    const takt_attempt unlikely = {same, 9, .logprob_sum = -25};
    assert_true(takt_attempt_merit(&likely, &markers) >= 0);
    assert_true(takt_attempt_merit(&loop, &markers) < 0);
    assert_true(takt_attempt_merit(&unlikely, &markers) < takt_attempt_merit(&loop, &markers));
}

static void no_speech_takes_both_doubt_and_unlikely_text(void **state) {
    (void)state;
    takt_attempt attempt = {.count = 19, .logprob_sum = -22, .no_speech_probability = 0.7F};
    assert_true(takt_attempt_is_of_no_speech(&attempt));
    attempt.no_speech_probability = 0.5F;
    assert_false(takt_attempt_is_of_no_speech(&attempt));
    attempt = (takt_attempt){.count = 19, .logprob_sum = -18, .no_speech_probability = 0.7F};
    assert_false(takt_attempt_is_of_no_speech(&attempt));
    attempt = (takt_attempt){.count = 9, .logprob_sum = -9, .no_speech_probability = 0.7F};
    assert_true(takt_attempt_is_of_no_speech(&attempt));
    attempt.logprob_sum = -6;
    assert_false(takt_attempt_is_of_no_speech(&attempt));
}

static void the_prompt_has_the_given_text_and_the_latest_said(void **state) {
    (void)state;
    static takt_token counting[20 * 300];
    for (size_t i = 0; i < TAKT_COUNT(counting); i++)
        counting[i] = (takt_token)i;
    random_state random = {1};
    for (size_t given = 0; given <= 223; given++) {
        takt_token room[256];
        memset(room, 0xFF, sizeof room);
        takt_speech_prompt prompt = {.count = given, .given_count = given};
        takt_speech_prompt_lay_out(&prompt, CONTEXT, &(takt_layout){(uint8_t *)room});
        takt_request_options shown;
        for (size_t round = 0, said = 0; round < 20; round++) {
            const size_t count = 1 + random_below(&random, round < 15 ? 30 : 300);
            takt_speech_prompt_add(&prompt, counting + said, count);
            said += count;
            takt_speech_prompt_show(&prompt, &markers, &shown);
            const size_t kept = takt_min(said, 223 - given);
            assert_int_equal(shown.token_count, given + kept + 2);
            assert_int_equal(shown.tokens[0], markers.earlier_text);
            assert_true(given == 0 || shown.tokens[given] == -1);
            assert_memory_equal(shown.tokens + 1 + given, counting + said - kept, 4 * kept);
            assert_int_equal(shown.tokens[given + kept + 1], markers.start);
        }
        takt_speech_prompt_forget(&prompt);
        takt_speech_prompt_show(&prompt, &markers, &shown);
        assert_int_equal(shown.token_count, given > 0 ? given + 2 : 1);
        assert_int_equal(shown.tokens[shown.token_count - 1], markers.start);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_is_done_when_its_last_segment_has_ended),
        cmocka_unit_test(a_segment_that_was_cut_short_is_heard_again),
        cmocka_unit_test(a_loop_has_four_rounds_and_32_tokens),
        cmocka_unit_test(a_loop_is_tried_again_but_beats_gibberish),
        cmocka_unit_test(no_speech_takes_both_doubt_and_unlikely_text),
        cmocka_unit_test(the_prompt_has_the_given_text_and_the_latest_said),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
