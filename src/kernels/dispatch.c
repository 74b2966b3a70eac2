/* Compiled for the baseline CPU: nothing optional runs before it has been detected. */
#include "kernels/kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_sse4(void) {
    return __builtin_cpu_supports("ssse3") && __builtin_cpu_supports("sse4.2");
}

/* The built-ins also check that the system saves the wide registers. */
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("f16c");
}

/* Asked of the CPU itself, since not every compiler's built-in knows it. */
static bool has_avxvnni(void) {
    unsigned eax = 0;
    unsigned unused = 0;
    return has_avx2() && __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) &&
           (eax & bit_AVXVNNI) != 0;
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

static bool has_dotprod(void) {
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
}

static bool has_i8mm(void) {
    return has_dotprod() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
}
#endif

static bool always(void) {
    return true;
}

const takt_isa takt_isas[] = {
#if defined(__x86_64__)
    {&takt_kernels_avx512, &takt_kernels_reference, "AVX-512 F, BW, VL and VNNI", has_avx512},
    {&takt_kernels_avxvnni, &takt_kernels_reference, "AVX2, FMA, F16C and AVX-VNNI", has_avxvnni},
    {&takt_kernels_avx2, &takt_kernels_reference, "AVX2, FMA and F16C", has_avx2},
    {&takt_kernels_sse4, &takt_kernels_reference_nofma, "SSE4.2", has_sse4},
#elif defined(__aarch64__)
    {&takt_kernels_i8mm, &takt_kernels_reference, "the dot product and I8MM", has_i8mm},
    {&takt_kernels_dotprod, &takt_kernels_reference, "the dot product", has_dotprod},
    {&takt_kernels_neon, &takt_kernels_reference, "nothing", always},
#endif
    {&takt_kernels_reference, &takt_kernels_reference, "nothing", always},
    {&takt_kernels_reference_nofma, &takt_kernels_reference_nofma, "nothing", always},
};
const size_t takt_isa_count = TAKT_COUNT(takt_isas);

const takt_isa *takt_isa_of(const takt_kernels *kernels) {
    const takt_isa *isa = takt_isas;
    while (strcmp(isa->kernels->name, kernels->name) != 0)
        isa++;
    return isa;
}

const char *takt_isa_name(uint32_t index) {
    for (size_t i = 0; i < takt_isa_count; i++)
        if (takt_isas[i].runs_here() && index-- == 0)
            return takt_isas[i].kernels->name;
    return NULL;
}

takt_status takt_kernels_choose(const char *name, const takt_kernels **kernels, takt_error *error) {
    char names[128] = "";
    for (size_t i = 0; i < takt_isa_count; i++) {
        const takt_isa *isa = &takt_isas[i];
        takt_append_name(names, sizeof names, isa->kernels->name);
        if (name && strcmp(name, isa->kernels->name) != 0)
            continue;
        if (isa->runs_here()) {
            *kernels = isa->kernels;
            return TAKT_OK;
        }
        if (name)
            return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                             "this CPU cannot run the %s kernels, which need %s", name, isa->needs);
    }
    return takt_fail(error, TAKT_ERR_ARGUMENT, "unknown instruction set \"%.40s\": use one of %s",
                     name, names);
}
