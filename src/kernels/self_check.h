/* A few milliseconds of trials, to see that this build on this CPU computes what others do. */
#ifndef TAKT_KERNELS_SELF_CHECK_H
#define TAKT_KERNELS_SELF_CHECK_H

#include "base/memory.h"
#include "kernels/kernels.h"

/* What a reference gives in those trials, and so a name for its class of arithmetic. */
uint64_t takt_arithmetic_hash(const takt_isa *isa);

/* Holds each kernel against its reference, and that against the hash. Takes about 100 KiB. */
takt_status takt_kernels_check(const takt_isa *isa, takt_arena *scratch, takt_error *error);

#endif
