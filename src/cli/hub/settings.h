/* The environment variables that Hugging Face clients share. */
#ifndef TAKT_CLI_HUB_SETTINGS_H
#define TAKT_CLI_HUB_SETTINGS_H

#include "base/os.h"

typedef struct hub_token {
    char text[4096]; /* "" if the user has none. */
} hub_token;

takt_status hub_cache_folder(takt_path *folder, takt_error *error);
const char *hub_endpoint(void);
void hub_read_token(hub_token *token);
bool hub_is_offline(void);
/* How long a server may stay silent. */
long hub_timeout_seconds(void);
/* A file of trusted certificates, or NULL for the system's. */
const char *hub_certificates(void);

#endif
