#include "server/routes/page.h"

#include <openssl/evp.h>
#include <stdio.h>

#include "server/routes/routes.h"
#include "server/state.h"

static const unsigned char html[] = {
#include "page_bytes.inc"
    '\0'};

enum { HASH_BYTES = (SHA256_DIGEST_LENGTH + 2) / 3 * 4 + 1 };

/* The SHA-256, in base 64, of what stands between two tags. */
static bool hash_element(const char *opening, const char *closing, unsigned char *hash) {
    const char *start = strstr((const char *)html, opening) + strlen(opening);
    const size_t size = (size_t)(strstr(start, closing) - start);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const unsigned char *)start, size, digest))
        return false;
    EVP_EncodeBlock(hash, digest, sizeof digest);
    return true;
}

/* The browser runs the page's one script and one style sheet, and nothing that gets in later. */
takt_status server_page_init(server_page *page, takt_error *error) {
    unsigned char script[HASH_BYTES];
    unsigned char style[HASH_BYTES];
    if (!hash_element("<script>", "</script>", script) ||
        !hash_element("<style>", "</style>", style))
        return takt_fail(error, TAKT_ERR_SYSTEM, "OpenSSL has no SHA-256");
    snprintf(page->policy, sizeof page->policy,
             "default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; "
             "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
             "frame-ancestors 'none'",
             script, style);
    return TAKT_OK;
}

bool server_answer_page(server_call *call) {
    server_exchange *exchange = call->exchange;
    server_add_header(exchange, "Content-Security-Policy", exchange->server->page.policy);
    server_writer body = {0};
    server_put(&body, (const char *)html);
    server_send(exchange, "text/html; charset=utf-8", &body);
    return true;
}
