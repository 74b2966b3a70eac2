/* Arm with the byte matrix multiply: Cortex-A510, A710, Neoverse V1 and N2. It does twice the work
 * of a dot product, for batches. vector/matrix_dots.h says how. */
#include "kernels/arm/dot_product.h"

#define TAKT_MATRIX_DOTS

#define ints_interleave_first vzip1q_s32 /* a0 b0 a1 b1 */
#define ints_interleave_last  vzip2q_s32 /* a2 b2 a3 b3 */

/* a0 a1 b0 b1 */
TAKT_INLINE ints ints_join_first(ints a, ints b) {
    return vreinterpretq_s32_s64(vzip1q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
}

/* a2 a3 b2 b3 */
TAKT_INLINE ints ints_join_last(ints a, ints b) {
    return vreinterpretq_s32_s64(vzip2q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
}

TAKT_INLINE ints load_two_inputs(const int8_t first[8], const int8_t second[8]) {
    return ints_of_bytes(vcombine_s8(vld1_s8(first), vld1_s8(second)));
}

TAKT_INLINE ints matrix_dots_add(ints square, ints two_inputs, ints two_rows) {
    return vmmlaq_s32(square, as_bytes(two_inputs), as_bytes(two_rows));
}

#include "kernels/vector/kernels.h"

const takt_kernels takt_kernels_i8mm = TAKT_KERNELS_TABLE("i8mm");
