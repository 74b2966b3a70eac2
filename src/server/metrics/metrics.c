#include "server/metrics/metrics.h"

#include <inttypes.h>

#include "server/generation/generation.h"
#include "server/http/pool.h"
#include "server/metrics/prometheus.h"
#include "server/request/readiness.h"
#include "server/routes/routes.h"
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

static void put_media(server_writer *out, const server_decoder *decoder) {
    server_put_count(out, "takt_media_requests",
                     "Requests whose pictures or recordings are being read, or wait to be.",
                     decoder->open_count);
    server_put_count(out, "takt_upload_bytes", "Held by bodies that are past the limit for text.",
                     server_pool_borrowed_bytes());
    server_put_count(out, "takt_pictures_total", "Pictures that were decoded.", decoder->pictures);
    server_put_seconds(out, "takt_picture_seconds_total", "Time spent decoding and scaling them.",
                       takt_milliseconds(decoder->picture_ns));
    server_put_count(out, "takt_recordings_total", "Recordings that were transcribed to their end.",
                     decoder->recordings);
    server_put_seconds(out, "takt_recording_seconds_total", "How long those recordings are.",
                       (double)decoder->recording_ms);
}

static void put_health(server_writer *out, takt_server *server) {
    server_fault fault;
    server_put_count(out, "takt_ready", "1 if the server takes requests.",
                     server_check_ready(server, &fault));
    server_put_count(out, "takt_healthy", "0 if the engine has stalled for --watchdog-ms.",
                     server_check_engine(server, &fault));
    server_put_seconds(out, "takt_stalled_seconds", "How long the step at hand has taken so far.",
                       takt_runtime_stalled_ms(server->runtime));
    const server_sample changes[] = {
        {"done", server->admin.done_changes},
        {"refused", server->admin.refused_changes},
    };
    server_put_samples(out, "takt_model_changes_total", "Changes that administrators asked for.",
                       "outcome", changes, TAKT_COUNT(changes));
    server_put_count(out, "takt_prefix_save_failures_total",
                     "Times that a prefix cache could not be saved.", server->keeper.failed_saves);
}

bool server_answer_metrics(server_call *call) {
    takt_server *server = call->exchange->server;
    server_writer body = {0};
    put_health(&body, server);
    put_server(&body, server);
    put_media(&body, &server->decoder);
    server_put_ladder_metrics(&body, server);
    if (server->has_started)
        server_put_model_metrics(&body, server);
    server_send(call->exchange, "text/plain; version=0.0.4; charset=utf-8", &body);
    return true;
}
