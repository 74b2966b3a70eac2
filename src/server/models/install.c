#include "server/models/install.h"

#include <stdlib.h>
#include <time.h>

#include "server/state.h"

static size_t index_of(const takt_server *server, const server_slot *slot) {
    return (size_t)(slot - server->roster.slots);
}

/* ---- A model, from its source to the moment before it serves ---- */

static takt_status give_to_tasks(const takt_server *server, takt_model *model, takt_error *error) {
    for (size_t i = 0; i < server->options->task_count; i++) {
        takt_task *task = server->tasks[i].task;
        if (takt_task_get_info(task)->rungs & 1U << TAKT_RUNG_MODEL)
            TAKT_TRY(takt_task_set_model(task, model, error));
    }
    return TAKT_OK;
}

/* The tasks have the main model. If one cannot use it, all go back to the one that they had. */
static takt_status move_tasks(const takt_server *server, takt_model *model, takt_error *error) {
    const takt_status status = give_to_tasks(server, model, error);
    const server_model *old = server->roster.slots[0].served;
    if (status != TAKT_OK && (!old || give_to_tasks(server, old->model, NULL) != TAKT_OK))
        give_to_tasks(server, NULL, NULL);
    return status;
}

static takt_status prepare(const takt_server *server, server_model *served, takt_error *error) {
    const server_options *options = server->options;
    const server_loader *loader = &options->loader;
    const size_t slot = index_of(server, served->slot);
    server_source *source = &served->source;
    source->stamp = loader->stamp(source->path.text);
    TAKT_TRY(loader->load(loader->user, slot, source, &served->model, error));
    if (slot == 0 && !source->is_speech)
        TAKT_TRY(move_tasks(server, served->model, error));

    served->date = options->date;
    served->places = takt_model_get_info(served->model)->plan->streams + options->queue;
    served->offered_at = time(NULL);
    server_learn_tool_syntax(takt_model_tokenizer(served->model), served->date,
                             &served->tool_syntax);
    served->stats_when_offered = server_model_stats(served);
    return TAKT_OK;
}

/* `change` may be NULL. */
static takt_status install(takt_server *server, server_slot *slot, const char *name,
                           const server_source *source, server_change *change, takt_error *error) {
    server_model *served = calloc(1, sizeof *served);
    if (!served)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    served->slot = slot;
    served->source = *source;
    server_keep_name(served->name, takt_text_of(name));
    const takt_status status = prepare(server, served, error);
    if (status != TAKT_OK) {
        takt_model_free(served->model);
        free(served);
        return status;
    }
    const uint64_t start_ns = takt_os_now_ns();
    server_roster_switch(&server->roster, slot, served);
    server_reader_resume(&server->reader);
    if (change) {
        change->has_switched = true;
        change->switch_ms = takt_milliseconds(takt_os_now_ns() - start_ns);
    }
    return TAKT_OK;
}

static void note_trouble(takt_server *server, server_slot *slot, const takt_error *cause) {
    takt_mutex_lock(&server->roster.mutex);
    slot->is_changing = false;
    takt_error_set(&slot->trouble, cause->status, "the model %.100s is not served: %s", slot->name,
                   cause->message);
    takt_mutex_unlock(&server->roster.mutex);
    server_reader_resume(&server->reader);
}

takt_status server_add_model(takt_server *server, size_t index, const server_source *source,
                             takt_error *error) {
    server_slot *slot = &server->roster.slots[index];
    takt_mutex_lock(&server->roster.mutex);
    slot->is_speech = source->is_speech;
    takt_mutex_unlock(&server->roster.mutex);
    const takt_status status = install(server, slot, slot->name, source, NULL, error);
    if (status != TAKT_ERR_CHECK)
        return status;
    note_trouble(server, slot, error);
    return TAKT_OK;
}

/* Retired models give their room back soon, so they are worth waiting for. */
static takt_status install_beside(takt_server *server, server_slot *slot, const char *name,
                                  const server_source *source, server_change *change,
                                  takt_error *error) {
    const takt_status status = install(server, slot, name, source, change, error);
    if (status != TAKT_ERR_BUDGET || !server->roster.retired)
        return status;
    TAKT_TRY(server_keeper_await(&server->keeper, NULL, error));
    return install(server, slot, name, source, change, error);
}

takt_status server_install(takt_server *server, server_slot *slot, server_change *change,
                           takt_error *error) {
    return install_beside(server, slot, change->name, &change->source, change, error);
}

/* ---- Replacing one ---- */

static uint64_t gpu_room_bytes(const takt_server *server, const server_model *old) {
    uint64_t bytes = takt_runtime_get_info(server->runtime)->gpu_memory_bytes;
    for (const server_model *other = NULL; (other = server_roster_next(&server->roster, other));)
        bytes -= other == old ? 0 : takt_model_get_info(other->model)->plan->gpu_bytes;
    return bytes;
}

