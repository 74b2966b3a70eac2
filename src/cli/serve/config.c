#include "cli/serve/config.h"

#include <stdio.h>

#include "base/os.h"
#include "cli/hub/hub.h"
#include "cli/input.h"

#define READING "reading the config"

enum { VERSION = 1, MAX_VALUES = 1024, MAX_CONFIG_BYTES = 16 * 1024 * 1024 };

const cli_option cli_config_option = {
    "config", "FILE", "A JSON file of options, and of instructions to preload", CLI_STRING};

/* NULL for anything but a string with no NUL in it. */
static const char *string_of(const json_t *value) {
    const char *string = json_string_value(value);
    return string && strlen(string) == json_string_length(value) ? string : NULL;
}

/* A relative path starts from the config's folder, wherever the program was started. */
static takt_status resolve(cli_config *config, const char **path, takt_error *error) {
    takt_path joined;
    TAKT_TRY(takt_path_named_in(&joined, config->path, *path, error));
    *path = takt_arena_copy(&config->arena, takt_text_of(joined.text));
    return *path ? TAKT_OK : takt_fail_memory(error, READING);
}

/* A hub name is left as it is. As in cli_locate_model(), one that is not in the cache and starts
 * with a local folder is taken for a mistyped path, which is not sent to the hub. */
static takt_status resolve_model(cli_config *config, const char **model, takt_error *error) {
    hub_model named;
    if (!hub_model_parse(&named, *model))
        return resolve(config, model, error);
    const char *path = *model;
    const char *owner = named.owner;
    TAKT_TRY(resolve(config, &path, error));
    TAKT_TRY(resolve(config, &owner, error));
    takt_path cached;
    if (takt_path_exists(path) || (takt_path_is_folder(owner) && !hub_find_cached(&named, &cached)))
        *model = path;
    return TAKT_OK;
}

static takt_status resolve_named_model(cli_config *config, const char **value, takt_error *error) {
    const char *equals = strchr(*value, '=');
    if (!equals)
        return TAKT_OK; /* Its reader refuses it. */
    const char *model = equals + 1;
    const int name_size = (int)(model - *value);
    TAKT_TRY(resolve_model(config, &model, error));
    takt_path joined;
    TAKT_TRY(takt_path_format(&joined, error, "%.*s%s", name_size, *value, model));
    *value = takt_arena_copy(&config->arena, takt_text_of(joined.text));
    return *value ? TAKT_OK : takt_fail_memory(error, READING);
}

/* ---- Instructions ---- */

static takt_status read_instruction(cli_config *config, const json_t *item, takt_text *text,
                                    takt_error *error) {
    const json_t *string = json_is_string(item) ? item : json_object_get(item, "text");
    const char *path = string_of(json_object_get(item, "file"));
    if (json_object_size(item) > 1 || (!json_is_string(string) && !path))
        return cli_fail_usage(error,
                              "an instruction is a string, {\"text\": ...} or {\"file\": ...}");
    if (!path) {
        *text = takt_json_text(string);
        return TAKT_OK;
    }

    TAKT_TRY(resolve(config, &path, error));
    cli_buffer file = {0};
    takt_status status = cli_buffer_reserve(&file, MAX_CONFIG_BYTES, error);
    if (status == TAKT_OK)
        status = cli_read_text(&file, path, error);
    if (status == TAKT_OK)
        status = cli_tidy_text(&file, path, error);
    if (status == TAKT_OK)
        *text = (takt_text){takt_arena_copy(&config->arena, cli_buffer_text(&file)), file.size};
    cli_buffer_free(&file);
    return status != TAKT_OK || text->bytes ? status : takt_fail_memory(error, READING);
}

static takt_status read_instructions(cli_config *config, const json_t *list, takt_error *error) {
    config->instruction_count = json_array_size(list);
    if (!json_is_array(list) || config->instruction_count > CLI_MAX_INSTRUCTIONS)
        return cli_fail_usage(error, "\"instructions\" takes a list of at most %d",
                              CLI_MAX_INSTRUCTIONS);
    for (size_t i = 0; i < config->instruction_count; i++)
        TAKT_TRY(
            read_instruction(config, json_array_get(list, i), &config->instructions[i], error));
    return TAKT_OK;
}

/* ---- Options ---- */

