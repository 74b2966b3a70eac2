/* The reference for CPUs that multiply and add with one rounding. */
#include <math.h>

static float multiply_add(float a, float b, float c) {
    return fmaf(a, b, c);
}

#include "kernels/reference/definitions.h"

const takt_kernels takt_kernels_reference = TAKT_KERNELS_TABLE("reference");
