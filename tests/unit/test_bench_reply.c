#include "../random.h"
#include "../unit_test.h"
#include "bench/targets/reply.h"
#include "bench/targets/server.h"

static const char stream[] =
    ": keep-alive\r\n\r\n"
    "data: {\"choices\": [{\"delta\": {\"role\": \"assistant\", \"content\": \"\"}}]}\n\n"
    "event: message\ndata:{\"choices\": [{\"delta\": {\"reasoning_content\": \"Hm.\"}}]}\r\n\r\n"
    "data: {\"choices\":\ndata: [{\"delta\": {\"content\": \"温度\"}}]}\n\n"
    "data: {\"choices\": [{\"delta\": {\"content\": \" ok\"}}], \"error\": null}\n\n"
    "data: {\"choices\": [{\"delta\": {}, \"finish_reason\": \"stop\"}]}\n\n"
    "data: {\"choices\": [], \"usage\": {\"prompt_tokens\": 11, \"completion_tokens\": 7}}\n\n"
    "data: [DONE]\n\n";

static bench_call *read_in_pieces(takt_text bytes, random_state *random) {
    static const bench_manner manner = {0};
    static const bench_item item = {0};
    bench_reply reply = {.call = bench_call_create(&manner, &item, 0)};
    for (size_t at = 0; at < bytes.size;) {
        const size_t size = takt_min(1 + random_below(random, 40), bytes.size - at);
        bench_reply_take(&reply, (takt_text){bytes.bytes + at, size}, 1 + at);
        at += size;
    }
    bench_reply_end(&reply, NULL);
    bench_reply_free(&reply);
    return reply.call;
}

static void a_stream_reads_the_same_however_it_is_cut(void **state) {
    (void)state;
    random_state random = {1};
    for (int trial = 0; trial < 300; trial++) {
        bench_call *call = read_in_pieces(takt_text_of(stream), &random);
        assert_int_equal(call->outcome, BENCH_ANSWERED);
        assert_true(takt_text_is(bench_call_answer(call), "温度 ok"));
        assert_true(call->usage.input_tokens == 11);
        const bench_chunk *chunks = call->chunks.items;
        const double tokens[] = {2, 2, 2, 1};
        assert_int_equal(call->chunks.count, TAKT_COUNT(tokens));
        for (size_t i = 0; i < TAKT_COUNT(tokens); i++)
            assert_true(chunks[i].tokens == tokens[i]);
        bench_call_free(call);
    }
}

static void a_stream_that_stops_early_fails(void **state) {
    (void)state;
    random_state random = {2};
    const size_t finish = (size_t)(strstr(stream, "\"stop\"") - stream);
    for (size_t size = 0; size <= finish; size++) {
        bench_call *call = read_in_pieces((takt_text){stream, size}, &random);
        assert_int_equal(call->outcome, BENCH_FAILED);
        assert_true(*call->error.message != '\0');
        bench_call_free(call);
    }
}

static void a_damaged_stream_ends_one_way_or_the_other(void **state) {
    (void)state;
    random_state random = {3};
    size_t counts[BENCH_OUTCOMES] = {0};
    for (int trial = 0; trial < 3000; trial++) {
        char damaged[sizeof stream];
        memcpy(damaged, stream, sizeof stream);
        damaged[random_below(&random, sizeof stream)] = (char)random_below(&random, 256);
        bench_call *call = read_in_pieces((takt_text){damaged, sizeof stream - 1}, &random);
        counts[call->outcome]++;
        bench_call_free(call);
    }
    assert_true(counts[BENCH_ANSWERED] > 0 && counts[BENCH_FAILED] > 0);
    assert_int_equal(counts[BENCH_ANSWERED] + counts[BENCH_FAILED], 3000);
}

/* Opening connects to nothing. */
static void a_route_is_trimmed_only_from_the_path(void **state) {
    (void)state;
    static const char *const urls_and_roots[][2] = {
        {"http://127.0.0.1/v1/chat/completions/", "http://127.0.0.1/v1"},
        {"http://completions", "http://completions/v1"},
        {"http://chat/completions", "http://chat/v1"},
    };
    for (size_t i = 0; i < TAKT_COUNT(urls_and_roots); i++) {
        const bench_server_options options = {.url = urls_and_roots[i][0]};
        bench_server server;
        assert_int_equal(bench_server_open(&server, &options, NULL), TAKT_OK);
        assert_string_equal(server.root.text, urls_and_roots[i][1]);
        bench_server_close(&server);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_reads_the_same_however_it_is_cut),
        cmocka_unit_test(a_stream_that_stops_early_fails),
        cmocka_unit_test(a_damaged_stream_ends_one_way_or_the_other),
        cmocka_unit_test(a_route_is_trimmed_only_from_the_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
