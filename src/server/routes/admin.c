/* POST /admin/models/ACTION */
#include "server/routes/admin.h"

#include <ctype.h>
#include <stdlib.h>

#include "server/http/pool.h"
#include "server/request/fields.h"
#include "server/routes/routes.h"
#include "server/state.h"

/* A change, and who is waiting for it. */
typedef struct server_errand {
    server_change change;
    server_exchange *exchange; /* NULL until the keeper has the change, and once the client left. */
    server_writer asker;       /* Members for the audit log. */
} server_errand;

static const char *const action_names[] = {
    [SERVER_LOAD] = "load",     [SERVER_SWAP] = "swap",         [SERVER_ROLL_BACK] = "rollback",
    [SERVER_UNLOAD] = "unload", [SERVER_SET_CANARY] = "canary", [SERVER_SET_SHADOW] = "shadow",
};

/* ---- The change, on the loop ---- */

static void put_change(server_writer *out, const server_change *change) {
    server_put_format(out, ",\"action\":\"%s\"", action_names[change->action]);
    server_put_member(out, "model", takt_text_of(change->name));
    server_put_member(out, "source", takt_text_of(change->source.path.text));
    server_put_member(out, "sha256", takt_text_of(change->sha256));
    server_put_member(out, "weights", takt_text_of(change->source.weights));
    server_put_member(out, "to", takt_text_of(change->to));
    if (change->action == SERVER_SET_CANARY || change->action == SERVER_SET_SHADOW)
        server_put_format(out, ",\"percent\":%g", (double)change->percent);
    if (change->is_forced)
        server_put(out, ",\"force\":true");
}

static void audit(takt_server *server, const server_errand *errand, const char *outcome) {
    server_writer members = {.is_vital = true};
    server_put_copy(&members, &errand->asker);
    put_change(&members, &errand->change);
    server_audit_admin(server, &members, outcome,
                       errand->change.has_failed ? &errand->change.fault : NULL);
}

static void free_errand(server_errand *errand) {
    server_writer_clear(&errand->asker);
    server_pool_free(errand);
}

static void answer(server_exchange *exchange, const server_change *change) {
    exchange->work = (server_work){0};
    put_change(&exchange->notes, change);
    if (change->has_failed) {
        server_send_fault(exchange, &change->fault);
        return;
    }
    server_writer body = {.is_vital = true};
    server_put(&body, "{");
    server_put_roster(&body, exchange->server);
    if (change->has_switched)
        server_put_format(&body, ",\"switch_ms\":%.3f,\"pause_ms\":%.3f", change->switch_ms,
                          change->pause_ms);
    server_put(&body, "}");
    server_send_json(exchange, &body);
}

void server_admin_collect(takt_server *server) {
    server_admin *admin = &server->admin;
    server_errand *errand = admin->errand;
    if (!errand || !errand->change.is_done)
        return;
    admin->errand = NULL;
    const bool has_failed = errand->change.has_failed;
    admin->done_changes += !has_failed;
    admin->refused_changes += has_failed;
    audit(server, errand, has_failed ? "refused" : "done");
    if (errand->exchange)
        answer(errand->exchange, &errand->change);
    free_errand(errand);
}

static void cancel(server_exchange *exchange) {
    server_errand *errand = exchange->work.state;
    exchange->work = (server_work){0};
    if (errand->exchange)
        errand->exchange = NULL;
    else
        free_errand(errand);
}

static void advance(server_exchange *exchange) {
    server_errand *errand = exchange->work.state;
    takt_server *server = exchange->server;
    if (errand->exchange)
        return;
    if (server->admin.errand) {
        server_fault fault;
        server_fault_set(&fault, SERVER_CONFLICT, NULL, "another change is being made");
        server_work_fail(exchange, &fault);
        return;
    }
    server->admin.errand = errand;
    errand->exchange = exchange;
    exchange->awaits_audit = false;
    server_put_asker(&errand->asker, exchange);
    audit(server, errand, "asked");

    server_change *change = &errand->change;
    if (server_keeper_give(&server->keeper, change))
        return;
    (void)server_fail_stopping(&change->fault);
    change->has_failed = true;
    change->is_done = true;
    server_admin_collect(server);
}

static const server_work_kind changing = {.advance = advance, .cancel = cancel};

/* ---- The request ---- */

