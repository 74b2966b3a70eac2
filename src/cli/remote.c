#include "cli/remote.h"

#include "base/os.h"

#define KEY_VARIABLE "TAKT_REMOTE_KEY"

enum {
    DEFAULT_CALLS = 8,
    DEFAULT_CONNECT_MS = 3000,
    DEFAULT_TIMEOUT_MS = 30000,
    DEFAULT_FAILURES = 5,
    DEFAULT_PAUSE_MS = 10000,
    REQUEST_BYTES = 256 * 1024,
};

const cli_option cli_remote_option = {
    "remote", "URL", "An OpenAI-compatible endpoint to ask last, such as https://HOST/v1",
    CLI_STRING};
const cli_option cli_remote_model_option = {"remote-model", "NAME", "The model to ask there",
                                            CLI_STRING};
const cli_option cli_remote_key_option = {
    "remote-key", "KEY", "Its API key, which is safer in a config or $" KEY_VARIABLE, CLI_SECRET};
const cli_option cli_remote_ca_option = {
    "remote-ca", "FILE", "PEM certificates to trust for it, in place of the system's", CLI_PATH};
const cli_option cli_remote_plain_option = {
    "remote-plain", NULL, "Ask it for no logprobs or temperature, which some models refuse",
    CLI_FLAG};
const cli_option cli_remote_calls_option = {
    "remote-calls", "N",        "Calls to it at once (default: 8)",
    CLI_INTEGER,    .least = 1, .most = REMOTE_MAX_CALLS};
const cli_option cli_remote_connect_option = {
    "remote-connect-ms", "N",        "How long connecting may take (default: 3000)",
    CLI_INTEGER,         .least = 1, .most = INT32_MAX};
const cli_option cli_remote_timeout_option = {
    "remote-timeout-ms", "N",        "How long a reply may take (default: 30000)",
    CLI_INTEGER,         .least = 1, .most = INT32_MAX};
const cli_option cli_remote_failures_option = {
    "remote-failures", "N",        "Failures in a row that open its circuit breaker (default: 5)",
    CLI_INTEGER,       .least = 1, .most = INT32_MAX};
const cli_option cli_remote_pause_option = {
    "remote-pause-ms", "N",        "How long the breaker then stays open (default: 10000)",
    CLI_INTEGER,       .least = 1, .most = INT32_MAX};

takt_status cli_remote_read(remote_options *options, const cli_arguments *arguments,
                            takt_error *error) {
    static const cli_option *const all[] = {CLI_REMOTE_OPTIONS};
    for (size_t i = 0; i < TAKT_COUNT(all); i++)
        TAKT_TRY(cli_needs(arguments, all[i], &cli_remote_option, error));
    TAKT_TRY(cli_needs(arguments, &cli_remote_option, &cli_remote_model_option, error));

    const char *key =
        cli_string(arguments, &cli_remote_key_option, takt_os_environment(KEY_VARIABLE));
    *options = (remote_options){
        .url = cli_string(arguments, &cli_remote_option, NULL),
        .model = cli_string(arguments, &cli_remote_model_option, NULL),
        .key = key && *key ? key : NULL,
        .ca_file = cli_string(arguments, &cli_remote_ca_option, NULL),
        .is_plain = cli_given(arguments, &cli_remote_plain_option),
        .calls = cli_count(arguments, &cli_remote_calls_option, DEFAULT_CALLS),
        .request_bytes = REQUEST_BYTES,
        .connect_ms = cli_count(arguments, &cli_remote_connect_option, DEFAULT_CONNECT_MS),
        .timeout_ms = cli_count(arguments, &cli_remote_timeout_option, DEFAULT_TIMEOUT_MS),
        .failures = cli_count(arguments, &cli_remote_failures_option, DEFAULT_FAILURES),
        .pause_ms = cli_count(arguments, &cli_remote_pause_option, DEFAULT_PAUSE_MS),
    };
    return TAKT_OK;
}