/* All that can be known to fail while the old model still serves. */
static takt_status check_turn(const takt_server *server, const server_model *old,
                              const server_source *source, bool is_forced, takt_error *error) {
    const server_loader *loader = &server->options->loader;
    takt_plan plan;
    takt_plan_init(&plan, sizeof plan);
    const takt_status status =
        loader->plan(loader->user, index_of(server, old->slot), source, &plan, error);
    if (status != TAKT_OK && status != TAKT_ERR_BUDGET)
        return status;
    if (plan.total_bytes == 0 && !is_forced)
        return takt_fail(error, status,
                         "%.300s, so it cannot be checked while the old model serves; give "
                         "\"force\": true to go on anyway",
                         error->message);

    const uint64_t others_bytes = server->options->fixed_bytes +
                                  server_roster_bytes(&server->roster) -
                                  server_model_bytes(takt_model_get_info(old->model)->plan);
    const uint64_t room_bytes = takt_runtime_get_info(server->runtime)->memory_bytes - others_bytes;
    if (server_model_bytes(&plan) > room_bytes)
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "it needs %zu MiB with a context of %u tokens, and even without the old "
                         "model the budget has %zu",
                         takt_mib(server_model_bytes(&plan)), plan.context_tokens,
                         (size_t)(room_bytes / TAKT_MIB));
    const uint64_t gpu_bytes = gpu_room_bytes(server, old);
    if (plan.gpu_bytes > gpu_bytes)
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "it needs %zu MiB with a context of %u tokens, and even without the old "
                         "model the GPU's budget has %zu",
                         takt_mib(plan.gpu_bytes), plan.context_tokens,
                         (size_t)(gpu_bytes / TAKT_MIB));
    if (!is_forced && loader->stamp(old->source.path.text) != old->source.stamp)
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "both models do not fit, and %.200s has changed since it was loaded, so "
                         "the old one could not come back; give \"force\": true to go on anyway",
                         old->source.path.text);
    return TAKT_OK;
}

static void hold_back_requests(takt_server *server, server_slot *slot, bool holds_back) {
    takt_mutex_lock(&server->roster.mutex);
    slot->is_changing = holds_back;
    slot->served->is_leaving = holds_back;
    takt_mutex_unlock(&server->roster.mutex);
    server_reader_resume(&server->reader);
}

/* Unloads the slot's model once its requests have ended. If they do not, it serves on. */
static takt_status withdraw(takt_server *server, server_slot *slot, takt_error *error) {
    hold_back_requests(server, slot, true);
    const takt_status status = server_keeper_await(&server->keeper, slot->served, error);
    if (status != TAKT_OK) {
        hold_back_requests(server, slot, false);
        return status;
    }
    server_roster_switch(&server->roster, slot, NULL);
    if (index_of(server, slot) == 0)
        give_to_tasks(server, NULL, NULL);
    server_roster_reap(&server->roster);
    return TAKT_OK;
}

static takt_status install_in_turn(takt_server *server, server_slot *slot,
                                   const server_source *source, server_change *change,
                                   takt_error *error) {
    TAKT_TRY(check_turn(server, slot->served, source, change->is_forced, error));
    const server_source old = slot->served->source;
    const uint64_t start_ns = takt_os_now_ns();
    TAKT_TRY(withdraw(server, slot, error));
    const takt_status status = install(server, slot, slot->name, source, change, error);
    change->pause_ms = takt_milliseconds(takt_os_now_ns() - start_ns);

    takt_error cause;
    if (status == TAKT_OK || install(server, slot, slot->name, &old, NULL, &cause) == TAKT_OK)
        return status;
    note_trouble(server, slot, &cause);
    return takt_fail(error, status, "%.240s; nor could the old model come back: %.200s",
                     error->message, cause.message);
}

/* A pool that was left open is as large as the old one, and shrinks only if it has to even then. */
takt_status server_replace(takt_server *server, server_slot *slot, server_change *change,
                           takt_error *error) {
    server_source source = change->source;
    if (!slot->served)
        return install_beside(server, slot, slot->name, &source, change, error);

    const server_source old = slot->served->source;
    const bool is_pool_open = source.kv_tokens == 0;
    if (source.context_tokens == 0)
        source.context_tokens = old.context_tokens;
    if (is_pool_open)
        source.kv_tokens = (uint32_t)takt_max(old.kv_tokens, source.context_tokens);
    source.may_shrink = false;
    takt_status status = install_beside(server, slot, slot->name, &source, change, error);
    source.may_shrink = is_pool_open;
    if (status == TAKT_ERR_BUDGET)
        status = install_in_turn(server, slot, &source, change, error);

    if (status == TAKT_OK || !slot->served) {
        takt_mutex_lock(&server->roster.mutex);
        slot->previous = old;
        takt_mutex_unlock(&server->roster.mutex);
    }
    return status;
}
