#include "cli/serve/loader.h"

#include <inttypes.h>

#include "cli/output.h"
#include "cli/serve/files.h"
#include "cli/serve/instructions.h"
#include "cli/serve/states.h"
#include "cli/serve/warm_up.h"

/* With two, a short recording need not wait for a window of a long one. */
enum { SPEECH_STREAMS = 2 };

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
    return (server_loader){
        .user = serving,
        .find = cli_find_source,
        .stamp = cli_stamp_model,
        .plan = plan,
        .load = load,
        .save = serving->prefixes.folder ? save : NULL,
    };
}
