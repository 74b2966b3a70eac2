target_sources(takt_core PRIVATE
    dispatch.c
    encoders.c
    forms.c
    reference/fused.c
    reference/unfused.c
    scalar_math.c
    self_check.c
    trials.c
    weight_types.c
)

# Only these files may use more than the baseline CPU has. dispatch.c decides which one runs.
function(takt_add_isa source)
    target_sources(takt_core PRIVATE ${source})
    set_source_files_properties(${source} TARGET_DIRECTORY takt_core
                                PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2 -mavx2 -mfma -mf16c)
    takt_add_isa(x86/sse4.c -msse4.2)
    takt_add_isa(x86/avx2.c ${avx2})
    takt_add_isa(x86/avxvnni.c ${avx2} -mavxvnni)
    takt_add_isa(x86/avx512.c ${avx2} -mavx512f -mavx512bw -mavx512vl -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    takt_add_isa(arm/neon.c -march=armv8-a)
    takt_add_isa(arm/dotprod.c -march=armv8.2-a+dotprod)
    takt_add_isa(arm/i8mm.c -march=armv8.2-a+dotprod+i8mm)
endif()
