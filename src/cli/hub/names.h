/* Checks on names, from the user or from a server, before they become paths. */
#ifndef TAKT_CLI_HUB_NAMES_H
#define TAKT_CLI_HUB_NAMES_H

#include "cli/hub/hub.h"

enum { HUB_SHA1_DIGITS = 40, HUB_SHA256_DIGITS = 64 };

/* True for a relative path that stays inside its folder and has no control characters. */
bool hub_is_safe_path(const char *path);

bool hub_is_hex(const char *string, size_t digits);

#endif
