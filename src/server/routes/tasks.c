/* GET /v1/tasks */
#include "server/routes/tasks.h"

#include "server/routes/routes.h"
#include "server/state.h"

static const takt_task_info *info_of(const takt_server *server, size_t index) {
    return takt_task_get_info(server->tasks[index].task);
}

static const char *route_of(bool has_labels) {
    return has_labels ? "/v1/classify" : "/v1/extract";
}

server_task *server_find_task(server_call *call, takt_text name, bool has_labels) {
    takt_server *server = call->exchange->server;
    server_task *found = NULL;
    size_t count = 0;
    char names[256] = "";
    for (size_t i = 0; i < server->options->task_count; i++) {
        const takt_task_info *info = info_of(server, i);
        const bool suits = (info->labels != NULL) == has_labels;
        if (takt_text_is(name, info->name) && suits)
            return &server->tasks[i];
        if (takt_text_is(name, info->name)) {
            server_fault_set(&call->fault, SERVER_INVALID_VALUE, "task", "the task %s is for %s",
                             info->name, route_of(!has_labels));
            return NULL;
        }
        if (suits) {
            found = &server->tasks[i];
            count++;
            takt_append_name(names, sizeof names, info->name);
        }
    }
    if (count == 1 && !name.bytes)
        return found;
    if (count == 0)
        server_fault_set(&call->fault, SERVER_NOT_FOUND, "task",
                         "the server has no task for %s; see --task", route_of(has_labels));
    else
        server_fault_set(&call->fault, name.bytes ? SERVER_NOT_FOUND : SERVER_MISSING_FIELD, "task",
                         "'task' must be one of: %s", names);
    return NULL;
}

static void put_rungs(server_writer *out, takt_server *server, const takt_task_info *info) {
    const bool has_model = server_roster_serves_main(&server->roster);
    const char *comma = "";
    for (takt_rung rung = TAKT_RUNG_RULES; rung <= TAKT_RUNG_REMOTE; rung++) {
        const bool is_absent = (rung == TAKT_RUNG_MODEL && !has_model) ||
                               (rung == TAKT_RUNG_REMOTE && (!server->remote || info->is_private));
        if (is_absent || !(info->rungs & 1U << rung))
            continue;
        server_put_format(out, "%s\"%s\"", comma, takt_rung_name(rung));
        comma = ",";
    }
}

static void put_task(server_writer *out, takt_server *server, const takt_task_info *info) {
    server_put(out, "{\"name\":");
    server_put_string(out, takt_text_of(info->name));
    if (info->labels) {
        for (size_t i = 0; i < info->label_count; i++) {
            server_put(out, i > 0 ? "," : ",\"labels\":[");
            server_put_string(out, takt_text_of(info->labels[i]));
        }
        server_put(out, "]");
    } else {
        server_put(out, ",\"schema\":");
        server_put(out, info->schema);
    }
    server_put(out, ",\"rungs\":[");
    put_rungs(out, server, info);
    server_put_format(out, "],\"deadline_ms\":%u,\"text_bytes\":%u,\"private\":%s}",
                      info->deadline_ms, info->text_bytes, info->is_private ? "true" : "false");
}

bool server_answer_tasks(server_call *call) {
    takt_server *server = call->exchange->server;
    server_writer body = {0};
    server_put(&body, "{\"object\":\"list\",\"data\":[");
    for (size_t i = 0; i < server->options->task_count; i++) {
        server_put(&body, i > 0 ? "," : "");
        put_task(&body, server, info_of(server, i));
    }
    server_put(&body, "]}");
    server_send_json(call->exchange, &body);
    return true;
}
