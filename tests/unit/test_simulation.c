/* Seeded arrivals, cancels, deadlines, drafts and stalled readers on too small a pool. Whatever
 * happens to a request, it gives what it gives alone, and every page and state is accounted for
 * after every step. */
#include "../simulation.h"
#include "../tiny_hybrids.h"

enum { CLIENTS = 14, MOST_PAGES = 32, SEEDS = 12, HYBRID_SEEDS = 4, STEPS = 500 };

typedef struct visitor {
    client reader;
    takt_request_options options;
    takt_token prompt[TOPIC_TOKENS];
    size_t away_steps;
} visitor;

typedef struct world {
    random_state chance;
    takt_model *model;
    takt_model *oracle; /* One stream, and no cache. */
    visitor visitors[CLIENTS];
    size_t compared;
    size_t paused;
    size_t from_cache;
    size_t accepted;
    size_t rejected;
    size_t most_running;
} world;

static bool one_in(world *w, size_t count) {
    return random_below(&w->chance, count) == 0;
}

static bool is_here(const visitor *guest) {
    return guest->reader.request && !guest->reader.has_ended;
}

static void invent_request(world *w, visitor *guest) {
    const size_t length = 1 + random_below(&w->chance, one_in(w, 4) ? 480 : 140);
    takt_request_options *options = &guest->options;
    *options = topic_request(random_below(&w->chance, 3), length,
                             (uint32_t)random_below(&w->chance, one_in(w, 6) ? 200 : 30));
    memcpy(guest->prompt, options->tokens, length * sizeof(takt_token));
    options->tokens = guest->prompt;
    if (one_in(w, 2))
        guest->prompt[random_below(&w->chance, length)] = 2;
    if (one_in(w, 8))
        options->score_from = 1 + (uint32_t)random_below(&w->chance, length);
    if (one_in(w, 8))
        options->deadline_ms = (uint32_t)random_below(&w->chance, 3000);
    options->priority = one_in(w, 3) ? (int32_t)random_below(&w->chance, 3) : 0;
    options->cache_scope = one_in(w, 4);
    const uint32_t depths[] = {0, 3, 15, TAKT_DRAFT_AUTO};
    options->draft_depth = depths[random_below(&w->chance, TAKT_COUNT(depths))];
    options->temperature = one_in(w, 2) ? 0 : 0.7F;
    options->frequency_penalty = one_in(w, 4) ? 0.1F : 0;
    if (one_in(w, 5)) {
        options->format = TAKT_FORMAT_REGEX;
        options->format_source = takt_text_of("(pump [0-9]{1,3}, )+[^!]{0,20}!");
        options->ignore_eos = false;
        options->hash_logits = one_in(w, 2);
    }
    options->seed = random_below(&w->chance, 2);
}

static void arrive(world *w, visitor *guest) {
    invent_request(w, guest);
    guest->reader = (client){0};
    guest->away_steps = one_in(w, 6) ? 200 : 0;
    const takt_status status =
        takt_request_submit(w->model, &guest->options, &guest->reader.request, NULL);
    assert_true(status == TAKT_OK || status == TAKT_ERR_BUSY || status == TAKT_ERR_DEADLINE);
}

static void compare_with_alone(world *w, const visitor *guest) {
    const takt_result *result = &guest->reader.result;
    if (result->finish == TAKT_FINISH_CANCELLED || result->finish == TAKT_FINISH_DEADLINE)
        return;
    takt_request_options options = guest->options;
    options.reuse_prefix = false;
    options.draft_depth = 0;
    options.deadline_ms = TAKT_UNLIMITED;
    const uint64_t now_ns = simulated_ns;
    const client alone = run_client(w->oracle, &options);
    simulated_ns = now_ns;
    assert_int_equal(guest->reader.digest, alone.digest);
    assert_int_equal(result->logits_hash, alone.result.logits_hash);
    w->compared++;
    w->paused += result->pauses > 0;
    w->accepted += result->accepted_tokens;
    w->rejected += result->drafted_tokens - result->accepted_tokens;
    w->from_cache += result->cached_tokens > 0;
}

static void act(world *w, visitor *guest) {
    if (!is_here(guest)) {
        if (one_in(w, 40))
            arrive(w, guest);
    } else if (one_in(w, 600)) {
        takt_request_cancel(guest->reader.request);
    } else if (one_in(w, 600)) {
        takt_request_free(guest->reader.request);
        guest->reader.request = NULL;
    } else if (guest->away_steps > 0) {
        guest->away_steps--;
    } else {
        read_events(&guest->reader);
        if (guest->reader.has_ended)
            compare_with_alone(w, guest);
    }
}