/* The value as it would be typed on the command line. */
static takt_status spell(cli_config *config, const json_t *json, cli_value *value,
                         takt_error *error) {
    const cli_option *option = value->option;
    if (option->kind == CLI_SECRET && json_object_size(json) == 2) {
        value->label = string_of(json_object_get(json, "name"));
        json = value->label ? json_object_get(json, "key") : NULL;
    }
    value->string = string_of(json);
    if (json_is_number(json)) {
        char digits[32];
        snprintf(digits, sizeof digits, "%.17g", json_number_value(json));
        if (json_is_integer(json))
            snprintf(digits, sizeof digits, "%lld", (long long)json_integer_value(json));
        value->string = takt_arena_copy(&config->arena, takt_text_of(digits));
    }
    if (!value->string)
        return cli_fail_usage(error, "\"%s\" takes a string or %s", option->name,
                              option->kind == CLI_SECRET ? "{\"name\": ..., \"key\": ...}"
                                                         : "a number");
    if (option->kind == CLI_NAMED_MODEL)
        return resolve_named_model(config, &value->string, error);
    if (option->kind == CLI_MODEL)
        return resolve_model(config, &value->string, error);
    return option->kind == CLI_PATH ? resolve(config, &value->string, error) : TAKT_OK;
}

static takt_status add_value(cli_config *config, const cli_option *option, const json_t *json,
                             takt_error *error) {
    cli_value value = {.option = option};
    if (option->kind == CLI_FLAG && !json_is_boolean(json))
        return cli_fail_usage(error, "\"%s\" takes true or false", option->name);
    if (option->kind == CLI_FLAG && json_is_false(json))
        return TAKT_OK;
    if (option->kind != CLI_FLAG) {
        TAKT_TRY(spell(config, json, &value, error));
        TAKT_TRY(cli_value_parse(&value, error));
    }
    if (config->arguments.value_count == MAX_VALUES)
        return cli_fail_usage(error, "there are more than %d values", MAX_VALUES);
    config->arguments.values[config->arguments.value_count++] = value;
    return TAKT_OK;
}

static takt_status read_option(cli_config *config, const cli_option *option, const json_t *json,
                               takt_error *error) {
    if (!option->repeats || !json_is_array(json))
        return add_value(config, option, json, error);
    for (size_t i = 0; i < json_array_size(json); i++)
        TAKT_TRY(add_value(config, option, json_array_get(json, i), error));
    return TAKT_OK;
}

static const cli_option *find_option(const cli_command *command, const char *key) {
    for (const cli_option *const *option = command->options; *option; option++)
        if (strcmp((*option)->name, key) == 0 && *option != &cli_config_option)
            return *option;
    return NULL;
}

static takt_status read_members(cli_config *config, const cli_command *command,
                                const cli_arguments *given, takt_error *error) {
    json_t *root = config->json.root;
    const json_t *version = json_object_get(root, "version");
    if (version && json_number_value(version) != (double)VERSION)
        return cli_fail_usage(error, "\"version\" must be the number %d for this release", VERSION);
    json_object_del(root, "version");

    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);
        const cli_option *option = find_option(command, key);
        if (strcmp(key, "instructions") == 0)
            TAKT_TRY(read_instructions(config, value, error));
        else if (!option)
            return cli_fail_usage(error, "\"%s\" is not a setting; see 'takt %s --help'", key,
                                  command->name);
        else if (!json_is_null(value) && !cli_given(given, option))
            TAKT_TRY(read_option(config, option, value, error));
    }
    return TAKT_OK;
}

takt_status cli_config_read(cli_config *config, const cli_command *command,
                            const cli_arguments *given, takt_error *error) {
    *config = (cli_config){
        .arguments = *given,
        .path = cli_string(given, &cli_config_option, NULL),
        .budget = {.limit_bytes = MAX_CONFIG_BYTES},
        .arena = {.budget = &config->budget},
    };
    if (!config->path)
        return TAKT_OK;
    TAKT_TRY(takt_json_load(&config->json, config->path, &config->budget, error));

    cli_arguments *merged = &config->arguments;
    merged->value_count = 0;
    merged->values =
        takt_arena_alloc(&config->arena, MAX_VALUES + given->value_count, sizeof(cli_value));
    if (!merged->values)
        return takt_fail_memory(error, READING);
    const takt_status status = read_members(config, command, given, error);
    if (status != TAKT_OK)
        return takt_fail(error, status, "%s: %s", config->path, error->message);
    for (size_t i = 0; i < given->value_count; i++)
        merged->values[merged->value_count++] = given->values[i];
    return TAKT_OK;
}

void cli_config_free(cli_config *config) {
    takt_json_free(&config->json);
    takt_arena_release(&config->arena);
}
