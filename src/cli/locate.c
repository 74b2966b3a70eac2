#include "cli/locate.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/hub/hub.h"
#include "cli/interrupt.h"
#include "cli/output.h"

typedef struct pull_outcome {
    takt_error error;
    takt_path path;
} pull_outcome;

static void wait_for(pid_t child) {
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        kill(child, SIGTERM);
}

/* TLS leaves megabytes resident for good. A child process takes them with it, so a model's plan
 * is the same on the run that downloads it as on every later one. */
static takt_status pull_in_child(const hub_model *model, bool quiet, takt_path *path,
                                 takt_error *error) {
    pull_outcome *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    takt_error_set(&outcome->error, TAKT_ERR_SYSTEM, "the download's process ended early");

    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        outcome->error.status = hub_pull(model, quiet, &outcome->path, &outcome->error);
        _exit(0);
    }
    if (child > 0)
        wait_for(child);
    else
        takt_error_set(&outcome->error, TAKT_ERR_SYSTEM, "cannot start a download: %s",
                       strerror(errno));
    *path = outcome->path;
    *error = outcome->error;
    munmap(outcome, sizeof *outcome);
    return cli_interrupted() ? cli_fail_interrupted(error) : error->status;
}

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
    if (takt_ends_with(model.name, ".gguf") || takt_ends_with(model.name, ".safetensors"))
        return takt_fail(error, TAKT_ERR_IO, "%s does not exist", name);
    if (takt_path_is_folder(model.owner))
        return takt_fail(error, TAKT_ERR_IO,
                         "%s does not exist; if it is a hub name, fetch it with 'takt pull'", name);

    const takt_status status =
        pull_in_child(&model, cli_given(arguments, &cli_quiet_option), path, error);
    if (status != TAKT_OK)
        return takt_fail(error, status, "%s does not exist here: %s", name, error->message);
    return TAKT_OK;
}
