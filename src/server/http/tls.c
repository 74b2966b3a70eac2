#include "server/http/tls.h"

#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

static takt_status fail_file(takt_error *error, const char *what, const char *path) {
    const unsigned long first = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(first) ? strerror(ERR_GET_REASON(first)) : ERR_reason_error_string(first);
    return takt_fail(error, TAKT_ERR_IO, "cannot use %s as %s: %s", path, what,
                     reason ? reason : "unknown error");
}

takt_status server_tls_open(const server_options *options, SSL_CTX **context, takt_error *error) {
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    *context = tls;
    if (!tls)
        return takt_fail(error, TAKT_ERR_SYSTEM, "cannot start OpenSSL");
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
    /* A quiet connection then holds no buffers, and a closed one nothing at all. */
    SSL_CTX_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    /* An encrypted key then fails, where OpenSSL would wait for a password on the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(tls, "");

    if (SSL_CTX_use_certificate_chain_file(tls, options->tls_certificate) != 1)
        return fail_file(error, "a PEM certificate", options->tls_certificate);
    if (SSL_CTX_use_PrivateKey_file(tls, options->tls_key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(tls) != 1)
        return fail_file(error, "the certificate's unencrypted PEM key", options->tls_key);
    return TAKT_OK;
}

struct bufferevent *server_tls_socket(SSL_CTX *context, struct event_base *events) {
    SSL *session = SSL_new(context);
    if (!session)
        return NULL;
    return bufferevent_openssl_socket_new(events, -1, session, BUFFEREVENT_SSL_ACCEPTING,
                                          BEV_OPT_CLOSE_ON_FREE);
}
