/* Where a server listens, and who may use it. */
#ifndef TAKT_CLI_SERVE_ACCESS_H
#define TAKT_CLI_SERVE_ACCESS_H

#include "cli/arguments.h"
#include "server/server.h"

extern const cli_option cli_host_option;
extern const cli_option cli_port_option;
extern const cli_option cli_served_key_option;
extern const cli_option cli_no_key_option;
extern const cli_option cli_admin_key_option;
extern const cli_option cli_allow_host_option;
extern const cli_option cli_allow_origin_option;
extern const cli_option cli_tls_key_option;
extern const cli_option cli_idle_option;

takt_status cli_read_access(server_options *options, const cli_arguments *arguments,
                            takt_error *error);

#endif
