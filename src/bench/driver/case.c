#include "bench/driver/case.h"

#include <stdio.h>

const char *bench_draft_name(uint32_t depth, char text[static 12]) {
    if (depth == BENCH_OWN_DRAFT)
        return NULL;
    if (depth == 0 || depth == TAKT_DRAFT_AUTO)
        return depth == 0 ? "off" : "auto";
    snprintf(text, 12, "%u", depth);
    return text;
}
