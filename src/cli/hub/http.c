#include "cli/hub/http.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "cli/interrupt.h"

enum { MAX_REDIRECTS = 10 };

/* One request and its reply. */
typedef struct exchange {
    const hub_request *request;
    hub_reply *reply;
    CURL *curl;
    takt_status sink_status;
    takt_error *error;
} exchange;

/* ---- Addresses ---- */

/* False unless the URL is an HTTP or HTTPS one. */
static bool find_origin(takt_path *origin, const char *url) {
    char *scheme = NULL;
    char *host = NULL;
    char *port = NULL;
    CURLU *parts = curl_url();
    const bool found =
        curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK &&
        (strcmp(scheme, "https") == 0 || strcmp(scheme, "http") == 0) &&
        takt_path_format(origin, NULL, "%s://%s:%s", scheme, host, port) == TAKT_OK;
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parts);
    return found;
}

static bool is_on_hub(const hub_client *client, const char *url) {
    takt_path origin;
    return find_origin(&origin, url) && strcasecmp(origin.text, client->origin.text) == 0;
}

takt_status hub_url_escape(takt_path *escaped, const char *text, const char *kept,
                           takt_error *error) {
    if (strlen(text) * strlen("%FF") >= sizeof escaped->text)
        return takt_fail(error, TAKT_ERR_LIMIT, "the name %.80s... is too long", text);
    char *out = escaped->text;
    for (; *text; text++) {
        const unsigned char byte = (unsigned char)*text;
        if ((isascii(byte) && isalnum(byte)) || strchr("-._~", byte) || strchr(kept, byte))
            *out++ = *text;
        else
            out += snprintf(out, sizeof "%FF", "%%%02X", byte);
    }
    *out = '\0';
    return TAKT_OK;
}

/* ---- libcurl's callbacks ---- */

static void keep_header(takt_text line, const char *name, char *value, size_t capacity) {
    size_t start = strlen(name);
    if (line.size < start || strncasecmp(line.bytes, name, start) != 0)
        return;
    size_t end = line.size;
    while (start < end && isspace((unsigned char)line.bytes[start]))
        start++;
    while (start < end && isspace((unsigned char)line.bytes[end - 1]))
        end--;
    snprintf(value, capacity, "%.*s", (int)(end - start), line.bytes + start);
}

static size_t on_header(const char *bytes, size_t item_size, size_t count, void *user) {
    hub_reply *reply = user;
    const takt_text line = {bytes, item_size * count};
    keep_header(line, "X-Repo-Commit:", reply->commit, sizeof reply->commit);
    keep_header(line, "ETag:", reply->etag, sizeof reply->etag);
    keep_header(line, "X-Linked-Etag:", reply->linked_etag, sizeof reply->linked_etag);
    keep_header(line, "X-Error-Code:", reply->error_code, sizeof reply->error_code);
    keep_header(line, "Content-Range:", reply->content_range, sizeof reply->content_range);
    keep_header(line, "Link:", reply->link, sizeof reply->link);
    return line.size;
}

static size_t on_body(const char *bytes, size_t item_size, size_t count, void *user) {
    exchange *current = user;
    const hub_request *request = current->request;
    const takt_text piece = {bytes, item_size * count};
    curl_easy_getinfo(current->curl, CURLINFO_RESPONSE_CODE, &current->reply->code);
    if (current->reply->code / 100 == 2)
        current->sink_status = request->sink(request->user, current->reply, piece, current->error);
    return current->sink_status == TAKT_OK ? piece.size : 0;
}

static int on_tick(void *user, curl_off_t to_get, curl_off_t got, curl_off_t to_put,
                   curl_off_t put) {
    (void)user, (void)to_get, (void)got, (void)to_put, (void)put;
    return cli_interrupted();
}

/* ---- Requests ---- */

