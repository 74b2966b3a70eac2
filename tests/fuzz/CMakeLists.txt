# Each file in targets/ is a libFuzzer program, which scripts/fuzz builds and runs.
file(GLOB target_sources CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_shared OBJECT EXCLUDE_FROM_ALL fuzz.c mutate.c)
target_include_directories(fuzz_shared PUBLIC $<TARGET_PROPERTY:takt_core,INCLUDE_DIRECTORIES>)
target_link_libraries(fuzz_shared PUBLIC PkgConfig::LIBRARY_DEPS)

if(NOT TAKT_FUZZ)
    # Never built: this puts them in compile_commands.json, for clang-tidy.
    target_sources(fuzz_shared PRIVATE models.c ${target_sources})
    return()
endif()

# Only the branches of a parser should guide the fuzzer. Counting others' also slows it down.
set(unguided -fno-sanitize=fuzzer-no-link)
target_compile_options(fuzz_shared PRIVATE ${unguided})
file(GLOB operations ../../src/backend/cpu/*.c)
set_property(SOURCE ${operations} TARGET_DIRECTORY takt_core
             APPEND PROPERTY COMPILE_OPTIONS ${unguided})
# With sanitizers, the kernels would take most of the time, both to compile and to run.
file(GLOB kernels ../../src/kernels/*/*.c)
set_property(SOURCE ${kernels} TARGET_DIRECTORY takt_core
             APPEND PROPERTY COMPILE_OPTIONS -g0 -fno-sanitize=all)

# From an archive, each program links only what it uses.
file(GLOB table_sources ../../src/cli/records/*.c)
list(FILTER table_sources EXCLUDE REGEX "/(batch|ladder|summary|verdicts).c$")
foreach(file bench/report/formula cli/arguments cli/input cli/output cli/progress
             cli/linux/encoding cli/linux/interrupt cli/linux/system)
    list(APPEND table_sources ../../src/${file}.c)
endforeach()
# Its call of the hub's client is then left out, and so is all that that needs.
set_source_files_properties(../../src/cli/linux/system.c PROPERTIES
                            COMPILE_OPTIONS "-ffunction-sections;-fno-sanitize=all")
add_library(fuzz_library STATIC models.c ${table_sources})
target_link_libraries(fuzz_library PRIVATE takt_core csv)

add_custom_target(fuzzers)
foreach(source ${target_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} ${source})
    target_compile_options(fuzz_${name} PRIVATE ${unguided})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -Wl,--gc-sections)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_shared fuzz_library)
    add_dependencies(fuzzers fuzz_${name})
endforeach()
target_link_libraries(fuzz_server PRIVATE takt_server fuzz_library)
