#include "server/models/roster.h"

#include <stdlib.h>

server_model *server_model_hold(server_model *served) {
    served->holders++;
    return served;
}

void server_model_release(server_model *served) {
    if (served)
        served->holders--;
}

takt_stats server_model_stats(const server_model *served) {
    takt_stats stats;
    takt_stats_init(&stats, sizeof stats);
    takt_model_get_stats(served->model, &stats, NULL);
    return stats;
}

uint64_t server_model_bytes(const takt_plan *plan) {
    return plan->total_bytes - plan->runtime_bytes - plan->host_bytes;
}

/* ---- Names ---- */

void server_keep_name(char kept[SERVER_NAME_BYTES], takt_text name) {
    takt_error line;
    const size_t size = takt_min(name.size, SERVER_NAME_BYTES - 1);
    takt_error_set(&line, TAKT_OK, "%.*s", (int)size, size > 0 ? name.bytes : "");
    memcpy(kept, line.message, size);
    kept[size] = '\0';
}

bool server_is_name(takt_text name) {
    char kept[SERVER_NAME_BYTES];
    server_keep_name(kept, name);
    return name.size > 0 && takt_text_is(name, kept);
}

/* ---- Looking ---- */

server_slot *server_roster_find(server_roster *roster, takt_text name) {
    for (size_t i = 0; i < SERVER_MAX_MODELS; i++)
        if (takt_text_is(name, roster->slots[i].name))
            return &roster->slots[i];
    return NULL;
}

server_model *server_roster_next(const server_roster *roster, const server_model *served) {
    if (served && served->is_retired)
        return served->next_retired;
    const server_slot *slot = served ? served->slot + 1 : roster->slots;
    for (; slot < roster->slots + SERVER_MAX_MODELS; slot++)
        if (slot->served)
            return slot->served;
    return roster->retired;
}

uint64_t server_roster_bytes(const server_roster *roster) {
    uint64_t bytes = 0;
    for (const server_model *served = NULL; (served = server_roster_next(roster, served));)
        bytes += server_model_bytes(takt_model_get_info(served->model)->plan);
    return bytes;
}

void server_add_work(takt_stats *sum, const takt_stats *now, const server_model *served) {
    const takt_stats *start = &served->stats_when_offered;
    sum->steps += now->steps - start->steps;
    sum->late_steps += now->late_steps - start->late_steps;
    sum->step_ms += now->step_ms - start->step_ms;
    sum->pauses += now->pauses - start->pauses;
    sum->prompt_tokens += now->prompt_tokens - start->prompt_tokens;
    sum->cached_tokens += now->cached_tokens - start->cached_tokens;
    sum->generated_tokens += now->generated_tokens - start->generated_tokens;
    sum->drafted_tokens += now->drafted_tokens - start->drafted_tokens;
    sum->accepted_tokens += now->accepted_tokens - start->accepted_tokens;
    sum->mask_ms += now->mask_ms - start->mask_ms;
    sum->saved_prefix_bytes += now->saved_prefix_bytes - start->saved_prefix_bytes;
    sum->reused_replies += now->reused_replies - start->reused_replies;
}

bool server_roster_knows(server_roster *roster, takt_text name) {
    takt_mutex_lock(&roster->mutex);
    const bool knows = name.size > 0 && server_roster_find(roster, name);
    takt_mutex_unlock(&roster->mutex);
    return knows;
}

static bool takes(const server_slot *slot, server_input_kind kind) {
    if (kind == SERVER_PICTURES)
        return slot->served && takt_model_get_info(slot->served->model)->takes_pictures;
    return slot->name[0] && slot->is_speech == (kind == SERVER_SPEECH);
}

static server_slot *first_taker(server_roster *roster, server_input_kind kind) {
    for (size_t i = 0; i < SERVER_MAX_MODELS; i++)
        if (takes(&roster->slots[i], kind))
            return &roster->slots[i];
    return NULL;
}

bool server_roster_takes(server_roster *roster, server_input_kind kind) {
    takt_mutex_lock(&roster->mutex);
    const bool has_taker = first_taker(roster, kind) != NULL;
    takt_mutex_unlock(&roster->mutex);
    return has_taker;
}

bool server_roster_serves_main(server_roster *roster) {
    takt_mutex_lock(&roster->mutex);
    const bool serves = roster->slots[0].served && !roster->slots[0].is_speech;
    takt_mutex_unlock(&roster->mutex);
    return serves;
}

