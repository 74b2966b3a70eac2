#include "cli/serve/models.h"

#include <inttypes.h>
#include <xxhash.h>

#include "bench/model_hash.h"
#include "cli/generation.h"
#include "cli/hub/hub.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/serve/instructions.h"
#include "cli/serve/states.h"
#include "cli/serve/warm_up.h"

/* With two, a short recording need not wait for a window of a long one. */
enum { SPEECH_STREAMS = 2 };

/* ---- At the start ---- */

/* Its options depend on this, so it has to be known before there is a plan. */
static bool is_speech_model(const char *path) {
    takt_budget budget = {.limit_bytes = 16 * TAKT_MIB};
    takt_json config = {0};
    if (takt_path_is_folder(path))
        takt_json_load_optional(&config, path, "config.json", &budget, NULL);
    const char *type = json_string_value(json_object_get(config.root, "model_type"));
    const bool is_speech = takt_text_is(takt_text_of(type), "whisper");
    takt_json_free(&config);
    return is_speech;
}

server_source cli_source_of(const takt_path *path) {
    return (server_source){*path, .is_speech = is_speech_model(path->text), .may_shrink = true};
}

static takt_status add_model(cli_serving *serving, takt_text name, const char *model,
                             takt_error *error) {
    server_options *server = &serving->server;
    if (server->model_count == SERVER_MAX_MODELS)
        return cli_fail_usage(error, "a server has at most %d models", SERVER_MAX_MODELS);
    takt_path path;
    TAKT_TRY(cli_locate_model(&serving->config.arguments, model, CLI_NEED_WEIGHTS, &path, error));
    serving->sources[server->model_count] = cli_source_of(&path);
    server->model_names[server->model_count++] = name;
    serving->has_model = true;
    return TAKT_OK;
}

static takt_status add_further_model(cli_serving *serving, const char *value, takt_error *error) {
    const takt_text name = {value, strcspn(value, "=")};
    if (!server_is_name(name) || value[name.size] != '=')
        return cli_fail_usage(error, "--model takes NAME=MODEL, not '%s'", value);
    return add_model(serving, name, value + name.size + 1, error);
}

takt_status cli_find_speech_model(cli_serving *serving, takt_error *error) {
    const char *model = cli_string(&serving->config.arguments, &cli_speech_option, NULL);
    if (!model)
        return TAKT_OK;
    const size_t slot = serving->server.model_count;
    /* The main model's name is shortened later. */
    const takt_text name = slot > 0 ? cli_short_name(model) : takt_text_of(model);
    TAKT_TRY(add_model(serving, name, model, error));
    if (!serving->sources[slot].is_speech)
        return cli_fail_usage(error, "--speech takes a Whisper model's folder, and %s is none",
                              model);
    return TAKT_OK;
}

takt_status cli_find_further_models(cli_serving *serving, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    for (size_t i = 0; i < arguments->value_count; i++)
        if (arguments->values[i].option == &cli_further_model_option)
            TAKT_TRY(add_further_model(serving, arguments->values[i].string, error));
    return TAKT_OK;
}

/* ---- Files ---- */

static takt_status find(void *user, server_source *source, const char *sha256, takt_error *error) {
    (void)user;
    takt_path *path = &source->path;
    hub_model named;
    const bool is_hub_name = !takt_path_exists(path->text) && hub_model_parse(&named, path->text);
    takt_path cached;
    if (is_hub_name && hub_find_cached(&named, &cached))
        *path = cached;
    else if (is_hub_name)
        return takt_fail(error, TAKT_ERR_IO,
                         "%s does not exist; if it is a hub name, fetch it with 'takt pull'",
                         path->text);
    source->is_speech = is_speech_model(path->text);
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

/* How a language model is to be stored and run says nothing of a speech model beside it. */
static takt_model_options speech_options(const cli_serving *serving, const server_source *source) {
    const takt_model_options *given = &serving->session.options;
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.streams = SPEECH_STREAMS;
    options.device = "cpu";
    if (serving->sources[0].is_speech) {
        options.streams =
            cli_count(&serving->config.arguments, &cli_streams_option, SPEECH_STREAMS);
        options.weights = given->weights;
        options.kv_type = given->kv_type;
        options.chunk_tokens = given->chunk_tokens;
    }
    if (source->weights[0])
        options.weights = source->weights;
    options.queue_requests = given->queue_requests;
    options.ageing_ms = given->ageing_ms;
    options.media_bytes = given->media_bytes;
    options.touch_kv = true;
    options.draft_depth = 0;
    options.phrase_bytes = 0;
    return options;
}

/* The session borrows the server's runtime, so it is never closed. */
static takt_status session_for(const cli_serving *serving, size_t slot, const server_source *source,
                               cli_session *session, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    *session = serving->session;
    session->path = source->path;
    takt_model_options *options = &session->options;
    if (source->is_speech) {
        *options = speech_options(serving, source);
        return TAKT_OK;
    }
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
    const bool fills_budget = slot == 0 && cli_pool_has_budget(arguments);
    if (options->kv_tokens == 0 && !fills_budget)
        TAKT_TRY(cli_serving_size_open_pool(session, error));
    const bool is_hybrid = cli_is_hybrid(session);
    const bool has_tasks = is_hybrid && slot == 0;
    TAKT_TRY(cli_reserve_instructions(serving, has_tasks, session, error));
    if (is_hybrid)
        cli_size_states(serving, cli_count_instructions(serving, has_tasks), source, session);
    return TAKT_OK;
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

static takt_status warm_language_model(const cli_serving *serving, size_t slot, takt_model *model,
                                       takt_error *error) {
    TAKT_TRY(cli_warm_up(model, serving->server.date, error));
    cli_prefixes_restore(&serving->prefixes, slot, model);
    const bool is_hybrid = takt_model_get_info(model)->plan->states > 0;
    return cli_pin_instructions(serving, is_hybrid && slot == 0, model, error);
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
    source->streams = made->streams;
    source->kept_states = made->states > 0 ? (uint32_t)made->states - made->streams : 0;
    if (!source->is_speech && made->streams < serving->session.options.streams &&
        !cli_given(arguments, &cli_quiet_option))
        cli_note("the streams were cut from %u to %u, so that their states fit",
                 serving->session.options.streams, made->streams);

    TAKT_TRY(check(session.model, source, error));
    if (!source->is_speech)
        TAKT_TRY(warm_language_model(serving, slot, session.model, error));
    return cli_given(arguments, &cli_lock_memory_option) ? takt_os_lock_process(error) : TAKT_OK;
}

static takt_status save(void *user, size_t slot, takt_model *model, takt_error *error) {
    cli_serving *serving = user;
    return cli_prefixes_save(&serving->prefixes, slot, model, error);
}

server_loader cli_loader_of(cli_serving *serving) {
    return (server_loader){serving, find, stamp,
                           plan,    load, serving->prefixes.folder ? save : NULL};
}
