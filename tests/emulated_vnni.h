/* Put before x86/avxvnni.c, this replaces its one new instruction by AVX2 that gives the same
 * result. No emulator that Debian has knows AVX-VNNI, and all the rest of that file still runs. */
#ifndef TAKT_TESTS_EMULATED_VNNI_H
#define TAKT_TESTS_EMULATED_VNNI_H

#include <immintrin.h>

static inline __m256i emulated_dpbusd(__m256i sums, __m256i unsigned_bytes, __m256i signed_bytes) {
    const __m256i low_bytes = _mm256_set1_epi16(0x00FF);
    const __m256i even =
        _mm256_madd_epi16(_mm256_and_si256(unsigned_bytes, low_bytes),
                          _mm256_srai_epi16(_mm256_slli_epi16(signed_bytes, 8), 8));
    const __m256i odd =
        _mm256_madd_epi16(_mm256_srli_epi16(unsigned_bytes, 8), _mm256_srai_epi16(signed_bytes, 8));
    return _mm256_add_epi32(sums, _mm256_add_epi32(even, odd));
}

#define _mm256_dpbusd_avx_epi32 emulated_dpbusd // NOLINT(bugprone-reserved-identifier)
#define takt_kernels_avxvnni    takt_kernels_emulated_vnni

#endif
