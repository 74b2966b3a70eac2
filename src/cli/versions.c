#include "cli/versions.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <curl/curl.h>
#include <event2/event.h>
#include <jansson.h>
#include <openssl/crypto.h>
#include <pcre2.h>
#include <samplerate.h>
#include <sndfile.h>
#include <sqlite3.h>
#include <stdio.h>
#include <utf8proc.h>
#include <xxhash.h>

#include "base/common.h"

void cli_list_versions(void (*visit)(void *user, const char *name, const char *version),
                       void *user) {
    char pcre2[64] = "";
    char pcre2_unicode[64] = "";
    pcre2_config(PCRE2_CONFIG_VERSION, pcre2);
    pcre2_config(PCRE2_CONFIG_UNICODE_VERSION, pcre2_unicode);
    char xxhash[32];
    const unsigned number = XXH_versionNumber();
    snprintf(xxhash, sizeof xxhash, "%u.%u.%u", number / 10000, number / 100 % 100, number % 100);

    /* As in "libsndfile-1.2.0" and "libsamplerate-0.2.2 (c) ...". */
    char sndfile[32] = "";
    char samplerate[32] = "";
    sscanf(sf_version_string(), "libsndfile-%31s", sndfile);
    sscanf(src_get_version(), "libsamplerate-%31s", samplerate);

    const struct {
        const char *name;
        const char *version;
    } rows[] = {
        {"takt", takt_version()},
        {"jansson", jansson_version_str()},
        {"pcre2", pcre2},
        {"pcre2_unicode", pcre2_unicode},
        {"utf8proc", utf8proc_version()},
        {"utf8proc_unicode", utf8proc_unicode_version()},
        {"xxhash", xxhash},
        {"sndfile", sndfile},
        {"samplerate", samplerate},
        {"libevent", event_get_version()},
        {"openssl", OpenSSL_version(OPENSSL_VERSION_STRING)},
        {"curl", curl_version_info(CURLVERSION_NOW)->version},
        {"sqlite", sqlite3_libversion()},
    };
    for (size_t i = 0; i < TAKT_COUNT(rows); i++)
        visit(user, rows[i].name, rows[i].version);
}
