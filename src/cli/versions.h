/* The versions of takt and of the libraries that it is running with. */
#ifndef TAKT_CLI_VERSIONS_H
#define TAKT_CLI_VERSIONS_H

void cli_list_versions(void (*visit)(void *user, const char *name, const char *version),
                       void *user);

#endif
