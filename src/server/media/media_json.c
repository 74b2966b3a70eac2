#include "server/media/media_json.h"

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
