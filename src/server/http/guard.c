#include "server/http/guard.h"

#include <openssl/crypto.h>
#include <stdio.h>

#include "server/http/address.h"
#include "server/state.h"

/* ---- Options ---- */

static bool fits_a_header(const char *secret) {
    for (const char *at = secret; *at; at++)
        if (*at <= ' ' || *at > '~')
            return false;
    return *secret != '\0';
}

static takt_status check_keys(const server_options *options, takt_error *error) {
    for (size_t i = 0; i < options->key_count + options->admin_key_count; i++) {
        const server_key *key = &options->keys[i];
        const bool is_admin = i >= options->key_count;
        const char *kind = is_admin ? "admin" : "API";
        const size_t number = i + 1 - (is_admin ? options->key_count : 0);
        if (!fits_a_header(key->secret))
            return takt_fail(error, TAKT_ERR_ARGUMENT,
                             "%s key %zu must be printable ASCII with no spaces, and not empty",
                             kind, number);
        if (key->name && strlen(key->name) >= sizeof((server_known_key){0}).name)
            return takt_fail(error, TAKT_ERR_ARGUMENT, "the name of %s key %zu is too long", kind,
                             number);
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(key->secret, options->keys[earlier].secret) != 0)
                continue;
            if (is_admin)
                return takt_fail(error, TAKT_ERR_ARGUMENT,
                                 "an admin key must differ from every other key");
            return takt_fail(error, TAKT_ERR_ARGUMENT, "API keys %zu and %zu are the same",
                             earlier + 1, i + 1);
        }
    }
    return TAKT_OK;
}

/* A name in another form would never match, and its clients would be refused for no clear cause. */
static takt_status check_names(const server_options *options, takt_error *error) {
    for (size_t i = 0; i < options->allowed_origins.count; i++) {
        const char *origin = options->allowed_origins.items[i];
        const char *separator = strstr(origin, "://");
        if (strcmp(origin, "*") != 0 && (!separator || strpbrk(separator + 3, "/*")))
            return takt_fail(error, TAKT_ERR_ARGUMENT,
                             "--allow-origin takes * or the likes of https://hmi.plant:8443, with "
                             "no path, not '%s'",
                             origin);
    }
    for (size_t i = 0; i < options->allowed_hosts.count; i++) {
        const char *host = options->allowed_hosts.items[i];
        if (strcmp(host, "*") != 0 && strpbrk(host, host[0] == '[' ? "/*" : "/*:"))
            return takt_fail(error, TAKT_ERR_ARGUMENT,
                             "--allow-host takes * or a name with no scheme or port, not '%s'",
                             host);
    }
    return TAKT_OK;
}

takt_status server_check_access(const server_options *options, takt_error *error) {
    server_address address;
    if (!server_address_parse(&address, options->host, options->port))
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "--host takes an IP address or localhost, not '%s'", options->host);
    if (options->key_count > 0 && options->needs_no_key)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "--no-api-key does not apply with an API key");
    if (options->key_count == 0 && !options->needs_no_key && !address.is_loopback)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "other machines can reach %s: give an --api-key, or --no-api-key to let "
                         "them all in",
                         options->host);
    TAKT_TRY(check_keys(options, error));
    return check_names(options, error);
}

static bool digest_of(const char *secret, unsigned char *digest) {
    return SHA256((const unsigned char *)secret, strlen(secret), digest) != NULL;
}

takt_status server_guard_init(server_guard *guard, const server_options *options,
                              takt_error *error) {
    server_address address;
    server_address_parse(&address, options->host, options->port);
    guard->is_loopback = address.is_loopback;
    for (size_t i = 0; i < options->key_count + options->admin_key_count; i++) {
        server_known_key *key = &guard->keys[i];
        if (options->keys[i].name)
            snprintf(key->name, sizeof key->name, "%s", options->keys[i].name);
        else if (i < options->key_count)
            snprintf(key->name, sizeof key->name, "key-%zu", i + 1);
        else
            snprintf(key->name, sizeof key->name, "admin-%zu", i + 1 - options->key_count);
        if (!digest_of(options->keys[i].secret, key->digest))
            return takt_fail(error, TAKT_ERR_SYSTEM, "OpenSSL has no SHA-256");
    }
    return TAKT_OK;
}

/* ---- Host and Origin ---- */

static bool is_listed(const server_names *names, const char *name) {
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], "*") == 0 || !evutil_ascii_strcasecmp(names->items[i], name))
            return true;
    return false;
}

