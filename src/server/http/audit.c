#include "server/http/audit.h"

#include <errno.h>
#include <inttypes.h>

#include "server/state.h"

/* A client that tries for ever must not fill the disk. Refusals beyond these are only counted. */
enum { REFUSALS_AT_ONCE = 100, REFUSAL_PAUSE_MS = 10000 };

static void write_line(takt_server *server, const char *event, server_writer *members) {
    server_writer line = {.is_vital = true};
    server_log_begin_line(&line);
    server_put_format(&line, ",\"event\":\"%s\"", event);
    server_put_moved(&line, members);
    if (server->audit.log && !server_log_end_line(server->audit.log, &line))
        server->metrics.lost_log_lines++;
    server_writer_clear(&line);
}

void server_audit_admin(takt_server *server, server_writer *members, const char *outcome,
                        const server_fault *fault) {
    server_put_format(members, ",\"outcome\":\"%s\"", outcome);
    if (fault)
        server_put_member(members, "error", takt_text_of(fault->cause.message));
    write_line(server, "admin", members);
}

static bool allows_refusal(server_audit *audit) {
    const uint64_t now_ns = takt_os_now_ns();
    const uint64_t spent_ns =
        takt_time_after(takt_max(audit->allowance_spent_ns, now_ns), REFUSAL_PAUSE_MS);
    if (spent_ns > takt_time_after(now_ns, REFUSALS_AT_ONCE * REFUSAL_PAUSE_MS))
        return false;
    audit->allowance_spent_ns = spent_ns;
    return true;
}

static void own_up(takt_server *server) {
    if (server->audit.unlogged_refusals == 0)
        return;
    server_writer members = {.is_vital = true};
    server_put_format(&members, ",\"count\":%" PRIu64, server->audit.unlogged_refusals);
    write_line(server, "unlogged_refusals", &members);
    server->audit.unlogged_refusals = 0;
}

void server_audit_fault(server_exchange *exchange, const server_fault *fault) {
    takt_server *server = exchange->server;
    const bool is_refused_key = fault->kind == SERVER_WRONG_KEY;
    if (!server->audit.log || (!is_refused_key && !exchange->awaits_audit))
        return;
    if (is_refused_key && !allows_refusal(&server->audit)) {
        server->audit.unlogged_refusals++;
        return;
    }
    server_writer members = {.is_vital = true};
    server_put_asker(&members, exchange);
    if (is_refused_key) {
        own_up(server);
        write_line(server, "refused_key", &members);
    } else {
        server_audit_admin(server, &members, "refused", fault);
    }
}

takt_status server_audit_open(server_audit *audit, const char *path, takt_error *error) {
    if (!path)
        return TAKT_OK;
    FILE *file = takt_stream_open(path, "ab");
    if (!file)
        return takt_fail(error, TAKT_ERR_IO, "cannot write %s: %s", path, strerror(errno));
    return server_log_open(file, 0, &audit->log, error);
}

void server_audit_close(takt_server *server) {
    own_up(server);
    server_log_close(server->audit.log);
}
