#ifndef TAKT_CLI_HUB_LISTING_H
#define TAKT_CLI_HUB_LISTING_H

#include <jansson.h>

#include "cli/hub/http.h"
#include "cli/hub/hub.h"

/* Asks the hub what is in a repository, and gives `files` a member "PATH": SIZE for each file. */
takt_status hub_list_files(hub_client *client, const hub_model *model, json_t *files,
                           takt_error *error);

#endif
