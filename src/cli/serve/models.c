#include "cli/serve/models.h"

#include "cli/serve/files.h"

server_source cli_source_of(const takt_path *path) {
    return (server_source){*path, .is_speech = cli_is_speech_model(path->text), .may_shrink = true};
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
    const cli_option *option = &cli_further_model_option;
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, option, use));)
        TAKT_TRY(add_further_model(serving, use->string, error));
    return TAKT_OK;
}
