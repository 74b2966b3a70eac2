#include "engine/options.h"

#include "base/limits.h"

void takt_struct_write(void *theirs, size_t their_size, const void *ours, size_t our_size) {
    const uint32_t recorded = (uint32_t)their_size;
    if (!theirs || their_size < sizeof recorded)
        return;
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, takt_min(their_size, our_size));
    memcpy(theirs, &recorded, sizeof recorded);
}

takt_status takt_struct_read(void *ours, size_t our_size, const void *theirs, const char *name,
                             takt_error *error) {
    if (!theirs)
        return TAKT_OK;
    uint32_t their_size = 0;
    memcpy(&their_size, theirs, sizeof their_size);
    if (their_size < sizeof their_size || their_size % sizeof their_size != 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the %s was not set up by %s_init()", name,
                         name);
    if (their_size > our_size)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the %s has %u bytes, but takt " TAKT_VERSION
                         " knows %zu: the program needs a later library",
                         name, their_size, our_size);
    memcpy(ours, theirs, their_size);
    return TAKT_OK;
}

takt_status takt_check_range(const char *name, double value, double least, double most,
                             takt_error *error) {
    if (value >= least && value <= most)
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_ARGUMENT, "%s is %.8g, but must be from %.8g to %.8g", name,
                     value, least, most);
}

takt_status takt_check_draft_depth(uint32_t depth, takt_error *error) {
    if (depth == TAKT_DRAFT_AUTO)
        return TAKT_OK;
    return takt_check_range("the draft depth", depth, 0, TAKT_MAX_DRAFT_DEPTH, error);
}
