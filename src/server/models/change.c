#include "server/models/change.h"

#include "server/models/install.h"
#include "server/state.h"

/* Each function here that returns false has set the change's fault. */

static bool conclude(server_change *change, takt_status status, const takt_error *error) {
    if (status == TAKT_ERR_CANCELLED)
        return server_fail_stopping(&change->fault);
    if (status == TAKT_ERR_BUSY)
        return server_fail(&change->fault, SERVER_CONFLICT, NULL, "%s", error->message);
    return status == TAKT_OK ||
           server_fail(&change->fault, SERVER_MODEL_REFUSED, "path", "%s", error->message);
}

static bool find_source(const takt_server *server, server_change *change) {
    const server_loader *loader = &server->options->loader;
    takt_error error;
    server_source *source = &change->source;
    if (!conclude(change, loader->find(loader->user, source, change->sha256, &error), &error))
        return false;
    source->may_shrink = source->kv_tokens == 0;
    if (source->is_speech && (source->context_tokens > 0 || source->kv_tokens > 0))
        return server_fail(&change->fault, SERVER_UNSUPPORTED,
                           source->context_tokens > 0 ? "context" : "kv_tokens",
                           "a speech model's context and pool are its own");
    return true;
}

static const char *kind_name(bool is_speech) {
    return is_speech ? "speech" : "language";
}

static bool load(takt_server *server, server_change *change) {
    if (server_roster_find(&server->roster, takt_text_of(change->name)) ||
        strcmp(change->name, server->encoder_name) == 0)
        return server_fail(&change->fault, SERVER_CONFLICT, "model",
                           "a model is already named %s; swap it, or choose another name",
                           change->name);
    server_slot *slot = server_roster_find(&server->roster, takt_text_of(""));
    if (!slot)
        return server_fail(&change->fault, SERVER_CONFLICT, "model",
                           "the server already has %d models, which is the limit",
                           SERVER_MAX_MODELS);
    if (!find_source(server, change))
        return false;
    takt_error error;
    return conclude(change, server_install(server, slot, change, &error), &error);
}

static bool swap(takt_server *server, server_slot *slot, server_change *change) {
    if (!find_source(server, change))
        return false;
    if (change->source.is_speech != slot->is_speech)
        return server_fail(&change->fault, SERVER_MODEL_REFUSED, "path",
                           "%.200s is a %s model, and cannot be swapped for a %s model", slot->name,
                           kind_name(slot->is_speech), kind_name(change->source.is_speech));
    takt_error error = {0};
    return conclude(change, server_replace(server, slot, change, &error), &error);
}

static bool roll_back(takt_server *server, server_slot *slot, server_change *change) {
    if (!slot->previous.path.text[0])
        return server_fail(&change->fault, SERVER_CONFLICT, "model",
                           "%s has had no other model since the server started", slot->name);
    change->source = slot->previous;
    takt_error error = {0};
    return conclude(change, server_replace(server, slot, change, &error), &error);
}

static bool unload(takt_server *server, server_slot *slot, server_change *change) {
    server_roster *roster = &server->roster;
    if (slot == roster->slots)
        return server_fail(&change->fault, SERVER_CONFLICT, "model",
                           "%s is the main model, which can only be swapped", slot->name);
    for (const server_slot *other = roster->slots; other < roster->slots + SERVER_MAX_MODELS;
         other++)
        if (other->canary.to == slot || other->shadow.to == slot)
            return server_fail(&change->fault, SERVER_CONFLICT, "model",
                               "%.200s has a share of the requests to %.200s; set that to 0 first",
                               slot->name, other->name);
    /* The name goes first, so that no request finds it with no model. */
    takt_mutex_lock(&roster->mutex);
    *slot = (server_slot){.served = slot->served};
    takt_mutex_unlock(&roster->mutex);
    server_roster_switch(roster, slot, NULL);

    const server_loader *loader = &server->options->loader;
    if (loader->save)
        loader->save(loader->user, (size_t)(slot - roster->slots), NULL, &(takt_error){0});
    return true;
}

static bool set_share(takt_server *server, server_slot *slot, server_change *change) {
    server_slot *to = NULL;
    if (change->percent > 0) {
        to = change->to[0] ? server_roster_find(&server->roster, takt_text_of(change->to)) : NULL;
        if (!to || to == slot)
            return server_fail(&change->fault, SERVER_INVALID_VALUE, "to",
                               "'to' must name another model that is loaded");
        if (to->is_speech != slot->is_speech)
            return server_fail(&change->fault, SERVER_INVALID_VALUE, "to",
                               "'to' must name another %s model", kind_name(slot->is_speech));
        if (slot->is_speech && change->action == SERVER_SET_SHADOW)
            return server_fail(&change->fault, SERVER_UNSUPPORTED, "model",
                               "a speech model can have a canary, but no shadow");
    }
    takt_mutex_lock(&server->roster.mutex);
    *(change->action == SERVER_SET_CANARY ? &slot->canary : &slot->shadow) =
        (server_share){to, change->percent};
    takt_mutex_unlock(&server->roster.mutex);
    return true;
}

static bool act(takt_server *server, server_change *change) {
    if (change->action == SERVER_LOAD)
        return load(server, change);
    if (!change->name[0])
        memcpy(change->name, server->roster.slots[0].name, sizeof change->name);
    server_slot *slot = server_roster_find(&server->roster, takt_text_of(change->name));
    if (!slot || !slot->name[0])
        return server_fail(&change->fault, SERVER_NOT_FOUND, "model",
                           "no model is named '%s'; load one", change->name);
    switch (change->action) {
    case SERVER_SWAP:
        return swap(server, slot, change);
    case SERVER_ROLL_BACK:
        return roll_back(server, slot, change);
    case SERVER_UNLOAD:
        return unload(server, slot, change);
    default:
        return set_share(server, slot, change);
    }
}

void server_make_change(takt_server *server, server_change *change) {
    change->has_failed = !act(server, change);
    /* So that the reply tells of the memory as it will stay. */
    server_roster_reap(&server->roster);
    change->is_done = true;
    takt_runtime_wake(server->runtime);
}
