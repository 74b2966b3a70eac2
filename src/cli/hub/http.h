/* HTTP requests to the hub. Redirects are followed here rather than by libcurl, because the hub
 * describes a file in the redirect's own headers, and because the token must stay with the hub. */
#ifndef TAKT_CLI_HUB_HTTP_H
#define TAKT_CLI_HUB_HTTP_H

#include <curl/curl.h>

#include "cli/hub/settings.h"

typedef struct hub_client {
    CURL *curl;
    takt_path endpoint; /* With no slash at its end. */
    takt_path origin;   /* Its scheme, host and port. */
    hub_token token;
} hub_client;

enum { HUB_HEADER_BYTES = 128 };

/* A header that is absent is "". */
typedef struct hub_reply {
    long code;
    char commit[HUB_HEADER_BYTES];
    char etag[HUB_HEADER_BYTES];
    char linked_etag[HUB_HEADER_BYTES];
    char error_code[HUB_HEADER_BYTES];
    char content_range[HUB_HEADER_BYTES];
    char link[TAKT_MAX_PATH_BYTES];
} hub_reply;

/* Takes the next piece of a successful reply's body. */
typedef takt_status (*hub_sink)(void *user, const hub_reply *reply, takt_text piece,
                                takt_error *error);

typedef struct hub_request {
    const char *url;
    const char *subject; /* What is being asked for, for messages. */
    hub_sink sink; /* NULL makes it a HEAD request, which stops where the hub redirects away. */
    void *user;
    size_t from_byte;
} hub_request;

/* Close the client either way. */
takt_status hub_client_open(hub_client *client, takt_error *error);
void hub_client_close(hub_client *client);

/* A reply with an error code is a failure too. */
takt_status hub_send(hub_client *client, const hub_request *request, hub_reply *reply,
                     takt_error *error);

/* Percent-encodes all but the characters in `kept`. */
takt_status hub_url_escape(takt_path *escaped, const char *text, const char *kept,
                           takt_error *error);

#endif
