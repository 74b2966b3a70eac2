/* GET /admin/models */
#include <inttypes.h>

#include "server/routes/routes.h"
#include "server/state.h"

static void put_model(server_writer *out, const server_model *served) {
    const takt_model_info *info = takt_model_get_info(served->model);
    const server_source *source = &served->source;
    server_put_member(out, "path", takt_text_of(source->path.text));
    server_put_format(
        out,
        ",\"weights\":\"%s\",\"weights_hash\":\"%016" PRIx64 "\",\"known_answer\":\"%016" PRIx64
        "\",\"context\":%u,\"kv_tokens\":%u,\"bytes\":%" PRIu64 ",\"loaded_at\":%" PRId64,
        info->weights, source->weights_hash, source->known_answer, source->context_tokens,
        source->kv_tokens, server_model_bytes(info->plan), served->offered_at);
}

static void put_share(server_writer *out, const char *name, const server_share *share) {
    if (!share->to)
        return;
    server_put_format(out, ",\"%s\":{\"percent\":%g", name, (double)share->percent);
    server_put_member(out, "to", takt_text_of(share->to->name));
    server_put(out, "}");
}

static const char *state_of(const server_slot *slot) {
    if (slot->is_changing)
        return "changing";
    return slot->served ? "serving" : "failed";
}

static void put_slot(server_writer *out, const server_slot *slot) {
    server_put_format(out, "{\"state\":\"%s\"", state_of(slot));
    server_put_member(out, "model", takt_text_of(slot->name));
    if (slot->served)
        put_model(out, slot->served);
    server_put_member(out, "error", takt_text_of(slot->trouble.message));
    server_put_member(out, "previous", takt_text_of(slot->previous.path.text));
    put_share(out, "canary", &slot->canary);
    put_share(out, "shadow", &slot->shadow);
    server_put(out, "}");
}

void server_put_roster(server_writer *out, takt_server *server) {
    server_roster *roster = &server->roster;
    takt_mutex_lock(&roster->mutex);
    server_put(out, "\"models\":[");
    for (size_t i = 0; i < SERVER_MAX_MODELS; i++) {
        if (!roster->slots[i].name[0])
            continue;
        server_put(out, i > 0 ? "," : "");
        put_slot(out, &roster->slots[i]);
    }
    size_t retired_count = 0;
    for (const server_model *old = roster->retired; old; old = old->next_retired)
        retired_count++;
    const uint64_t planned_bytes = server->options->fixed_bytes + server_roster_bytes(roster);
    takt_mutex_unlock(&roster->mutex);
    server_put_format(
        out, "],\"retiring\":%zu,\"planned_bytes\":%" PRIu64 ",\"budget_bytes\":%" PRIu64,
        retired_count, planned_bytes, takt_runtime_get_info(server->runtime)->memory_bytes);
}

bool server_answer_roster(server_call *call) {
    server_writer body = {0};
    server_put(&body, "{");
    server_put_roster(&body, call->exchange->server);
    server_put(&body, "}");
    server_send_json(call->exchange, &body);
    return true;
}
