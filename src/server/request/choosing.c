#include "server/request/choosing.h"

#include "base/json.h"
#include "server/request/readiness.h"
#include "server/state.h"

/* A deadline that is no number is refused later, when the body is read in earnest. */
static bool park(server_call *call) {
    const json_t *deadline = json_object_get(call->body, "deadline_ms");
    const double ms = json_is_number(deadline) ? json_number_value(deadline) : -1;
    const uint64_t until_ns = server_deadline_ns(
        call->exchange, ms >= 0 && ms <= INT32_MAX ? (uint32_t)ms : TAKT_UNLIMITED);
    if (takt_os_now_ns() >= until_ns)
        return server_fail(&call->fault, SERVER_DEADLINE, "deadline_ms",
                           "the deadline passed while the model was being swapped");
    takt_server *server = call->exchange->server;
    if (server_reader_parked_count(&server->reader) >= server->options->places)
        return server_fail(&call->fault, SERVER_QUEUE_FULL, NULL,
                           "the queue is full while the model is being swapped");
    call->parked_until_ns = until_ns;
    return false;
}

static bool fail_misfit(server_call *call, server_input_kind kind) {
    if (kind != SERVER_SPEECH)
        return server_fail(&call->fault, SERVER_UNSUPPORTED, "model",
                           "the model is a speech model, which takes no text; it answers at "
                           "/v1/audio/transcriptions");
    if (!server_roster_takes(&call->exchange->server->roster, SERVER_SPEECH))
        return server_fail(&call->fault, SERVER_UNSUPPORTED, NULL, SERVER_NO_SPEECH);
    return server_fail(&call->fault, SERVER_UNSUPPORTED, "model",
                       "the model is a language model, which transcribes nothing; name the speech "
                       "model, or any that the server does not have");
}

static bool pick_model(server_call *call, takt_text name, server_input_kind kind, bool may_divert,
                       server_pick *pick) {
    takt_server *server = call->exchange->server;
    if (!server->has_started && server->options->model_count > 0)
        return server_check_started(server, &call->fault);
    if (!server_check_engine(server, &call->fault))
        return false;

    *pick =
        server_roster_pick(&server->roster, name, kind, may_divert, call->exchange->conversation);
    if (pick->served)
        return true;
    if (pick->is_misfit)
        return fail_misfit(call, kind);
    if (pick->must_wait)
        return park(call);
    if (pick->trouble.status != TAKT_OK)
        return server_fail(&call->fault, SERVER_NOT_READY, NULL, "%s", pick->trouble.message);
    return server_fail_no_model(&call->fault);
}

static bool choose(server_call *call, server_input_kind kind, bool may_divert) {
    /* Pictures are decoded for one model, so a call that is made again keeps the one it had. */
    const server_media *media = call->media;
    if (media && media->is_awaited) {
        call->served = server_model_hold(media->served);
        call->shadow = media->shadow ? server_model_hold(media->shadow) : NULL;
        return true;
    }
    const takt_text name = takt_json_member_text(call->body, "model");
    server_pick pick = {0};
    const bool has_model = pick_model(call, name, kind, may_divert, &pick);
    call->served = pick.served;
    call->shadow = pick.shadow;
    return has_model;
}

bool server_choose_model(server_call *call, bool may_divert) {
    const bool has_pictures = server_media_has(call->media, SERVER_PICTURES);
    return choose(call, has_pictures ? SERVER_PICTURES : SERVER_TEXT, may_divert);
}

bool server_choose_speech_model(server_call *call) {
    return choose(call, SERVER_SPEECH, true);
}

bool server_choose_listener(server_call *call, server_model **listener) {
    server_pick pick = {0};
    const bool has_model = pick_model(call, (takt_text){0}, SERVER_SPEECH, false, &pick);
    *listener = pick.served;
    return has_model;
}