/* A web page can point a name of its own at this server, but never an address. */
static bool is_our_host(const takt_server *server, const char *host) {
    server_address address;
    if (server_address_parse(&address, host, 0) &&
        (address.is_loopback || !server->guard.is_loopback))
        return true;
    return is_listed(&server->options->allowed_hosts, host);
}

static bool is_our_page(const server_exchange *exchange, const char *origin) {
    const char *scheme = exchange->server->listener.tls ? "https://" : "http://";
    const char *host = server_header(exchange, "Host");
    return host && strncmp(origin, scheme, strlen(scheme)) == 0 &&
           evutil_ascii_strcasecmp(origin + strlen(scheme), host) == 0;
}

bool server_guard_source(server_exchange *exchange, server_fault *fault) {
    const takt_server *server = exchange->server;
    const char *host = evhttp_request_get_host(exchange->request);
    if (host && !is_our_host(server, host))
        return server_fail(fault, SERVER_FOREIGN_HOST, NULL,
                           "the host '%.200s' is not this server's; see --allow-host", host);

    const char *origin = server_header(exchange, "Origin");
    if (!origin || is_our_page(exchange, origin))
        return true;
    if (!is_listed(&server->options->allowed_origins, origin))
        return server_fail(fault, SERVER_FOREIGN_ORIGIN, NULL,
                           "pages of '%.200s' may not use this server; see --allow-origin", origin);
    server_add_header(exchange, "Access-Control-Allow-Origin", origin);
    server_add_header(exchange, "Access-Control-Expose-Headers",
                      "Retry-After, X-Request-Id, x-should-retry");
    server_add_header(exchange, "Vary", "Origin");
    return true;
}

bool server_guard_preflight(server_exchange *exchange) {
    if (evhttp_request_get_command(exchange->request) != EVHTTP_REQ_OPTIONS ||
        !server_header(exchange, "Access-Control-Request-Method"))
        return false;
    server_add_header(exchange, "Access-Control-Allow-Methods", "GET, POST");
    /* The wildcard does not cover Authorization. */
    server_add_header(exchange, "Access-Control-Allow-Headers", "Authorization, *");
    server_add_header(exchange, "Access-Control-Max-Age", "600");
    server_send_nothing(exchange);
    return true;
}

/* ---- Keys ---- */

static const char *bearer_token(const server_exchange *exchange) {
    static const char scheme[] = "Bearer ";
    const char *header = server_header(exchange, "Authorization");
    if (!header || evutil_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    const char *token = header + strlen(scheme);
    return token + strspn(token, " ");
}

/* From the key itself, so that a cache on disk stays with its key however keys come and go. It is
 * neither 0, which is for requests with no key, nor the warm-up's. */
static uint64_t scope_of(const server_known_key *key) {
    uint64_t bits = 0;
    memcpy(&bits, key->digest, sizeof bits);
    return bits / 2 + 1;
}

static bool admit(server_exchange *exchange, const server_known_key *keys, size_t count,
                  const char *kind, server_fault *fault) {
    const char *token = bearer_token(exchange);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!digest_of(token ? token : "", digest))
        return server_fail_buffers(fault);

    /* Every digest is compared in full, so the time taken says nothing of any key. */
    size_t number = 0;
    for (size_t i = 0; i < count; i++) {
        const bool same = CRYPTO_memcmp(digest, keys[i].digest, sizeof digest) == 0;
        number |= (i + 1) * same;
    }
    if (number == 0) {
        server_add_header(exchange, "WWW-Authenticate", "Bearer");
        if (token)
            return server_fail(fault, SERVER_WRONG_KEY, NULL, "the %s key is wrong", kind);
        return server_fail(fault, SERVER_WRONG_KEY, NULL,
                           "an %s key is needed, as 'Authorization: Bearer KEY'", kind);
    }
    exchange->key_name = keys[number - 1].name;
    exchange->cache_scope = scope_of(&keys[number - 1]);
    return true;
}

bool server_guard_key(server_exchange *exchange, server_fault *fault) {
    const takt_server *server = exchange->server;
    const size_t count = server->options->key_count;
    return count == 0 || admit(exchange, server->guard.keys, count, "API", fault);
}

bool server_guard_admin_key(server_exchange *exchange, server_fault *fault) {
    const server_options *options = exchange->server->options;
    if (options->admin_key_count == 0)
        return server_fail(fault, SERVER_NOT_FOUND, NULL,
                           "the admin routes are off; see --admin-key");
    return admit(exchange, exchange->server->guard.keys + options->key_count,
                 options->admin_key_count, "admin", fault);
}