/* The slot is an array of `most` characters. */
static bool read_line(server_call *call, const server_field *field, json_t *value, void *slot) {
    const takt_text text = takt_json_text(value);
    bool is_line = text.size > 0 && text.size < (size_t)field->most;
    for (size_t i = 0; is_line && i < text.size; i++)
        is_line = !iscntrl((unsigned char)text.bytes[i]);
    if (!is_line)
        return server_fail_value(call, "one line of 1 to %.0f bytes", field->most - 1);
    memcpy(slot, text.bytes, text.size);
    return true;
}

static bool read_name(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    if (!server_is_name(takt_json_text(value)))
        return server_fail_value(call, "a name of 1 to %d bytes, with no control characters",
                                 SERVER_NAME_BYTES - 1);
    server_keep_name(slot, takt_json_text(value));
    return true;
}

static bool read_digits(server_call *call, const server_field *field, json_t *value, void *slot) {
    const takt_text text = takt_json_text(value);
    const size_t count = (size_t)field->most;
    if (text.size != count || strspn(text.bytes, "0123456789abcdefABCDEF") != count)
        return server_fail_value(call, "a string of %zu hexadecimal digits", count);
    for (size_t i = 0; i < count; i++)
        ((char *)slot)[i] = (char)tolower((unsigned char)text.bytes[i]);
    return true;
}

static bool read_hash(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    char digits[17] = "";
    if (!read_digits(call, &(server_field){.most = 16}, value, digits))
        return false;
    *(uint64_t *)slot = strtoull(digits, NULL, 16);
    return *(uint64_t *)slot != 0 || server_fail_value(call, "a hash that 'takt doctor' gave");
}

#define IN_CHANGE(member) offsetof(server_change, member)
#define LINE(member)      read_line, IN_CHANGE(member), .most = sizeof((server_change){0}.member)

static const server_field source_fields[] = {
    {"path", LINE(source.path.text), .is_required = true},
    {"sha256", read_digits, IN_CHANGE(sha256), .most = 64},
    {"known_answer", read_hash, IN_CHANGE(source.known_answer)},
    {"weights", LINE(source.weights)},
    {"context", server_read_count, IN_CHANGE(source.context_tokens), 1, TAKT_MAX_CONTEXT},
    {"kv_tokens", server_read_count, IN_CHANGE(source.kv_tokens), 1, INT32_MAX},
    {0},
};

static const server_field load_fields[] = {
    {"model", read_name, IN_CHANGE(name), .is_required = true},
    {.more = source_fields},
};

static const server_field swap_fields[] = {
    {"model", read_name, IN_CHANGE(name)},
    {"force", server_read_flag, IN_CHANGE(is_forced)},
    {.more = source_fields},
};

static const server_field rollback_fields[] = {
    {"model", read_name, IN_CHANGE(name)},
    {"force", server_read_flag, IN_CHANGE(is_forced)},
    {0},
};

static const server_field unload_fields[] = {
    {"model", read_name, IN_CHANGE(name), .is_required = true},
    {0},
};

static const server_field share_fields[] = {
    {"model", read_name, IN_CHANGE(name)},
    {"to", read_name, IN_CHANGE(to)},
    {"percent", server_read_real, IN_CHANGE(percent), 0, 100, .is_required = true},
    {0},
};

static bool start(server_call *call, server_action action, const server_field *fields) {
    server_errand *errand = server_pool_take(sizeof *errand);
    if (!errand)
        return server_fail_buffers(&call->fault);
    errand->change.action = action;
    errand->asker.is_vital = true;
    if (!server_read_object(call, fields, call->body, &errand->change)) {
        free_errand(errand);
        return false;
    }
    call->exchange->work = (server_work){&changing, errand};
    return true;
}

bool server_answer_load(server_call *call) {
    return start(call, SERVER_LOAD, load_fields);
}

bool server_answer_swap(server_call *call) {
    return start(call, SERVER_SWAP, swap_fields);
}

bool server_answer_rollback(server_call *call) {
    return start(call, SERVER_ROLL_BACK, rollback_fields);
}

bool server_answer_unload(server_call *call) {
    return start(call, SERVER_UNLOAD, unload_fields);
}

bool server_answer_canary(server_call *call) {
    return start(call, SERVER_SET_CANARY, share_fields);
}

bool server_answer_shadow(server_call *call) {
    return start(call, SERVER_SET_SHADOW, share_fields);
}
