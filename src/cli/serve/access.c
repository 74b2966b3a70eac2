#include "cli/serve/access.h"

#include "cli/serve/serving.h"

enum { DEFAULT_PORT = 8080, DEFAULT_IDLE_MS = 30000 };

#define KEY_VARIABLE       "TAKT_API_KEY"
#define ADMIN_KEY_VARIABLE "TAKT_ADMIN_KEY"

const cli_option cli_host_option = {
    "host", "ADDRESS", "Where to listen; 0.0.0.0 is everywhere (default: 127.0.0.1)", CLI_STRING};
const cli_option cli_port_option = {"port", "N", "0 takes a free one (default: 8080)", CLI_INTEGER,
                                    .most = UINT16_MAX};
const cli_option cli_served_key_option = {
    "api-key", "KEY", "Clients must send this key; may be repeated. Also $" KEY_VARIABLE,
    CLI_SECRET, .repeats = true};
const cli_option cli_no_key_option = {"no-api-key", NULL, "Let other machines in with no key",
                                      CLI_FLAG};
const cli_option cli_admin_key_option = {
    "admin-key", "KEY", "Opens /admin to this key; may be repeated. Also $" ADMIN_KEY_VARIABLE,
    CLI_SECRET, .repeats = true};
const cli_option cli_allow_host_option = {
    "allow-host", "NAME", "A name by which clients reach this server; may be repeated", CLI_STRING,
    .repeats = true};
const cli_option cli_allow_origin_option = {"allow-origin", "URL",
                                            "Let this site's pages use the server; may be repeated",
                                            CLI_STRING, .repeats = true};
const cli_option cli_tls_key_option = {"tls-key", "FILE", "The certificate's PEM key", CLI_PATH};
const cli_option cli_idle_option = {
    "idle-ms",   "N",        "How long a client may be idle or slow (default: 30000)",
    CLI_INTEGER, .least = 1, .most = INT32_MAX};

static takt_status add_key(server_options *options, const cli_option *option, server_key key,
                           takt_error *error) {
    const size_t count = options->key_count + options->admin_key_count;
    if (count == SERVER_MAX_NAMES)
        return cli_fail_usage(error, "--api-key and --admin-key may be given at most %d times",
                              SERVER_MAX_NAMES);
    options->keys[count] = key;
    if (option == &cli_admin_key_option)
        options->admin_key_count++;
    else
        options->key_count++;
    return TAKT_OK;
}

static takt_status read_keys(server_options *options, const cli_arguments *arguments,
                             const cli_option *option, const char *variable, takt_error *error) {
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, option, use));)
        TAKT_TRY(add_key(options, option, (server_key){use->label, use->string}, error));
    const char *secret = takt_os_environment(variable);
    return secret ? add_key(options, option, (server_key){variable, secret}, error) : TAKT_OK;
}

static takt_status read_names(server_names *names, const cli_arguments *arguments,
                              const cli_option *option, takt_error *error) {
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, option, use));) {
        if (names->count == SERVER_MAX_NAMES)
            return cli_fail_usage(error, "--%s may be given at most %d times", option->name,
                                  SERVER_MAX_NAMES);
        names->items[names->count++] = use->string;
    }
    return TAKT_OK;
}

takt_status cli_read_access(server_options *options, const cli_arguments *arguments,
                            takt_error *error) {
    TAKT_TRY(cli_needs(arguments, &cli_tls_cert_option, &cli_tls_key_option, error));
    TAKT_TRY(cli_needs(arguments, &cli_tls_key_option, &cli_tls_cert_option, error));
    options->host = cli_string(arguments, &cli_host_option, "127.0.0.1");
    options->port = (uint16_t)cli_count(arguments, &cli_port_option, DEFAULT_PORT);
    options->tls_key = cli_string(arguments, &cli_tls_key_option, NULL);
    options->needs_no_key = cli_given(arguments, &cli_no_key_option);
    options->idle_ms = cli_count(arguments, &cli_idle_option, DEFAULT_IDLE_MS);
    TAKT_TRY(read_keys(options, arguments, &cli_served_key_option, KEY_VARIABLE, error));
    TAKT_TRY(read_keys(options, arguments, &cli_admin_key_option, ADMIN_KEY_VARIABLE, error));
    TAKT_TRY(read_names(&options->allowed_hosts, arguments, &cli_allow_host_option, error));
    TAKT_TRY(read_names(&options->allowed_origins, arguments, &cli_allow_origin_option, error));
    return server_check_access(options, error);
}
