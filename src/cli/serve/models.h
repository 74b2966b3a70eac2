/* The models that a server starts with, from its command line. */
#ifndef TAKT_CLI_SERVE_MODELS_H
#define TAKT_CLI_SERVE_MODELS_H

#include "cli/serve/serving.h"

/* Of a model that the server starts with. */
server_source cli_source_of(const takt_path *path);

/* Adds the one that --speech names, if any. On a server with no other, it is the main one. */
takt_status cli_find_speech_model(cli_serving *serving, takt_error *error);

/* Finds the models that --model adds, which may pull them. */
takt_status cli_find_further_models(cli_serving *serving, takt_error *error);

#endif
