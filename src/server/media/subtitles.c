#include "server/media/subtitles.h"

#include <math.h>
#include <stdio.h>

#include "base/utf8.h"

static void put(const server_subtitles *subtitles, const char *string) {
    subtitles->put(subtitles->user, takt_text_of(string));
}

void server_subtitles_begin(server_subtitles *subtitles) {
    if (subtitles->form == SERVER_VTT)
        put(subtitles, "WEBVTT\n\n");
}

static void put_time(const server_subtitles *subtitles, double seconds) {
    const long long ms = llround(seconds * 1000);
    char time[48];
    snprintf(time, sizeof time, "%02lld:%02lld:%02lld%c%03lld", ms / 3600000, ms / 60000 % 60,
             ms / 1000 % 60, subtitles->form == SERVER_VTT ? '.' : ',', ms % 1000);
    put(subtitles, time);
}

static void put_heading(server_subtitles *subtitles, double start_seconds, double end_seconds) {
    char number[32];
    snprintf(number, sizeof number, "%zu\n", ++subtitles->cue_count);
    if (subtitles->form == SERVER_SRT)
        put(subtitles, number);
    put_time(subtitles, start_seconds);
    put(subtitles, " --> ");
    put_time(subtitles, end_seconds);
    put(subtitles, "\n");
}

/* Some reader or other ends a line at each kind of these. */
static bool is_blank(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    return character == ' ' || category == UTF8PROC_CATEGORY_CC ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

/* NULL if the character at `at` is written as it is. */
static const char *escape(server_subtitle_form form, takt_text text, size_t at) {
    const char byte = text.bytes[at];
    if (form == SERVER_SRT) {
        /* It has no escapes, so an arrow can only be parted. */
        const bool ends_arrow = at >= 2 && memcmp(text.bytes + at - 2, "-->", 3) == 0;
        return ends_arrow ? " >" : NULL;
    }
    if (byte == '&')
        return "&amp;";
    if (byte == '<')
        return "&lt;";
    return byte == '>' ? "&gt;" : NULL;
}

void server_subtitles_add(server_subtitles *subtitles, double start_seconds, double end_seconds,
                          takt_text text) {
    bool has_begun = false;
    bool after_blank = false;
    for (size_t at = 0, size = 0; at < text.size; at += size) {
        int32_t character = 0;
        const size_t found = takt_utf8_read(text, at, &character);
        size = takt_max(found, 1);
        if (found == 0 || is_blank(character)) {
            after_blank = true;
            continue;
        }

        if (!has_begun)
            put_heading(subtitles, start_seconds, end_seconds);
        else if (after_blank)
            put(subtitles, " ");
        has_begun = true;
        after_blank = false;
        const char *escaped = escape(subtitles->form, text, at);
        subtitles->put(subtitles->user,
                       escaped ? takt_text_of(escaped) : (takt_text){text.bytes + at, size});
    }
    if (has_begun)
        put(subtitles, "\n\n");
}
