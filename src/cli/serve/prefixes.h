/* The folder in which a server's prefix caches outlast it. It serves on if they cannot. */
#ifndef TAKT_CLI_SERVE_PREFIXES_H
#define TAKT_CLI_SERVE_PREFIXES_H

#include "cli/arguments.h"
#include "server/server.h"

extern const cli_option cli_prefix_cache_option;
extern const cli_option cli_prefix_cache_size_option;
extern const cli_option cli_prefix_cache_writes_option;

typedef struct cli_prefixes {
    const char *folder; /* NULL if none are kept. */
    uint64_t most_bytes;
    uint64_t daily_bytes;
    double paid_until_ms;
    bool is_quiet;
    bool is_failing[SERVER_MAX_MODELS]; /* So that a lasting fault is told once. */
} cli_prefixes;

takt_status cli_prefixes_read(cli_prefixes *prefixes, const cli_arguments *arguments,
                              takt_error *error);

/* Both tell stderr of what goes wrong. With no model, the second removes the slot's file. */
void cli_prefixes_restore(const cli_prefixes *prefixes, size_t slot, takt_model *model);
takt_status cli_prefixes_save(cli_prefixes *prefixes, size_t slot, takt_model *model,
                              takt_error *error);

#endif
