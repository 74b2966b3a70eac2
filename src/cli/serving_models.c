#include "cli/serving_models.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

#include "bench/model_hash.h"
#include "cli/generation.h"
#include "cli/hub/hub.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/serving_instructions.h"
#include "cli/warm_up.h"

/* ---- At the start ---- */

static takt_status add_further_model(cli_serving *serving, const char *value, takt_error *error) {
    const takt_text name = {value, strcspn(value, "=")};
    bool is_valid = name.size > 0 && name.size < SERVER_NAME_BYTES && value[name.size] == '=';
    for (size_t i = 0; i < name.size; i++)
        is_valid &= !iscntrl((unsigned char)value[i]);
    if (!is_valid)
        return cli_fail_usage(error, "--model takes NAME=MODEL, not '%s'", value);
    server_options *server = &serving->server;
    if (server->model_count == SERVER_MAX_MODELS)
        return cli_fail_usage(error, "a server has at most %d language models", SERVER_MAX_MODELS);

    server_source *source = &serving->sources[server->model_count];
    source->may_shrink = true;
    server->model_names[server->model_count++] = name;
    return cli_locate_model(&serving->config.arguments, value + name.size + 1, CLI_NEED_WEIGHTS,
                            &source->path, error);
}

takt_status cli_find_further_models(cli_serving *serving, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    for (size_t i = 0; i < arguments->value_count; i++)
        if (arguments->values[i].option == &cli_further_model_option)
            TAKT_TRY(add_further_model(serving, arguments->values[i].string, error));
    return TAKT_OK;
}

/* ---- Files ---- */

static takt_status find(void *user, takt_path *path, const char *sha256, takt_error *error) {
    (void)user;
    hub_model named;
    const bool is_hub_name = !takt_path_exists(path->text) && hub_model_parse(&named, path->text);
    takt_path cached;
    if (is_hub_name && hub_find_cached(&named, &cached))
        *path = cached;
    else if (is_hub_name)
        return takt_fail(error, TAKT_ERR_IO,
                         "%s does not exist; if it is a hub name, fetch it with 'takt pull'",
                         path->text);
    if (!*sha256)
        return TAKT_OK;

    bench_model_hash found;
    cli_progress progress = {.hidden = true};
    TAKT_TRY(bench_hash_model(&found, path->text, cli_progress_report, &progress, error));
    if (strcmp(found.hex, sha256) != 0)
        return takt_fail(error, TAKT_ERR_CHECK, "the SHA-256 of %.300s is %s, not the one given",
                         path->text, found.hex);
    return TAKT_OK;
}

/* 0 for anything but a file. */
static uint64_t stamp_of_file(const char *path) {
    takt_file file;
    if (takt_file_open(&file, path, NULL) != TAKT_OK)
        return 0;
    const uint64_t facts[] = {file.size, file.changed_ns};
    takt_file_close(&file);
    return XXH3_64bits(facts, sizeof facts);
}

static takt_status add_to_stamp(void *user, const char *folder, const char *name,
                                takt_error *error) {
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/%s", folder, name));
    if (takt_ends_with(name, ".safetensors") || takt_ends_with(name, ".json") ||
        takt_ends_with(name, ".jinja"))
        *(uint64_t *)user += stamp_of_file(path.text);
    return TAKT_OK;
}

static uint64_t stamp(const char *path) {
    uint64_t sum = stamp_of_file(path);
    takt_path_list(path, add_to_stamp, &sum, NULL);
    return sum;
}

/* ---- Planning ---- */

/* The session borrows the server's runtime, so it is never closed. */
static takt_status session_for(const cli_serving *serving, size_t slot, const server_source *source,
                               cli_session *session, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    *session = serving->session;
    session->path = source->path;
    takt_model_options *options = &session->options;
    if (slot > 0)
        options->draft_model = NULL;
    if (source->weights[0])
        options->weights = source->weights;
    if (source->context_tokens > 0)
        options->context_tokens = source->context_tokens;
    if (source->kv_tokens > 0)
        options->kv_tokens = source->kv_tokens;
    options->shrink_kv &= source->may_shrink;

    /* Only the main model's pool takes all that a budget has left. */
    const bool fills_budget = slot == 0 && cli_given(arguments, &cli_memory_option);
    if (options->kv_tokens == 0 && !fills_budget)
        TAKT_TRY(cli_serving_size_open_pool(session, error));
    return cli_reserve_instructions(&serving->config, session, error);
}

static takt_status plan(void *user, size_t slot, const server_source *source, takt_plan *plan,
                        takt_error *error) {
    cli_session session;
    const takt_status status = session_for(user, slot, source, &session, error);
    /* With no room to count the instructions, a plan without them still tells much. */
    if (status != TAKT_OK && status != TAKT_ERR_BUDGET)
        return status;
    TAKT_TRY(takt_model_plan(session.runtime, session.path.text, &session.options, plan, error));
    return status;
}

/* ---- Loading ---- */

static takt_status check(takt_model *model, server_source *source, takt_error *error) {
    takt_checkup checkup;
    takt_checkup_init(&checkup, sizeof checkup);
    TAKT_TRY(takt_model_check(model, &checkup, error));
    if (source->weights_hash != 0 && source->weights_hash != checkup.weights_hash)
        return takt_fail(error, TAKT_ERR_CHECK, "%s is no longer the model that it was",
                         source->path.text);
    if (source->known_answer != 0 && source->known_answer != checkup.logits_hash)
        return takt_fail(error, TAKT_ERR_CHECK,
                         "the known answer of %.300s is %016" PRIx64 ", not %016" PRIx64,
                         source->path.text, checkup.logits_hash, source->known_answer);
    source->weights_hash = checkup.weights_hash;
    source->known_answer = checkup.logits_hash;
    return TAKT_OK;
}

static takt_status load(void *user, size_t slot, server_source *source, takt_model **out,
                        takt_error *error) {
    cli_serving *serving = user;
    const cli_arguments *arguments = &serving->config.arguments;
    cli_session session;
    TAKT_TRY(session_for(serving, slot, source, &session, error));
    const takt_status status = cli_session_load(&session, arguments, error);
    *out = session.model;
    TAKT_TRY(status);
    cli_session_announce(&session, arguments);
    const takt_plan *made = takt_model_get_info(session.model)->plan;
    source->context_tokens = made->context_tokens;
    source->kv_tokens = (uint32_t)made->kv_tokens - session.options.pinned_tokens;

    TAKT_TRY(check(session.model, source, error));
    TAKT_TRY(cli_warm_up(session.model, serving->server.date, error));
    cli_prefixes_restore(&serving->prefixes, slot, session.model);
    return cli_pin_instructions(&serving->config, session.model, error);
}

static takt_status save(void *user, size_t slot, takt_model *model, takt_error *error) {
    cli_serving *serving = user;
    return cli_prefixes_save(&serving->prefixes, slot, model, error);
}

server_loader cli_loader_of(cli_serving *serving) {
    return (server_loader){serving, find, stamp,
                           plan,    load, serving->prefixes.folder ? save : NULL};
}
