/* The metrics of the tasks, and of the remote rung. */
#include <inttypes.h>
#include <math.h>

#include "server/metrics/prometheus.h"
#include "server/state.h"

/* A task's name needs no escaping. */
typedef struct task_figures {
    const char *name;
    takt_task_stats stats;
} task_figures;

static void put_answers(server_writer *out, const task_figures *tasks, size_t count) {
    const char *name = "takt_task_answers_total";
    server_put_heading(out, name, NULL, "Tasks' answers, by the rung that gave them.");
    for (size_t i = 0; i < count; i++)
        for (takt_rung rung = TAKT_RUNG_NONE; rung <= TAKT_RUNG_REMOTE; rung++)
            server_put_format(out, "%s{task=\"%s\",rung=\"%s\"} %" PRIu64 "\n", name, tasks[i].name,
                              takt_rung_name(rung), tasks[i].stats.answers[rung]);
}

static void put_shortfalls(server_writer *out, const task_figures *tasks, size_t count) {
    const char *name = "takt_task_unsure_answers_total";
    server_put_heading(out, name, NULL, "Answers under their rung's threshold.");
    for (size_t i = 0; i < count; i++)
        server_put_format(out, "%s{task=\"%s\"} %" PRIu64 "\n", name, tasks[i].name,
                          tasks[i].stats.unsure_answers);
    name = "takt_task_deadlines_total";
    server_put_heading(out, name, NULL, "Texts whose time ran out on a local rung.");
    for (size_t i = 0; i < count; i++)
        server_put_format(out, "%s{task=\"%s\"} %" PRIu64 "\n", name, tasks[i].name,
                          tasks[i].stats.deadlines);
}

/* A figure that is not known yet has no sample. */
static void put_drift(server_writer *out, const char *name, const task_figures *task,
                      const char *of, double value) {
    if (!isnan(value))
        server_put_format(out, "%s{task=\"%s\",of=\"%s\"} %.6g\n", name, task->name, of, value);
}

static void put_drifts(server_writer *out, const task_figures *tasks, size_t count) {
    const char *name = "takt_task_drift_distance";
    server_put_heading(out, name, NULL,
                       "Kolmogorov-Smirnov: recent texts against the training set.");
    for (size_t i = 0; i < count; i++) {
        put_drift(out, name, &tasks[i], "length", tasks[i].stats.length_drift.distance);
        put_drift(out, name, &tasks[i], "confidence", tasks[i].stats.confidence_drift.distance);
    }
    name = "takt_task_drift_p_value";
    server_put_heading(out, name, NULL, "The chance of that distance if nothing had changed.");
    for (size_t i = 0; i < count; i++) {
        put_drift(out, name, &tasks[i], "length", tasks[i].stats.length_drift.p_value);
        put_drift(out, name, &tasks[i], "confidence", tasks[i].stats.confidence_drift.p_value);
    }
}

static void put_tasks(server_writer *out, const server_options *options) {
    task_figures tasks[SERVER_MAX_TASKS];
    for (size_t i = 0; i < options->task_count; i++) {
        tasks[i].name = takt_task_get_info(options->tasks[i])->name;
        takt_task_stats_init(&tasks[i].stats, sizeof tasks[i].stats);
        takt_task_get_stats(options->tasks[i], &tasks[i].stats, NULL);
    }
    put_answers(out, tasks, options->task_count);
    put_shortfalls(out, tasks, options->task_count);
    put_drifts(out, tasks, options->task_count);
}

static void put_remote(server_writer *out, remote_client *remote) {
    const remote_stats stats = remote_get_stats(remote);
    server_sample outcomes[REMOTE_OUTCOMES];
    for (size_t outcome = 0; outcome < REMOTE_OUTCOMES; outcome++)
        outcomes[outcome] = (server_sample){remote_outcome_names[outcome], stats.outcomes[outcome]};
    server_put_samples(out, "takt_remote_calls_total", "Calls to the remote endpoint.", "outcome",
                       outcomes, REMOTE_OUTCOMES);
    const server_sample states[] = {
        {"closed", stats.breaker == REMOTE_BREAKER_CLOSED},
        {"open", stats.breaker == REMOTE_BREAKER_OPEN},
        {"trying", stats.breaker == REMOTE_BREAKER_TRYING},
    };
    server_put_samples(out, "takt_remote_breaker", "1 for the circuit breaker's state.", "state",
                       states, TAKT_COUNT(states));
}

void server_put_ladder_metrics(server_writer *out, const takt_server *server) {
    if (server->options->task_count > 0)
        put_tasks(out, server->options);
    if (server->remote)
        put_remote(out, server->remote);
}
