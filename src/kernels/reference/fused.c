/* The reference for CPUs that multiply and add with one rounding. */
#include "kernels/scalar_math.h"

static float multiply_add(float a, float b, float c) {
    return takt_fmaf(a, b, c);
}

#include "kernels/reference/definitions.h"

const takt_kernels takt_kernels_reference = TAKT_KERNELS_TABLE("reference");
