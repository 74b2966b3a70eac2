#include "server/models/keeper.h"

#include "server/state.h"

enum { SAVE_MS = 1000, REAP_MS = 2 };

static void save_prefixes(server_keeper *keeper) {
    const takt_server *server = keeper->server;
    const server_loader *loader = &server->options->loader;
    for (size_t slot = 0; slot < SERVER_MAX_MODELS && loader->save; slot++) {
        const server_model *served = server->roster.slots[slot].served;
        takt_error error;
        if (served && !served->source.is_speech &&
            loader->save(loader->user, slot, served->model, &error) != TAKT_OK)
            keeper->failed_saves++;
    }
}

/* False once the keeper is stopping. */
static bool rest(server_keeper *keeper, uint64_t until_ns) {
    takt_mutex_lock(&keeper->thread.mutex);
    if (!keeper->change && !keeper->thread.is_stopping)
        takt_condition_wait_until(&keeper->thread.has_work, &keeper->thread.mutex, until_ns);
    const bool goes_on = !keeper->thread.is_stopping;
    takt_mutex_unlock(&keeper->thread.mutex);
    return goes_on;
}

static server_change *take_change(server_keeper *keeper) {
    takt_mutex_lock(&keeper->thread.mutex);
    server_change *change = keeper->change;
    keeper->change = NULL;
    takt_mutex_unlock(&keeper->thread.mutex);
    return change;
}

static void *keep(void *argument) {
    server_keeper *keeper = argument;
    takt_server *server = keeper->server;
    const uint32_t save_ms = server->options->loader.save ? SAVE_MS : TAKT_UNLIMITED;
    uint64_t save_ns = takt_time_after(takt_os_now_ns(), save_ms);
    for (bool goes_on = true; goes_on;) {
        const uint32_t reap_ms = server_roster_reap(&server->roster) ? TAKT_UNLIMITED : REAP_MS;
        goes_on = rest(keeper, takt_min(save_ns, takt_time_after(takt_os_now_ns(), reap_ms)));
        server_change *change = take_change(keeper);
        if (change)
            server_make_change(server, change);
        if (!goes_on || takt_os_now_ns() >= save_ns) {
            save_prefixes(keeper);
            save_ns = takt_time_after(takt_os_now_ns(), save_ms);
        }
    }
    return NULL;
}

takt_status server_keeper_await(server_keeper *keeper, const server_model *leaving,
                                takt_error *error) {
    takt_server *server = keeper->server;
    const uint64_t end_ns = takt_time_after(takt_os_now_ns(), server->options->drain_ms);
    /* Shadows let go when the loop next looks at them. */
    takt_runtime_wake(server->runtime);
    while (!server_roster_reap(&server->roster) || (leaving && leaving->holders > 0)) {
        if (takt_os_now_ns() >= end_ns)
            return takt_fail(error, TAKT_ERR_BUSY,
                             "the new model needs the room of one whose requests did not end "
                             "within %u ms; see --drain-ms",
                             server->options->drain_ms);
        if (!rest(keeper, takt_time_after(takt_os_now_ns(), REAP_MS)))
            return takt_fail(error, TAKT_ERR_CANCELLED, "the server is stopping");
    }
    return TAKT_OK;
}

bool server_keeper_give(server_keeper *keeper, server_change *change) {
    takt_mutex_lock(&keeper->thread.mutex);
    const bool is_taken = !keeper->thread.is_stopping;
    if (is_taken)
        keeper->change = change;
    takt_condition_wake_all(&keeper->thread.has_work);
    takt_mutex_unlock(&keeper->thread.mutex);
    return is_taken;
}

takt_status server_keeper_open(server_keeper *keeper, takt_server *server, takt_error *error) {
    keeper->server = server;
    server_thread_open(&keeper->thread);
    if (server->options->admin_key_count == 0 && !server->options->loader.save)
        return TAKT_OK;
    return server_thread_start(&keeper->thread, keep, keeper, error);
}

void server_keeper_stop(server_keeper *keeper) {
    server_thread_stop(&keeper->thread);
}

void server_keeper_close(server_keeper *keeper) {
    server_thread_close(&keeper->thread);
}
