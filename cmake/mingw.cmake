# What any build for Windows needs, cross or native.
include(CheckCCompilerFlag)

option(TAKT_STATIC "Link the libraries in, so that only Windows' own DLLs are needed" OFF)

add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN _USE_MATH_DEFINES
                        __USE_MINGW_ANSI_STDIO=1)
# MinGW's own isnan() and isfinite() set it off.
add_compile_options(-Wno-float-conversion)
add_link_options(-static-libgcc LINKER:--gc-sections,--no-insert-timestamp)
if(TAKT_STATIC)
    add_compile_definitions(CURL_STATICLIB PCRE2_STATIC UTF8PROC_STATIC)
    add_link_options(-static)
endif()
# Last on every line, for the libraries' sake as well as ours.
string(APPEND CMAKE_C_STANDARD_LIBRARIES " -lbcrypt -lcrypt32 -liphlpapi -lwinmm -lws2_32")

# GCC keeps AVX registers on a stack that it aligns only to 16 bytes, and would crash on them.
# Debian's build has its own cure, and is the one whose assembler may lack this.
check_c_compiler_flag(-Wa,-muse-unaligned-vector-move can_move_unaligned)
if(can_move_unaligned)
    add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wa,-muse-unaligned-vector-move>)
endif()

# The DLL exports the header's functions, and none of its libraries'.
function(takt_export_header target)
    set(header ${PROJECT_SOURCE_DIR}/include/takt.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(REGEX MATCHALL "\nTAKT_API [^(]+" declarations "${text}")
    list(TRANSFORM declarations REPLACE "^.*[ *\n]" "")
    list(JOIN declarations "\n    " names)
    file(CONFIGURE OUTPUT takt.def CONTENT "LIBRARY takt.dll\nEXPORTS\n    ${names}\n")
    target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/takt.def)
    set_target_properties(${target} PROPERTIES PREFIX "")
endfunction()
