#include "cli/serve/states.h"

static bool fits(const cli_session *session, const takt_model_options *options, takt_plan *plan) {
    takt_plan_init(plan, sizeof *plan);
    return takt_model_plan(session->runtime, session->path.text, options, plan, NULL) == TAKT_OK;
}

bool cli_is_hybrid(const cli_session *session) {
    takt_plan plan;
    fits(session, &session->options, &plan);
    return plan.states > 0;
}

/* Streams that nobody asked for give way to the context. */
static void cut_streams(cli_session *session, uint32_t context_tokens) {
    takt_model_options trial = session->options;
    trial.context_tokens = context_tokens;
    takt_plan plan;
    while (trial.streams > 1 && !fits(session, &trial, &plan))
        trial.streams /= 2;
    session->options.streams = trial.streams;
}

/* One for each stream's conversation and one more, as far as they leave the pool two contexts. */
static uint32_t spare_states(const cli_session *session, uint32_t context_tokens, bool may_shrink) {
    takt_model_options trial = session->options;
    trial.context_tokens = context_tokens;
    if (trial.shrink_kv)
        trial.kv_tokens = (uint32_t)takt_min(trial.streams, 2) * context_tokens;
    trial.shrink_kv = false;
    for (uint32_t count = trial.streams + 1; count > 0; count /= 2) {
        takt_plan plan;
        trial.kept_states = session->options.kept_states + count;
        if (!may_shrink || fits(session, &trial, &plan))
            return count;
    }
    return 0;
}

void cli_size_states(const cli_serving *serving, size_t pinned_count, const server_source *source,
                     cli_session *session) {
    takt_model_options *options = &session->options;
    if (source->streams > 0) {
        options->streams = source->streams;
        options->kept_states = source->kept_states;
        return;
    }
    const cli_arguments *arguments = &serving->config.arguments;
    const uint32_t kept_count = cli_count(arguments, &cli_kept_states_option, 1);
    options->kept_states =
        (uint32_t)takt_min((size_t)kept_count + pinned_count, TAKT_UNLIMITED - 1);

    takt_model_options alone = *options;
    if (!cli_given(arguments, &cli_streams_option))
        alone.streams = 1;
    takt_plan plan;
    fits(session, &alone, &plan);
    if (alone.streams < options->streams && source->may_shrink)
        cut_streams(session, plan.context_tokens);
    if (!cli_given(arguments, &cli_kept_states_option))
        options->kept_states += spare_states(session, plan.context_tokens, source->may_shrink);
}
