/* What the server counts, for Prometheus. The library counts the rest. */
#ifndef TAKT_SERVER_METRICS_METRICS_H
#define TAKT_SERVER_METRICS_METRICS_H

#include "server/http/fault.h"
#include "server/server.h"

enum { SERVER_BUCKETS = 16, SERVER_FINISHES = TAKT_FINISH_DEADLINE + 1 };

typedef struct server_histogram {
    uint64_t counts[SERVER_BUCKETS + 1]; /* The last is of what no bucket holds. */
    double sum_ms;
} server_histogram;

typedef struct server_metrics {
    uint64_t requests;
    uint64_t abandoned_requests;
    uint64_t lost_log_lines;
    uint64_t refusals[SERVER_FAULT_KINDS];
    uint64_t finishes[SERVER_FINISHES];
    server_histogram queue;
    server_histogram first_token;
    server_histogram token_gap;
    size_t program_bytes; /* Resident before the load, outside the pool. */
} server_metrics;

void server_observe(server_histogram *histogram, double ms);

void server_put_ladder_metrics(server_writer *out, const takt_server *server);
void server_put_model_metrics(server_writer *out, takt_server *server);

#endif
