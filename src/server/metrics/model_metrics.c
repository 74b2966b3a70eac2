/* The metrics of the language models. Those with no name in their labels are of all together. */
#include <inttypes.h>
#include <math.h>

#include "server/http/pool.h"
#include "server/metrics/prometheus.h"
#include "server/state.h"

/* ---- All together ---- */

static void add_plan(takt_plan *sum, const takt_plan *plan) {
    sum->weight_bytes += plan->weight_bytes;
    sum->kv_bytes += plan->kv_bytes;
    sum->state_bytes += plan->state_bytes;
    sum->media_bytes += plan->media_bytes;
    sum->scratch_bytes += plan->scratch_bytes;
    sum->tokenizer_bytes += plan->tokenizer_bytes;
    sum->request_bytes += plan->request_bytes;
    sum->draft_bytes += plan->draft_bytes;
    sum->gpu_bytes += plan->gpu_bytes;
    sum->kv_tokens += plan->kv_tokens;
    sum->runtime_bytes = plan->runtime_bytes;
}

static void add_stats(takt_stats *sum, const server_model *served) {
    const takt_stats now = server_model_stats(served);
    server_add_work(sum, &now, served);
    sum->running_requests += now.running_requests;
    sum->waiting_requests += now.waiting_requests;
    sum->used_kv_tokens += now.used_kv_tokens;
    sum->cached_kv_tokens += now.cached_kv_tokens;
    sum->pinned_kv_tokens += now.pinned_kv_tokens;
    sum->reply_cache_tokens += now.reply_cache_tokens;
    sum->format_bytes += now.format_bytes;
    sum->start_wait_ms = fmax(sum->start_wait_ms, now.start_wait_ms);
}

static void put_memory(server_writer *out, const takt_server *server, const takt_stats *now,
                       const takt_plan *plan) {
    const server_sample pools[] = {
        {"weights", plan->weight_bytes},
        {"kv", plan->kv_bytes},
        {"states", plan->state_bytes},
        {"media", plan->media_bytes},
        {"scratch", plan->scratch_bytes},
        {"tokenizer", plan->tokenizer_bytes},
        {"requests", plan->request_bytes},
        {"drafts", plan->draft_bytes},
        {"formats", now->format_bytes},
        {"runtime", plan->runtime_bytes},
        {"program", server->metrics.program_bytes},
        {"buffers", server_pool_used_bytes()},
    };
    server_put_samples(out, "takt_memory_bytes", "What each pool holds.", "pool", pools,
                       TAKT_COUNT(pools));
    if (plan->gpu_bytes > 0)
        server_put_count(out, "takt_gpu_memory_bytes",
                         "What the models have taken of the GPU's memory.", plan->gpu_bytes);
}

static void put_load(server_writer *out, const takt_stats *now, const takt_plan *plan) {
    const server_sample requests[] = {
        {"running", now->running_requests},
        {"waiting", now->waiting_requests},
    };
    server_put_samples(out, "takt_requests", "Requests in the scheduler.", "state", requests,
                       TAKT_COUNT(requests));
    server_put_seconds(out, "takt_expected_wait_seconds",
                       "How long a new request would wait to start.", now->start_wait_ms);

    const uint64_t taken = now->used_kv_tokens + now->cached_kv_tokens + now->pinned_kv_tokens;
    const server_sample pages[] = {
        {"used", now->used_kv_tokens},
        {"cached", now->cached_kv_tokens},
        {"pinned", now->pinned_kv_tokens},
        {"free", plan->kv_tokens - taken},
    };
    server_put_samples(out, "takt_kv_tokens", "The KV pool, in whole pages.", "state", pages,
                       TAKT_COUNT(pages));
    server_put_count(out, "takt_reply_cache_tokens", "Tokens of kept replies and their prompts.",
                     now->reply_cache_tokens);
}

