#include "server/metrics.h"

#include <inttypes.h>

#include "server/generation.h"
#include "server/pool.h"
#include "server/prometheus.h"
#include "server/state.h"

static const double bucket_ms[SERVER_BUCKETS] = {
    1, 2.5, 5, 10, 20, 35, 50, 75, 100, 250, 500, 1000, 2500, 5000, 15000, 60000,
};

void server_observe(server_histogram *histogram, double ms) {
    size_t bucket = 0;
    while (bucket < SERVER_BUCKETS && ms > bucket_ms[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_ms += ms;
}

static void put_histogram(server_writer *out, const char *name, const char *help,
                          const server_histogram *histogram) {
    server_put_heading(out, name, "histogram", help);
    uint64_t count = 0;
    for (size_t i = 0; i < SERVER_BUCKETS; i++) {
        count += histogram->counts[i];
        server_put_format(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, bucket_ms[i] / 1000,
                          count);
    }
    count += histogram->counts[SERVER_BUCKETS];
    server_put_format(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    server_put_format(out, "%s_sum %.6f\n", name, histogram->sum_ms / 1000);
    server_put_format(out, "%s_count %" PRIu64 "\n", name, count);
}

/* ---- The server ---- */

static void put_outcomes(server_writer *out, const server_metrics *metrics) {
    server_put_count(out, "takt_http_requests_total", "Requests that have ended, in any way.",
                     metrics->requests);
    server_put_count(out, "takt_abandoned_requests_total",
                     "Requests whose client left or stopped reading.", metrics->abandoned_requests);

    server_sample refusals[SERVER_FAULT_KINDS];
    for (size_t kind = 0; kind < SERVER_FAULT_KINDS; kind++)
        refusals[kind] = (server_sample){server_fault_classes[kind].code, metrics->refusals[kind]};
    server_put_samples(out, "takt_refusals_total", "Requests that got an error.", "code", refusals,
                       SERVER_FAULT_KINDS);

    server_sample finishes[SERVER_FINISHES];
    for (size_t finish = 1; finish < SERVER_FINISHES; finish++)
        finishes[finish - 1] =
            (server_sample){server_finish_names[finish], metrics->finishes[finish]};
    server_put_samples(out, "takt_answers_total", "Answers, by how they ended.", "finish", finishes,
                       SERVER_FINISHES - 1);
}

static void put_server(server_writer *out, const takt_server *server) {
    const server_metrics *metrics = &server->metrics;
    server_put_count(out, "takt_ready", "1 if the server takes requests.", server->is_ready);
    server_put_count(out, "takt_connections", "Open connections.", server->listener.open_count);
    put_outcomes(out, metrics);
    server_put_count(out, "takt_log_losses_total",
                     "Log lines with no room, and writes that failed.", metrics->lost_log_lines);
    put_histogram(out, "takt_queue_seconds", "From submission to the first step.", &metrics->queue);
    put_histogram(out, "takt_first_token_seconds",
                  "From a request's first byte to its first token.", &metrics->first_token);
    put_histogram(out, "takt_token_gap_seconds", "Between the tokens of an answer.",
                  &metrics->token_gap);
    uint64_t major_faults = 0;
    if (takt_os_major_faults(&major_faults))
        server_put_count(out, "takt_major_page_faults_total",
                         "Times that the process waited for a page.", major_faults);
    server_put_count(out, "process_resident_memory_bytes",
                     "Resident memory, by the system's count.", takt_os_resident_bytes());
    server_put_count(out, "takt_memory_budget_bytes", "The most that may be resident.",
                     takt_runtime_get_info(server->runtime)->memory_bytes);
}

/* ---- The model ---- */

static void put_identity(server_writer *out, const server_call *call) {
    server_put_heading(out, "takt_info", "gauge", "What is served, in its labels.");
    /* With no control characters in it, a label is escaped as JSON is. */
    server_put(out, "takt_info{model=");
    server_put_string(out, takt_text_of(call->served->name));
    server_put_format(out, ",version=\"%s\",isa=\"%s\"} 1\n", takt_version(),
                      takt_runtime_get_info(call->exchange->server->runtime)->isa);
}

static void put_memory(server_writer *out, const takt_server *server, const takt_stats *now,
                       const takt_plan *plan) {
    const server_sample pools[] = {
        {"weights", plan->weight_bytes},
        {"kv", plan->kv_bytes},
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

static void put_work(server_writer *out, const takt_stats *now, const takt_stats *start) {
    server_put_count(out, "takt_steps_total", "Forward passes.", now->steps - start->steps);
    server_put_count(out, "takt_late_steps_total", "Steps longer than --step-ms.",
                     now->late_steps - start->late_steps);
    server_put_seconds(out, "takt_step_seconds_total", "Time spent in steps.",
                       now->step_ms - start->step_ms);
    server_put_count(out, "takt_pauses_total",
                     "Times that a request gave up its stream or its pages.",
                     now->pauses - start->pauses);
    server_put_count(out, "takt_prompt_tokens_total", "Prompt tokens.",
                     now->prompt_tokens - start->prompt_tokens);
    server_put_count(out, "takt_cached_tokens_total", "Prompt tokens that a cache gave.",
                     now->cached_tokens - start->cached_tokens);
    server_put_count(out, "takt_generated_tokens_total", "Generated tokens.",
                     now->generated_tokens - start->generated_tokens);
    server_put_count(out, "takt_drafted_tokens_total", "Tokens that were guessed and checked.",
                     now->drafted_tokens - start->drafted_tokens);
    server_put_count(out, "takt_accepted_tokens_total", "Of those, the ones that were right.",
                     now->accepted_tokens - start->accepted_tokens);
    server_put_seconds(out, "takt_mask_seconds_total",
                       "The part of the steps' time that masks took.",
                       now->mask_ms - start->mask_ms);
    server_put_count(out, "takt_reused_replies_total", "Answers that the reply cache gave.",
                     now->reused_replies - start->reused_replies);
}

bool server_answer_metrics(server_call *call) {
    const takt_server *server = call->exchange->server;
    takt_stats stats;
    takt_stats_init(&stats, sizeof stats);
    takt_error error;
    takt_model *model = call->served ? call->served->model : NULL;
    if (model && takt_model_get_stats(model, &stats, &error) != TAKT_OK)
        return server_fail_library(&call->fault, NULL, &error);

    server_writer body = {0};
    put_server(&body, server);
    server_put_ladder_metrics(&body, server);
    if (call->served)
        server_put_count(&body, "takt_memory_planned_bytes", "The most that will be resident.",
                         call->served->planned_bytes);
    if (model) {
        const takt_plan *plan = takt_model_get_info(model)->plan;
        put_identity(&body, call);
        put_memory(&body, server, &stats, plan);
        put_load(&body, &stats, plan);
        put_work(&body, &stats, &call->served->stats_when_offered);
    }
    server_send(call->exchange, "text/plain; version=0.0.4; charset=utf-8", &body);
    return true;
}
