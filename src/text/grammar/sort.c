#include "text/grammar/sort.h"

static void merge(const uint64_t *from, size_t middle, size_t end, uint64_t *to,
                  takt_precedes *precedes, const void *context) {
    size_t left = 0;
    size_t right = middle;
    while (left < middle && right < end) {
        const bool right_first =
            precedes ? precedes(from[right], from[left], context) : from[right] < from[left];
        *to++ = right_first ? from[right++] : from[left++];
    }
    while (left < middle)
        *to++ = from[left++];
    while (right < end)
        *to++ = from[right++];
}

void takt_sort(uint64_t *items, uint64_t *spare, size_t count, takt_precedes *precedes,
               const void *context) {
    uint64_t *from = items;
    uint64_t *to = spare;
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t at = 0; at < count; at += 2 * width) {
            const size_t left = count - at;
            merge(from + at, takt_min(width, left), takt_min(2 * width, left), to + at, precedes,
                  context);
        }
        uint64_t *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}
