/* The reference for CPUs without FMA. Emulating it exactly would cost them several times their
 * speed, so they round twice, and their bits differ from other CPUs'. */

static float multiply_add(float a, float b, float c) {
    return a * b + c;
}

#include "kernels/reference/definitions.h"

const takt_kernels takt_kernels_reference_nofma = TAKT_KERNELS_TABLE("reference-nofma");
