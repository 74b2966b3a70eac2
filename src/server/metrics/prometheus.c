#include "server/metrics/prometheus.h"

#include <inttypes.h>

void server_put_heading(server_writer *out, const char *name, const char *type, const char *help) {
    if (!type)
        type = takt_ends_with(name, "_total") ? "counter" : "gauge";
    server_put_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void server_put_count(server_writer *out, const char *name, const char *help, uint64_t value) {
    server_put_heading(out, name, NULL, help);
    server_put_format(out, "%s %" PRIu64 "\n", name, value);
}

void server_put_seconds(server_writer *out, const char *name, const char *help, double ms) {
    server_put_heading(out, name, NULL, help);
    server_put_format(out, "%s %.6f\n", name, ms / 1000);
}

void server_put_samples(server_writer *out, const char *name, const char *help, const char *label,
                        const server_sample *samples, size_t count) {
    server_put_heading(out, name, NULL, help);
    for (size_t i = 0; i < count; i++)
        server_put_format(out, "%s{%s=\"%s\"} %" PRIu64 "\n", name, label, samples[i].label,
                          samples[i].value);
}
