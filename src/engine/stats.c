#include "engine/forecast.h"
#include "engine/holdings.h"
#include "engine/options.h"

void takt_stats_init(takt_stats *stats, size_t struct_size) {
    const takt_stats empty = {0};
    takt_struct_write(stats, struct_size, &empty, sizeof empty);
}

/* Under the runtime's mutex. */
static takt_stats gather(takt_model *model) {
    const uint64_t now_ns = model->runtime->now_ns();
    takt_stats stats = model->stats;
    for (size_t i = 0; i < model->line_count; i++)
        stats.running_requests += model->line[i]->shared.has_stream;
    stats.waiting_requests = (uint32_t)model->line_count - stats.running_requests;

    takt_page_pool *pool = &model->pages;
    takt_caches_expire(model, now_ns);
    const size_t held_count = takt_pages_in_use(pool) - pool->idle_count;
    stats.used_kv_tokens = (held_count - pool->pinned_count) * TAKT_PAGE_TOKENS;
    stats.cached_kv_tokens = pool->idle_count * TAKT_PAGE_TOKENS;
    stats.pinned_kv_tokens = pool->pinned_count * TAKT_PAGE_TOKENS;
    stats.reply_cache_tokens = takt_reply_cache_held_tokens(&model->replies, now_ns);
    stats.format_bytes = atomic_load(&model->format_budget.used_bytes);
    stats.start_wait_ms = takt_forecast_start_ns(model, 0, 1, now_ns) / 1e6;
    stats.end_wait_ms = takt_forecast_end_ns(model) / 1e6;
    return stats;
}

takt_status takt_model_get_stats(takt_model *model, takt_stats *stats, takt_error *error) {
    TAKT_REQUIRE(model, error);
    TAKT_REQUIRE(stats, error);
    takt_stats known = {0};
    TAKT_TRY(takt_struct_read(&known, sizeof known, stats, "takt_stats", error));

    takt_mutex_lock(&model->runtime->mutex);
    known = gather(model);
    takt_mutex_unlock(&model->runtime->mutex);
    takt_struct_write(stats, stats->struct_size, &known, sizeof known);
    return TAKT_OK;
}