static void put_work(server_writer *out, const takt_stats *now) {
    server_put_count(out, "takt_steps_total", "Forward passes.", now->steps);
    server_put_count(out, "takt_late_steps_total", "Steps longer than --step-ms.", now->late_steps);
    server_put_seconds(out, "takt_step_seconds_total", "Time spent in steps.", now->step_ms);
    server_put_count(out, "takt_pauses_total",
                     "Times that a request gave up its stream or its pages.", now->pauses);
    server_put_count(out, "takt_prompt_tokens_total", "Prompt tokens.", now->prompt_tokens);
    server_put_count(out, "takt_cached_tokens_total", "Prompt tokens that a cache gave.",
                     now->cached_tokens);
    server_put_count(out, "takt_generated_tokens_total", "Generated tokens.",
                     now->generated_tokens);
    server_put_count(out, "takt_drafted_tokens_total", "Tokens that were guessed and checked.",
                     now->drafted_tokens);
    server_put_count(out, "takt_accepted_tokens_total", "Of those, the ones that were right.",
                     now->accepted_tokens);
    server_put_seconds(out, "takt_mask_seconds_total",
                       "The part of the steps' time that masks took.", now->mask_ms);
    server_put_count(out, "takt_prefix_saved_bytes_total", "Of the prefix cache, written to disk.",
                     now->saved_prefix_bytes);
    server_put_count(out, "takt_reused_replies_total", "Answers that the reply cache gave.",
                     now->reused_replies);
}

/* ---- By name ---- */

/* Leaves the labels open. With no control characters in it, a label is escaped as JSON is. */
static void put_opening(server_writer *out, const char *metric, const server_slot *slot) {
    server_put_format(out, "%s{model=", metric);
    server_put_string(out, takt_text_of(slot->name));
}

static void put_identity(server_writer *out, const char *metric, const server_slot *slot) {
    if (!slot->served)
        return;
    put_opening(out, metric, slot);
    server_put_format(out, ",weights_hash=\"%016" PRIx64 "\"} 1\n",
                      slot->served->source.weights_hash);
}

static void put_requests(server_writer *out, const char *metric, const server_slot *slot) {
    put_opening(out, metric, slot);
    server_put_format(out, "} %" PRIu64 "\n", slot->requests);
}

static void put_shadows(server_writer *out, const char *metric, const server_slot *slot) {
    static const char *const outcomes[SERVER_SHADOW_OUTCOMES] = {"same", "different", "skipped"};
    for (size_t i = 0; i < SERVER_SHADOW_OUTCOMES; i++) {
        put_opening(out, metric, slot);
        server_put_format(out, ",outcome=\"%s\"} %" PRIu64 "\n", outcomes[i],
                          slot->shadow_outcomes[i]);
    }
}

static void put_agreement(server_writer *out, const char *metric, const server_slot *slot) {
    put_opening(out, metric, slot);
    server_put_format(out, "} %.6f\n", slot->shadow_agreement);
}

static const struct {
    const char *name;
    const char *help;
    void (*put)(server_writer *out, const char *metric, const server_slot *slot);
} named_metrics[] = {
    {"takt_model_info", "The weights that go by each name.", put_identity},
    {"takt_model_requests_total", "Requests that each model was given.", put_requests},
    {"takt_shadow_answers_total", "A model's answers as a shadow, against the real ones.",
     put_shadows},
    {"takt_shadow_agreement_total",
     "The sum, over those compared, of the part of the longer answer that both start with.",
     put_agreement},
};

static void put_named(server_writer *out, const takt_server *server) {
    const server_slot *slots = server->roster.slots;
    server_put_heading(out, "takt_info", "gauge", "What is served, in its labels.");
    put_opening(out, "takt_info", &slots[0]);
    server_put_format(out, ",version=\"%s\",isa=\"%s\"} 1\n", takt_version(),
                      takt_runtime_get_info(server->runtime)->isa);

    for (size_t metric = 0; metric < TAKT_COUNT(named_metrics); metric++) {
        const char *name = named_metrics[metric].name;
        server_put_heading(out, name, NULL, named_metrics[metric].help);
        for (size_t i = 0; i < SERVER_MAX_MODELS; i++)
            if (slots[i].name[0])
                named_metrics[metric].put(out, name, &slots[i]);
    }
}

void server_put_model_metrics(server_writer *out, takt_server *server) {
    const size_t parked_count = server_reader_parked_count(&server->reader);
    server_roster *roster = &server->roster;
    takt_mutex_lock(&roster->mutex);
    takt_plan plan = {0};
    takt_stats stats = roster->past_work;
    stats.waiting_requests = (uint32_t)parked_count;
    for (const server_model *served = NULL; (served = server_roster_next(roster, served));) {
        add_plan(&plan, takt_model_get_info(served->model)->plan);
        add_stats(&stats, served);
    }
    server_put_count(out, "takt_memory_planned_bytes", "The most that will be resident.",
                     server->options->fixed_bytes + server_roster_bytes(roster));
    if (roster->slots[0].name[0]) {
        put_named(out, server);
        put_memory(out, server, &stats, &plan);
        put_load(out, &stats, &plan);
        put_work(out, &stats);
    }
    takt_mutex_unlock(&roster->mutex);
}
