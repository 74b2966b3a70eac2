/* Armv8.2 with the dot product: Cortex-A55, A76 and Neoverse N1. */
#include "kernels/arm/dot_product.h"

#include "kernels/vector/kernels.h"

const takt_kernels takt_kernels_dotprod = TAKT_KERNELS_TABLE("dotprod");
