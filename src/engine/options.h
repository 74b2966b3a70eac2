/* Size-versioned structs. A caller built against an older header has a shorter struct, and gets
 * the defaults for the rest. One built against a newer header is refused, since we would
 * otherwise ignore options that it set. */
#ifndef TAKT_ENGINE_OPTIONS_H
#define TAKT_ENGINE_OPTIONS_H

#include "base/error.h"

/* Fills a caller's struct from ours, and records its size in it. */
void takt_struct_write(void *theirs, size_t their_size, const void *ours, size_t our_size);

/* Overlays `ours`, which holds the defaults, with the caller's struct. That may be NULL. */
takt_status takt_struct_read(void *ours, size_t our_size, const void *theirs, const char *name,
                             takt_error *error);

#define TAKT_REQUIRE(pointer, error)                                                               \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return takt_fail(error, TAKT_ERR_ARGUMENT, "`%s` is NULL", #pointer);                  \
    } while (0)

/* Refuses an option outside its range, and a NaN. */
takt_status takt_check_range(const char *name, double value, double least, double most,
                             takt_error *error);

takt_status takt_check_draft_depth(uint32_t depth, takt_error *error);

#endif
