/* A struct that a release had must keep its members where they were, and may grow only beyond its
 * old size: an older program may leave anything in what was then padding. */
#include "../unit_test.h"
#include "takt.h"

#define EXPECT_GROWTH(type, last_member, last_offset, first_added, released_size)                  \
    do {                                                                                           \
        assert_int_equal(offsetof(type, last_member), last_offset);                                \
        assert_int_equal(offsetof(type, first_added), released_size);                              \
    } while (0)

static void structs_have_only_grown_since_their_first_release(void **state) {
    (void)state;
    EXPECT_GROWTH(takt_runtime_options, cache_folder, 32, cpus, 40);
    EXPECT_GROWTH(takt_runtime_info, memory_bytes, 16, cache_folder, 24);
    EXPECT_GROWTH(takt_model_info, dimensions, 88, weights_hash, 96);
    EXPECT_GROWTH(takt_model_options, progress_user, 40, queue_requests, 48);
    EXPECT_GROWTH(takt_plan, first_load_bytes, 80, kv_tokens, 88);
    EXPECT_GROWTH(takt_chat, add_generation_prompt, 40, flags, 48);
    EXPECT_GROWTH(takt_request_options, hash_logits, 148, cache_scope, 152);
    EXPECT_GROWTH(takt_request_options, draft_depth, 196, pooling, 200);
    EXPECT_GROWTH(takt_result, decode_ms, 40, queue_ms, 48);
    EXPECT_GROWTH(takt_event, result, 40, is_reasoning, 48);
}

static void the_members_for_gpus_lie_beyond_the_earlier_sizes(void **state) {
    (void)state;
    EXPECT_GROWTH(takt_runtime_options, lock_memory, 56, device, 64);
    EXPECT_GROWTH(takt_runtime_info, cache_folder, 24, gpu, 32);
    EXPECT_GROWTH(takt_model_options, kept_states, 112, device, 120);
    EXPECT_GROWTH(takt_plan, states, 128, gpu_bytes, 136);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structs_have_only_grown_since_their_first_release),
        cmocka_unit_test(the_members_for_gpus_lie_beyond_the_earlier_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