takt_status server_roster_check(server_roster *roster, takt_error *error) {
    takt_status status = TAKT_OK;
    takt_mutex_lock(&roster->mutex);
    for (size_t i = 0; i < SERVER_MAX_MODELS && status == TAKT_OK; i++) {
        const takt_error *trouble = &roster->slots[i].trouble;
        if (trouble->status != TAKT_OK)
            status = takt_fail(error, trouble->status, "%s", trouble->message);
    }
    takt_mutex_unlock(&roster->mutex);
    return status;
}

/* ---- Picking ---- */

/* Requests with no conversation are dealt out in turn, so that the share is exact. */
static server_model *take_share(server_share *share, server_input_kind kind,
                                uint64_t conversation) {
    enum { LOTS = 1000000 };
    if (!share->to || !share->to->served || share->to->is_changing || !takes(share->to, kind))
        return NULL;
    if (conversation != 0) {
        const float drawn_percent = (float)(conversation % LOTS) * 100 / (float)LOTS;
        return drawn_percent < share->percent ? share->to->served : NULL;
    }
    share->owed_percent += share->percent;
    if (share->owed_percent < 100)
        return NULL;
    share->owed_percent -= 100;
    return share->to->served;
}

static server_pick pick_from(server_slot *slot, server_input_kind kind, bool may_divert,
                             uint64_t conversation) {
    if (slot->is_speech != (kind == SERVER_SPEECH))
        return (server_pick){.is_misfit = true};
    if (!slot->served || slot->is_changing)
        return (server_pick){.must_wait = slot->is_changing, .trouble = slot->trouble};
    server_model *canary = may_divert ? take_share(&slot->canary, kind, conversation) : NULL;
    server_model *shadow = may_divert && !canary ? take_share(&slot->shadow, SERVER_TEXT, 0) : NULL;
    server_model *served = canary ? canary : slot->served;
    served->slot->requests++;
    return (server_pick){server_model_hold(served), shadow ? server_model_hold(shadow) : NULL};
}

server_pick server_roster_pick(server_roster *roster, takt_text name, server_input_kind kind,
                               bool may_divert, uint64_t conversation) {
    takt_mutex_lock(&roster->mutex);
    server_slot *slot = name.size > 0 ? server_roster_find(roster, name) : NULL;
    if (!slot && kind == SERVER_SPEECH)
        slot = first_taker(roster, kind);
    const server_pick pick =
        pick_from(slot ? slot : &roster->slots[0], kind, may_divert, conversation);
    takt_mutex_unlock(&roster->mutex);
    return pick;
}

/* ---- Changing ---- */

void server_roster_switch(server_roster *roster, server_slot *slot, server_model *served) {
    takt_mutex_lock(&roster->mutex);
    server_model *old = slot->served;
    slot->served = served;
    if (served) {
        memcpy(slot->name, served->name, sizeof slot->name);
        slot->is_speech = served->source.is_speech;
        slot->is_changing = false;
        slot->trouble = (takt_error){0};
    }
    if (old) {
        old->is_leaving = true;
        old->is_retired = true;
        old->next_retired = roster->retired;
        roster->retired = old;
    }
    takt_mutex_unlock(&roster->mutex);
}

static server_model *take_unheld(server_roster *roster) {
    takt_mutex_lock(&roster->mutex);
    server_model **link = &roster->retired;
    while (*link && (*link)->holders > 0)
        link = &(*link)->next_retired;
    server_model *served = *link;
    if (served) {
        *link = served->next_retired;
        const takt_stats last = server_model_stats(served);
        server_add_work(&roster->past_work, &last, served);
    }
    takt_mutex_unlock(&roster->mutex);
    return served;
}

bool server_roster_reap(server_roster *roster) {
    for (server_model *served = take_unheld(roster); served; served = take_unheld(roster)) {
        takt_model_free(served->model);
        free(served);
    }
    return !roster->retired;
}

void server_roster_open(server_roster *roster) {
    takt_mutex_init(&roster->mutex);
}

void server_roster_close(server_roster *roster) {
    for (size_t i = 0; i < SERVER_MAX_MODELS; i++)
        server_roster_switch(roster, &roster->slots[i], NULL);
    server_roster_reap(roster);
    takt_mutex_destroy(&roster->mutex);
}
