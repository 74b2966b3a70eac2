#include "cli/system.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/interrupt.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): other systems replace them. */
takt_status cli_system_start(int *argc, char ***argv, takt_error *error) {
    (void)argc;
    (void)argv;
    (void)error;
    return TAKT_OK;
}

bool cli_is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

int cli_read_byte(FILE *stream) {
    return getc(stream);
}

typedef struct pull_outcome {
    takt_error error;
    takt_path path;
} pull_outcome;

static void wait_for(pid_t child) {
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        kill(child, SIGTERM);
}

/* A child process takes what is resident with it. */
takt_status cli_pull_without_trace(const hub_model *model, bool quiet, takt_path *path,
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

takt_status cli_link_file(const char *file, const char *target, const char *link,
                          takt_error *error) {
    /* Made aside and renamed, so that a program that is loading the model never misses it. */
    takt_path aside;
    TAKT_TRY(takt_path_format(&aside, error, "%s.link", file));
    unlink(aside.text);
    if (symlink(target, aside.text) != 0 || rename(aside.text, link) != 0)
        return takt_fail(error, TAKT_ERR_IO, "cannot make the link %s: %s", link, strerror(errno));
    return TAKT_OK;
}
