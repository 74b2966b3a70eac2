/* Prometheus's text format. */
#ifndef TAKT_SERVER_METRICS_PROMETHEUS_H
#define TAKT_SERVER_METRICS_PROMETHEUS_H

#include "server/http/writer.h"

typedef struct server_sample {
    const char *label;
    uint64_t value;
} server_sample;

/* With a NULL `type`, a name that ends in "_total" is a counter's, and any other a gauge's. */
void server_put_heading(server_writer *out, const char *name, const char *type, const char *help);

/* Each of these writes a whole metric, heading and all. */
void server_put_count(server_writer *out, const char *name, const char *help, uint64_t value);
void server_put_seconds(server_writer *out, const char *name, const char *help, double ms);
void server_put_samples(server_writer *out, const char *name, const char *help, const char *label,
                        const server_sample *samples, size_t count);

#endif
