#include "server/media/segments.h"

void server_put_segment(server_writer *segments, const takt_segment *segment) {
    server_put_bytes(segments, (takt_text){(const char *)segment, sizeof *segment});
    server_put_bytes(segments, segment->text);
}

bool server_take_segment(takt_text *segments, takt_segment *segment) {
    if (segments->size == 0)
        return false;
    memcpy(segment, segments->bytes, sizeof *segment);
    segment->text.bytes = segments->bytes + sizeof *segment;
    const size_t size = sizeof *segment + segment->text.size;
    *segments = (takt_text){segments->bytes + size, segments->size - size};
    return true;
}

bool server_join_segments(server_call *call, takt_text segments, takt_text *text) {
    char *bytes = server_take(call, segments.size, 1);
    if (!bytes)
        return false;
    size_t end = 0;
    for (takt_segment segment; server_take_segment(&segments, &segment); end += segment.text.size)
        memcpy(bytes + end, segment.text.bytes, segment.text.size);
    size_t start = 0;
    while (start < end && bytes[start] == ' ')
        start++;
    while (end > start && bytes[end - 1] == ' ')
        end--;
    *text = (takt_text){bytes + start, end - start};
    return true;
}
