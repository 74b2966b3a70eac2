#include "cli/hub/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* An empty variable counts as unset. */
static const char *variable(const char *name) {
    const char *value = takt_os_environment(name);
    return value && *value ? value : NULL;
}

/* Unit files and .env files pass "~" on as it is, and other clients expand it. */
static takt_status expand(takt_path *path, const char *text, takt_error *error) {
    const char *home = variable(TAKT_HOME_VARIABLE);
    if (home && strncmp(text, "~/", 2) == 0)
        return takt_path_format(path, error, "%s%s", home, text + 1);
    return takt_path_format(path, error, "%s", text);
}

/* The path in the variable `name`, or else HF_HOME/`entry`. */
static takt_status find_path(takt_path *path, const char *name, const char *entry,
                             takt_error *error) {
    const char *chosen = variable(name);
    if (chosen)
        return expand(path, chosen, error);

    takt_path parent;
    const char *home = variable("HF_HOME");
    if (home) {
        TAKT_TRY(expand(&parent, home, error));
        return takt_path_format(path, error, "%s/%s", parent.text, entry);
    }
    /* The hub's other clients follow Linux's rule on Windows too. */
    const char *cache = variable("XDG_CACHE_HOME");
    if (!cache && !variable(TAKT_HOME_VARIABLE))
        return takt_fail(error, TAKT_ERR_IO, "there is no folder for downloads: set HF_HOME");
    TAKT_TRY(expand(&parent, cache ? cache : "~/.cache", error));
    return takt_path_format(path, error, "%s/huggingface/%s", parent.text, entry);
}

takt_status hub_cache_folder(takt_path *folder, takt_error *error) {
    return find_path(folder, "HF_HUB_CACHE", "hub", error);
}

const char *hub_endpoint(void) {
    const char *endpoint = variable("HF_ENDPOINT");
    return endpoint ? endpoint : "https://huggingface.co";
}

static void read_token_file(hub_token *token) {
    takt_path path;
    if (find_path(&path, "HF_TOKEN_PATH", "token", NULL) != TAKT_OK)
        return;
    FILE *file = takt_stream_open(path.text, "r");
    if (!file)
        return;
    if (fscanf(file, "%4095s", token->text) != 1)
        token->text[0] = '\0';
    fclose(file);
}

void hub_read_token(hub_token *token) {
    /* Only the first word is taken, so a line ending never reaches a header. */
    token->text[0] = '\0';
    const char *given = variable("HF_TOKEN");
    if (!given || sscanf(given, "%4095s", token->text) != 1)
        read_token_file(token);
}

bool hub_is_offline(void) {
    static const char *const yes[] = {"1", "on", "yes", "true"};
    const char *value = variable("HF_HUB_OFFLINE");
    for (size_t i = 0; value && i < TAKT_COUNT(yes); i++)
        if (strcasecmp(value, yes[i]) == 0)
            return true;
    return false;
}

long hub_timeout_seconds(void) {
    enum { DEFAULT_SECONDS = 30, MOST_SECONDS = 24 * 60 * 60 };
    const char *value = variable("HF_HUB_DOWNLOAD_TIMEOUT");
    const long seconds = value ? strtol(value, NULL, 10) : 0;
    return seconds > 0 ? (long)takt_min((size_t)seconds, MOST_SECONDS) : DEFAULT_SECONDS;
}

const char *hub_certificates(void) {
    return variable("SSL_CERT_FILE");
}
