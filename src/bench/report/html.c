/* The report as one page that needs no other file: the report's JSON, and a script to draw it. */
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "bench/report/report.h"

static const unsigned char style[] = {
#include "report_page_css.inc"
    '\0'};

static const unsigned char body[] = {
#include "report_page_html.inc"
    '\0'};

static const unsigned char script[] = {
#include "report_basics_js.inc"
#include "report_chart_js.inc"
#include "report_details_js.inc"
#include "report_distributions_js.inc"
#include "report_load_js.inc"
#include "report_timeline_js.inc"
#include "report_verdict_js.inc"
/* Last, since it calls the others. */
#include "report_page_js.inc"
    '\0'};

enum { HASH_BYTES = (SHA256_DIGEST_LENGTH + 2) / 3 * 4 + 1 };

static bool hash_in_base64(const unsigned char *text, unsigned char *hash) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!SHA256(text, strlen((const char *)text), digest))
        return false;
    EVP_EncodeBlock(hash, digest, sizeof digest);
    return true;
}

/* With no "<" in it, nothing in a name or a prompt can end the element that holds it. */
static int write_escaped(const char *json, size_t size, void *stream) {
    for (size_t i = 0; i < size; i++) {
        if (json[i] == '<')
            fputs("\\u003c", stream);
        else
            fputc(json[i], stream);
    }
    return 0;
}

takt_status bench_write_html(FILE *stream, const json_t *report, takt_error *error) {
    unsigned char script_hash[HASH_BYTES];
    unsigned char style_hash[HASH_BYTES];
    if (!hash_in_base64(script, script_hash) || !hash_in_base64(style, style_hash))
        return takt_fail(error, TAKT_ERR_SYSTEM, "OpenSSL has no SHA-256");
    fprintf(stream,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; base-uri 'none'; "
            "form-action 'none'\">\n"
            "<style>%s</style>\n%s<script id=\"report\" type=\"application/json\">",
            script_hash, style_hash, style, body);
    if (json_dump_callback(report, write_escaped, stream, JSON_COMPACT) != 0)
        return takt_fail(error, TAKT_ERR_SYSTEM, "cannot write the report as JSON");
    fprintf(stream, "</script>\n<script>%s</script>\n</html>\n", script);
    return TAKT_OK;
}
