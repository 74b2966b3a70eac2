#include "server/media/media_json.h"

#include <event2/util.h>
#include <stdlib.h>

/* ---- Finding the strings ---- */

/* How deep the members of each are. */
enum { IN_BODY = 1, IN_PART = 5, IN_SOURCE = 6 };

typedef struct walk {
    size_t depth;
    takt_text keys[IN_SOURCE + 1]; /* The last at each depth. */
    takt_text string;              /* The last. */
    bool is_at_value;              /* Of a member. */
} walk;

/* SERVER_TEXT if the walk is not at a picture or a recording. */
static server_input_kind kind_at(const walk *w) {
    const takt_text *keys = w->keys;
    if (!w->is_at_value || (w->depth != IN_PART && w->depth != IN_SOURCE) ||
        (!takt_text_is(keys[IN_BODY], "messages") && !takt_text_is(keys[IN_BODY], "input")))
        return SERVER_TEXT;
    const bool is_in_part = w->depth == IN_PART;
    if (takt_text_is(keys[IN_PART], "image_url"))
        return is_in_part || takt_text_is(keys[IN_SOURCE], "url") ? SERVER_PICTURES : SERVER_TEXT;
    if (takt_text_is(keys[IN_PART], "input_audio"))
        return is_in_part || takt_text_is(keys[IN_SOURCE], "data") ? SERVER_SPEECH : SERVER_TEXT;
    return SERVER_TEXT;
}

static void pass_byte(walk *w, char byte) {
    if (byte == '{' || byte == '[')
        w->depth++;
    if ((byte == '}' || byte == ']') && w->depth > 0)
        w->depth--;
    if ((byte == ':' || byte == '{' || byte == '[') && w->depth <= IN_SOURCE)
        w->keys[w->depth] = byte == ':' ? w->string : (takt_text){0};
    if (byte > ' ')
        w->is_at_value = byte == ':';
}

/* Of a string that starts at `at`. NULL if it has none. */
static char *closing_quote(char *at, const char *end) {
    for (char *quote; (quote = memchr(at, '"', (size_t)(end - at))); at = quote + 1) {
        const char *slashes = quote;
        while (slashes > at && slashes[-1] == '\\')
            slashes--;
        if ((quote - slashes) % 2 == 0)
            return quote;
    }
    return NULL;
}

static void keep(server_writer *json, const char *start, const char *end, size_t most_bytes) {
    const size_t room = most_bytes + 1 - takt_min(most_bytes + 1, server_writer_size(json));
    server_put_bytes(json, (takt_text){start, takt_min((size_t)(end - start), room)});
}

bool server_lift_from_json(server_lifting *lifting, size_t most_bytes, server_fault *fault) {
    char *kept = lifting->upload.bytes;
    const char *end = kept + lifting->upload.size;
    walk w = {0};
    for (char *at = kept; at < end; at++) {
        char *quote = *at == '"' ? closing_quote(at + 1, end) : at;
        if (!quote)
            break;
        if (quote == at) {
            pass_byte(&w, *at);
            continue;
        }
        w.string = (takt_text){at + 1, (size_t)(quote - at - 1)};
        const server_attachment found = {kind_at(&w), at + 1, w.string.size, .is_base64 = true};
        if (found.kind != SERVER_TEXT) {
            server_mark mark;
            if (!server_lift(lifting, found, &mark, fault))
                return false;
            keep(&lifting->json, kept, at + 1, most_bytes);
            server_put(&lifting->json, mark.text);
            kept = quote;
        }
        w.is_at_value = false;
        at = quote;
    }
    keep(&lifting->json, kept, end, most_bytes);
    return true;
}

/* ---- Reading one ---- */

static bool starts_with(const char *bytes, size_t size, const char *start) {
    return size >= strlen(start) && evutil_ascii_strncasecmp(bytes, start, strlen(start)) == 0;
}

bool server_strip_data_url(server_attachment *attachment) {
    enum { MOST_HEAD_BYTES = 256 };
    static const char *const opening = ";base64,";
    if (!starts_with(attachment->bytes, attachment->size, "data:"))
        return false;
    for (size_t at = 0; at < takt_min(attachment->size, MOST_HEAD_BYTES); at++) {
        if (starts_with(attachment->bytes + at, attachment->size - at, opening)) {
            attachment->bytes += at + strlen(opening);
            attachment->size -= at + strlen(opening);
            attachment->is_stripped = true;
            return true;
        }
    }
    return false;
}

/* .NET escapes each plus sign, PHP each slash, and some tools break the lines. `*at` is just after
 * the backslash. 0 for an escape that base64 has no use for. */
static unsigned long unescape(const char **at, const char *end) {
    const char *letter = *at;
    if (letter == end)
        return 0;
    ++*at;
    if (*letter == 'n' || *letter == 'r' || *letter == 't')
        return ' ';
    if (*letter != 'u' || end - letter < 5)
        return *letter == '/' ? '/' : 0;
    const char digits[] = {letter[1], letter[2], letter[3], letter[4], '\0'};
    *at += 4;
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtoul(digits, NULL, 16) : 0;
}

enum { INVALID = 64, SPACE, PADDING };

/* With both the usual alphabet and the one for URLs. */
static void make_values(uint8_t values[256]) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    memset(values, INVALID, 256);
    for (size_t i = 0; digits[i]; i++)
        values[(uint8_t)digits[i]] = (uint8_t)i;
    values['-'] = values['+'];
    values['_'] = values['/'];
    values[' '] = values['\n'] = values['\r'] = SPACE;
    values['='] = PADDING;
}

bool server_decode_base64(server_attachment *attachment) {
    uint8_t values[256];
    make_values(values);
    const char *end = attachment->bytes + attachment->size;
    uint8_t *out = (uint8_t *)attachment->bytes;
    uint32_t bits = 0;
    unsigned bit_count = 0;
    bool is_padded = false;
    for (const char *at = attachment->bytes; at < end;) {
        unsigned long character = (uint8_t)*at++;
        if (character == '\\')
            character = unescape(&at, end);
        const unsigned value = character < 256 ? values[character] : INVALID;
        if (value == INVALID || (value < INVALID && is_padded))
            return false;
        is_padded |= value == PADDING;
        if (value > INVALID)
            continue;
        bits = (bits & 0xFF) << 6 | value;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            *out++ = (uint8_t)(bits >> bit_count);
        }
    }
    attachment->size = (size_t)((char *)out - attachment->bytes);
    attachment->is_base64 = false;
    return bit_count < 6;
}
