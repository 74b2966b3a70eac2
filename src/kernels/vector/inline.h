/* The files in this folder are kernels written once, over the types `floats` and `ints` and a few
 * dozen one-line operations on them. An instruction set's file defines those, and then includes
 * vector/kernels.h. x86/avx2_lanes.h documents each operation. */
#ifndef TAKT_KERNELS_VECTOR_INLINE_H
#define TAKT_KERNELS_VECTOR_INLINE_H

#include "kernels/kernels.h"

#define TAKT_KEEP_LOOP _Pragma("GCC unroll 1")

/* Forms and block shapes reach a kernel as constants. Inlining and unrolling turn its small arrays
 * into registers, and remove the branches for other forms. Sanitized builds do without both, as
 * they would take many minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TAKT_INLINE static inline
#define TAKT_UNROLL
#else
#define TAKT_INLINE static inline __attribute__((always_inline))
#define TAKT_UNROLL _Pragma("GCC unroll 32")
#endif

/* Makes the compiler hold a vector in a register here, and forget how it came about. Otherwise it
 * turns a chain of integer additions into a tree, whose branches it has to spill. */
#if defined(__aarch64__)
#define VECTOR_REGISTER "+w"
#else
#define VECTOR_REGISTER "+v"
#endif
#define in_register(vector)                                                                        \
    __extension__({                                                                                \
        __typeof__(vector) held = (vector);                                                        \
        __asm__ volatile("" : VECTOR_REGISTER(held));                                              \
        held;                                                                                      \
    })

/* Makes it read an object from memory after this point, and not crowd the registers with it. */
#define TAKT_PIN_TO_MEMORY(object) __asm__ volatile("" : "+m"(object))

/* Makes it load again whatever it has loaded so far. */
#define TAKT_FORGET_LOADS() __asm__ volatile("" : : : "memory")

/* Prefetches `size` bytes that lie `lookahead` beyond `bytes`. */
TAKT_INLINE void prefetch(const uint8_t *bytes, size_t lookahead, size_t size) {
    /* An integer, since the address may lie outside any object. */
    const uintptr_t ahead = (uintptr_t)bytes + lookahead;
    TAKT_UNROLL
    for (size_t line = 0; line < size; line += 64)
        __builtin_prefetch((void *)(ahead + line)); // NOLINT(*-no-int-to-ptr)
}

#endif
