/* The expected files follow the W3C's WebVTT syntax, and SubRip's as players read it. */
#include "../../src/server/media/subtitles.c" /* NOLINT(bugprone-suspicious-include) */
#include "../random.h"
#include "../unit_test.h"

typedef struct file {
    char bytes[1024];
    size_t size;
} file;

static void append(void *user, takt_text text) {
    file *out = user;
    assert_true(out->size + text.size < sizeof out->bytes);
    memcpy(out->bytes + out->size, text.bytes, text.size);
    out->size += text.size;
}

static file three_segments(server_subtitle_form form) {
    file out = {0};
    server_subtitles subtitles = {form, append, &out};
    server_subtitles_begin(&subtitles);
    server_subtitles_add(&subtitles, 0, 59.9996, takt_text_of(" Pump 7\r\n\r\nleaks, 泵 "));
    server_subtitles_add(&subtitles, 60, 61, takt_text_of(" \n"));
    server_subtitles_add(&subtitles, 3599.5, 13025.04, takt_text_of("a ---> <b> & c"));
    return out;
}

static void srt_numbers_its_cues_and_parts_arrows(void **state) {
    (void)state;
    const file out = three_segments(SERVER_SRT);
    assert_string_equal(out.bytes, "1\n00:00:00,000 --> 00:01:00,000\nPump 7 leaks, 泵\n\n"
                                   "2\n00:59:59,500 --> 03:37:05,040\na --- > <b> & c\n\n");
}

static void vtt_has_a_header_and_escapes_markup(void **state) {
    (void)state;
    const file out = three_segments(SERVER_VTT);
    assert_string_equal(out.bytes, "WEBVTT\n\n00:00:00.000 --> 00:01:00.000\nPump 7 leaks, 泵\n\n"
                                   "00:59:59.500 --> 03:37:05.040\n"
                                   "a ---&gt; &lt;b&gt; &amp; c\n\n");
}

static size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (const char *at = strstr(text, part); at; at = strstr(at + 1, part))
        count++;
    return count;
}

static void no_text_makes_a_second_cue_or_line(void **state) {
    (void)state;
    static const char *const pieces[] = {"-", "-", ">", "\n", "\r", "\xC2\x85", "\xFF", "1", "<"};
    random_state seed = {1};
    for (size_t round = 0; round < 5000; round++) {
        file text = {"x", 1};
        for (size_t i = 0; i < 12; i++)
            append(&text, takt_text_of(pieces[random_below(&seed, TAKT_COUNT(pieces))]));
        file out = {0};
        server_subtitles subtitles = {round % 2 ? SERVER_VTT : SERVER_SRT, append, &out};
        server_subtitles_add(&subtitles, 0, 1, takt_text_of(text.bytes));
        assert_int_equal(count_of(out.bytes, "-->"), 1);
        assert_int_equal(count_of(out.bytes, "\n"), subtitles.form == SERVER_VTT ? 3 : 4);
        assert_null(
            strpbrk(out.bytes, subtitles.form == SERVER_VTT ? "\r\x85\xFF<" : "\r\x85\xFF"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(srt_numbers_its_cues_and_parts_arrows),
        cmocka_unit_test(vtt_has_a_header_and_escapes_markup),
        cmocka_unit_test(no_text_makes_a_second_cue_or_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