takt_status hub_client_open(hub_client *client, takt_error *error) {
    *client = (hub_client){0};
    char *endpoint = client->endpoint.text;
    TAKT_TRY(takt_path_format(&client->endpoint, error, "%s", hub_endpoint()));
    if (!find_origin(&client->origin, endpoint))
        return takt_fail(error, TAKT_ERR_IO, "HF_ENDPOINT is not an http or https address");
    while (takt_ends_with(endpoint, "/"))
        endpoint[strlen(endpoint) - 1] = '\0';
    hub_read_token(&client->token);

    CURL *curl = curl_easy_init();
    if (!curl)
        return takt_fail(error, TAKT_ERR_SYSTEM, "libcurl did not start");
    client->curl = curl;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "takt/" TAKT_VERSION);
    /* Offsets and checksums are those of the plain file. One that comes compressed is unpacked. */
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "identity");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, hub_timeout_seconds());
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, hub_timeout_seconds());
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    /* Windows would refuse a private authority that publishes no revocation list. */
    curl_easy_setopt(curl, CURLOPT_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT);
    if (hub_certificates())
        curl_easy_setopt(curl, CURLOPT_CAINFO, hub_certificates());
    return TAKT_OK;
}

void hub_client_close(hub_client *client) {
    if (!client->curl)
        return;
    curl_easy_cleanup(client->curl);
    curl_global_cleanup();
}

static takt_status send_once(hub_client *client, const char *url, const hub_request *request,
                             hub_reply *reply, takt_error *error) {
    takt_path origin;
    if (!find_origin(&origin, url))
        return takt_fail(error, TAKT_ERR_FORMAT, "the hub's address for %s is not http or https",
                         request->subject);
    const bool with_token = client->token.text[0] && is_on_hub(client, url);
    char range[32];
    snprintf(range, sizeof range, "%zu-", request->from_byte);

    CURL *curl = client->curl;
    exchange current = {.request = request, .reply = reply, .curl = curl, .error = error};
    *reply = (hub_reply){0};
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, request->sink ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
    curl_easy_setopt(curl, CURLOPT_RANGE, request->from_byte > 0 ? range : NULL);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, with_token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, with_token ? client->token.text : NULL);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &current);
    const CURLcode outcome = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->code);

    TAKT_TRY(current.sink_status);
    if (cli_interrupted())
        return cli_fail_interrupted(error);
    if (outcome != CURLE_OK)
        return takt_fail(error, TAKT_ERR_IO, "cannot fetch %s from %s: %s", request->subject,
                         origin.text, curl_easy_strerror(outcome));
    return TAKT_OK;
}

static const char *explain_refusal(const hub_reply *reply) {
    if (strcmp(reply->error_code, "GatedRepo") == 0)
        return "the model is gated; accept its terms on the hub and set HF_TOKEN";
    if (strcmp(reply->error_code, "RevisionNotFound") == 0)
        return "there is no such revision";
    if (strcmp(reply->error_code, "EntryNotFound") == 0)
        return "there is no such file";
    if (reply->code == 401 || reply->code == 404)
        return "the hub has no such model, or it is private and needs a valid HF_TOKEN";
    if (reply->code == 429 || reply->code >= 500)
        return "the server is busy or broken; try again later";
    return "the server refused";
}

takt_status hub_send(hub_client *client, const hub_request *request, hub_reply *reply,
                     takt_error *error) {
    const char *url = request->url;
    for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        TAKT_TRY(send_once(client, url, request, reply, error));
        if (reply->code / 100 == 2)
            return TAKT_OK;

        char *next = NULL;
        curl_easy_getinfo(client->curl, CURLINFO_REDIRECT_URL, &next);
        if (!next)
            return takt_fail(error, TAKT_ERR_IO, "cannot fetch %s: %s (HTTP %ld)", request->subject,
                             explain_refusal(reply), reply->code);
        const bool described = reply->linked_etag[0] && reply->commit[0];
        if (!request->sink && (described || !is_on_hub(client, next)))
            return TAKT_OK;
        url = next; /* libcurl's own, and valid until the next request starts. */
    }
    return takt_fail(error, TAKT_ERR_IO, "cannot fetch %s: more than %d redirects",
                     request->subject, MAX_REDIRECTS);
}
