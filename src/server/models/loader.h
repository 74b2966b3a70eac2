/* How a server gets its models. The program provides it, since it knows the options. */
#ifndef TAKT_SERVER_MODELS_LOADER_H
#define TAKT_SERVER_MODELS_LOADER_H

#include "base/os.h"

enum { SERVER_WEIGHTS_BYTES = 16 };

/* What to load. A load fills in the numbers that are 0, and is held to the others, so the source of
 * a loaded model gives that very model again, or nothing. */
typedef struct server_source {
    takt_path path;
    char weights[SERVER_WEIGHTS_BYTES]; /* Empty for the server's own setting. */
    bool is_speech;
    uint32_t context_tokens;
    uint32_t kv_tokens; /* Without the instructions' room. */
    uint32_t streams;
    uint32_t kept_states;
    bool may_shrink; /* The pool, and a hybrid model's states, to fit. */
    uint64_t weights_hash;
    uint64_t known_answer;
    uint64_t stamp; /* Of its files, when it was loaded. */
} server_source;

/* `slot` is the place of the model's name among the server's. The main model's is 0. */
typedef struct server_loader {
    void *user;
    /* Turns the source's path or hub name into a path, with no download, and tells whether it is a
     * speech model. `sha256` may be empty. */
    takt_status (*find)(void *user, server_source *source, const char *sha256, takt_error *error);
    /* Moves whenever the model's files change. */
    uint64_t (*stamp)(const char *path);
    takt_status (*plan)(void *user, size_t slot, const server_source *source, takt_plan *plan,
                        takt_error *error);
    /* Loads the model, checks it, and makes it as warm as it can be. Free it either way. */
    takt_status (*load)(void *user, size_t slot, server_source *source, takt_model **out,
                        takt_error *error);
    /* Saves the model's prefix cache, or with no model removes the slot's. NULL if none is kept. */
    takt_status (*save)(void *user, size_t slot, takt_model *model, takt_error *error);
} server_loader;

#endif
