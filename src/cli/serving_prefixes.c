#include "cli/serving_prefixes.h"

#include <inttypes.h>

#include "cli/output.h"

enum { DEFAULT_BYTES = 256 * 1024 * 1024 };

const cli_option cli_prefix_cache_option = {
    "prefix-cache", "FOLDER", "Keep the prefix cache here, so that a restart is warm", CLI_PATH};
const cli_option cli_prefix_cache_size_option = {
    "prefix-cache-size", "SIZE", "The most that it takes for a model (default: 256MiB)", CLI_SIZE};

takt_status cli_prefixes_read(cli_prefixes *prefixes, const cli_arguments *arguments,
                              takt_error *error) {
    *prefixes = (cli_prefixes){
        .folder = cli_string(arguments, &cli_prefix_cache_option, NULL),
        .most_bytes = cli_integer(arguments, &cli_prefix_cache_size_option, DEFAULT_BYTES),
        .is_quiet = cli_given(arguments, &cli_quiet_option),
    };
    if (prefixes->folder && !*prefixes->folder)
        return cli_fail_usage(error, "--prefix-cache takes a folder");
    return cli_needs(arguments, &cli_prefix_cache_size_option, &cli_prefix_cache_option, error);
}

/* By the slot and not the name, so that files cannot pile up. */
static takt_status path_of(const cli_prefixes *prefixes, size_t slot, takt_path *path,
                           takt_error *error) {
    return takt_path_format(path, error, "%s/model-%zu.prefixes", prefixes->folder, slot + 1);
}

void cli_prefixes_restore(const cli_prefixes *prefixes, size_t slot, takt_model *model) {
    if (!prefixes->folder)
        return;
    takt_path path;
    takt_error error;
    uint64_t tokens = 0;
    if (path_of(prefixes, slot, &path, &error) != TAKT_OK ||
        takt_model_restore_prefixes(model, path.text, &tokens, &error) != TAKT_OK)
        cli_note("the prefix cache starts empty: %s", error.message);
    else if (tokens > 0 && !prefixes->is_quiet)
        cli_note("restored %" PRIu64 " tokens of the prefix cache", tokens);
}

static takt_status save(const cli_prefixes *prefixes, size_t slot, takt_model *model,
                        takt_error *error) {
    takt_path path;
    TAKT_TRY(path_of(prefixes, slot, &path, error));
    if (!model) {
        takt_path_remove(path.text);
        return TAKT_OK;
    }
    TAKT_TRY(takt_path_make_folders(prefixes->folder, error));
    return takt_model_save_prefixes(model, path.text, prefixes->most_bytes, error);
}

takt_status cli_prefixes_save(cli_prefixes *prefixes, size_t slot, takt_model *model,
                              takt_error *error) {
    const takt_status status = save(prefixes, slot, model, error);
    if (status != TAKT_OK && !prefixes->is_failing[slot])
        cli_note("the prefix cache is not being saved: %s", error->message);
    prefixes->is_failing[slot] = status != TAKT_OK;
    return status;
}
