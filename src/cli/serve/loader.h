/* Plans and loads any of a server's models, with the options that the server was given. */
#ifndef TAKT_CLI_SERVE_LOADER_H
#define TAKT_CLI_SERVE_LOADER_H

#include "cli/serve/serving.h"

server_loader cli_loader_of(cli_serving *serving);

#endif
