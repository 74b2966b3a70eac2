/* What can be told of a model from its files, before there is a runtime to plan it. */
#ifndef TAKT_CLI_SERVE_FILES_H
#define TAKT_CLI_SERVE_FILES_H

#include "server/models/loader.h"

bool cli_is_speech_model(const char *path);

/* A loader's `find` and `stamp`. */
takt_status cli_find_source(void *user, server_source *source, const char *sha256,
                            takt_error *error);
uint64_t cli_stamp_model(const char *path);

#endif
