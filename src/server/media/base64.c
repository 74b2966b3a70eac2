#include "server/media/base64.h"

#include <event2/util.h>
#include <stdlib.h>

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
