/* A stable sort in memory that the caller has counted, which qsort() does not promise. */
#ifndef TAKT_TEXT_GRAMMAR_SORT_H
#define TAKT_TEXT_GRAMMAR_SORT_H

#include "base/common.h"

typedef bool takt_precedes(uint64_t a, uint64_t b, const void *context);

/* `spare` has room for `count` items. With no `precedes`, the order is that of the numbers. */
void takt_sort(uint64_t *items, uint64_t *spare, size_t count, takt_precedes *precedes,
               const void *context);

/* By bytes, a prefix coming first. */
static inline bool takt_text_precedes(takt_text a, takt_text b) {
    const int order = memcmp(a.bytes, b.bytes, takt_min(a.size, b.size));
    return order != 0 ? order < 0 : a.size < b.size;
}

#endif