/* Counts each page's holders afresh, from the requests' side. */
static void check_pages(const takt_model *model) {
    const takt_page_pool *pool = &model->pages;
    size_t holders[MOST_PAGES] = {0};
    for (size_t i = 0; i < model->line_count; i++) {
        const takt_sequence *sequence = &model->line[i]->sequence;
        for (size_t j = 0; j < sequence->page_count; j++)
            holders[sequence->pages[j]]++;
    }
    size_t held_count = 0;
    for (size_t id = 0; id < pool->page_count; id++) {
        const takt_page *page = &pool->pages[id];
        assert_int_equal(page->holders, holders[id] + page->is_pinned);
        held_count += page->holders > 0;
        if (page->parent && page->parent != &pool->root)
            assert_int_equal(page->parent->token_count, TAKT_PAGE_TOKENS);
    }
    assert_int_equal(held_count + pool->idle_count + pool->free_count + pool->untouched_count,
                     pool->page_count);
}

static void check_states(const takt_model *model) {
    for (size_t id = 0; id < model->states.count; id++) {
        const takt_state *state = &model->states.states[id];
        size_t holders = 0;
        for (size_t i = 0; i < model->line_count; i++)
            holders += model->line[i]->sequence.state == state;
        assert_int_equal(holders, state->is_held);
        assert_false(state->is_pending);
    }
}

static void simulate(world *w) {
    takt_request_options pin = topic_request(0, 100, 0);
    pin.pin = true;
    run_client(w->model, &pin);

    for (size_t step = 0; step < STEPS; step++) {
        /* Callers act while a step is being computed. */
        const bool is_stepping = takt_schedule_step(w->model);
        w->most_running = takt_max(w->most_running, w->model->batch_count);
        for (size_t i = 0; i < CLIENTS; i++)
            act(w, &w->visitors[i]);
        if (is_stepping)
            end_step(w->model);
        check_pages(w->model);
        check_states(w->model);
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        if (!is_here(&w->visitors[i]))
            continue;
        run_to_end(w->model, &w->visitors[i].reader);
        compare_with_alone(w, &w->visitors[i]);
    }

    pass_ms(4000);
    const takt_stats stats = stats_of(w->model);
    assert_int_equal(stats.used_kv_tokens + stats.cached_kv_tokens, 0);
    assert_int_equal(stats.pinned_kv_tokens, 128);
    assert_int_equal(w->model->open_count, 0);
}

static void simulate_seeds(uint32_t seeds, bool has_state) {
#if defined(__SANITIZE_THREAD__)
    /* One thread does it all, so this would take minutes to find nothing. */
    skip();
#endif
    static world w;
    w = (world){0};
    for (uint32_t seed = 0; seed < seeds; seed++) {
        takt_model_options options = simulated_options(1, 0);
        options.kv_type = seed % 2 ? TAKT_KV_Q8 : TAKT_KV_F16;
        w.oracle = begin_simulation(options, 0);
        options.streams = seed % 4 == 3 ? 2 : 8;
        options.kv_tokens = seed % 2 ? 512 : 1536;
        options.queue_requests = 4;
        options.pinned_tokens = 100;
        options.cache_ttl_ms = 4000;
        options.draft_model = seed % 3 == 1 && !has_state ? tiny_model_path : NULL;
        options.kept_states = seed % 4 == 1 ? 1 : TAKT_UNLIMITED;
        options.ageing_ms = 500;
        options.touch_kv = seed % 3 != 2;
        w.model = begin_simulation(options, seed % 3 * 40);
        w.chance = (random_state){seed};
        simulate(&w);
        end_simulation(w.model);
        end_simulation(w.oracle);
    }
    /* The histories did cover what they are for. */
    assert_in_range(w.compared, 20 * seeds, SIZE_MAX);
    assert_in_range(w.paused, 2 * seeds, SIZE_MAX);
    assert_in_range(w.from_cache, (has_state ? 5 : 10) * seeds, SIZE_MAX);
    assert_in_range(w.accepted, (has_state ? 5 : 20) * seeds, SIZE_MAX);
    assert_in_range(w.rejected, 20 * seeds, SIZE_MAX);
    assert_int_equal(w.most_running, 8);
}

static void no_history_changes_a_bit_or_loses_a_page(void **state) {
    (void)state;
    simulate_seeds(SEEDS, false);
}

static void nor_does_any_on_a_hybrid(void **state) {
    (void)state;
    for (tiny_hybrid kind = 0; kind < TINY_HYBRIDS; kind++) {
        become_tiny_hybrid(kind);
        simulate_seeds(HYBRID_SEEDS, true);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_history_changes_a_bit_or_loses_a_page),
        cmocka_unit_test(nor_does_any_on_a_hybrid),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
