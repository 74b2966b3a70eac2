/* LIBLINEAR names four routines of BLAS, which only its primal solvers call. takt uses a dual one,
 * so these satisfy the linker and the program needs no BLAS. */
#include <stdlib.h>

#define NEVER_CALLED(name)                                                                         \
    void name(void);                                                                               \
    void name(void) {                                                                              \
        abort();                                                                                   \
    }

NEVER_CALLED(daxpy_)
NEVER_CALLED(ddot_)
NEVER_CALLED(dnrm2_)
NEVER_CALLED(dscal_)
