#include "cli/locate.h"

#include <errno.h>

#include "cli/output.h"
#include "cli/system.h"

takt_status cli_locate_model(const cli_arguments *arguments, const char *name, cli_need need,
                             takt_path *path, takt_error *error) {
    if (takt_path_exists(name))
        return takt_path_format(path, error, "%s", name);
    if (errno != ENOENT)
        return takt_fail(error, TAKT_ERR_IO, "cannot open %s: %s", name, strerror(errno));

    hub_model model;
    if (!hub_model_parse(&model, name))
        return takt_fail(error, TAKT_ERR_IO,
                         "%s does not exist, and is not a hub name such as OWNER/NAME", name);
    model.tokenizer_only = need == CLI_NEED_TOKENIZER;
    if (hub_find_cached(&model, path))
        return TAKT_OK;

    /* A mistyped path is the user's own business, so it is not sent to the hub. */
    if (takt_ends_with(model.name, ".gguf") || takt_ends_with(model.name, ".onnx") ||
        takt_ends_with(model.name, ".safetensors"))
        return takt_fail(error, TAKT_ERR_IO, "%s does not exist", name);
    if (takt_path_is_folder(model.owner))
        return takt_fail(error, TAKT_ERR_IO,
                         "%s does not exist; if it is a hub name, fetch it with 'takt pull'", name);

    const takt_status status =
        cli_pull_without_trace(&model, cli_given(arguments, &cli_quiet_option), path, error);
    if (status != TAKT_OK)
        return takt_fail(error, status, "%s does not exist here: %s", name, error->message);
    return TAKT_OK;
}
