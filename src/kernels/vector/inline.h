/* The files in this folder are kernels written once, over the types `floats` and `ints` and a few
 * dozen one-line operations on them. An instruction set's file defines those, and then includes
 * vector/kernels.h. x86/avx2_lanes.h documents each operation. */
#ifndef TAKT_KERNELS_VECTOR_INLINE_H
#define TAKT_KERNELS_VECTOR_INLINE_H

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

/* Pins a running sum to a register. Otherwise the compiler turns a chain of integer additions into
 * a tree, whose branches it has to spill. */
#if defined(__x86_64__)
#define TAKT_KEEP_IN_ORDER(sum) __asm__("" : "+v"(sum))
#endif

#endif
