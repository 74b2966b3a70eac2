cmake_minimum_required(VERSION 3.18)

file(STRINGS include/takt.h version_line REGEX "^#define TAKT_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(takt VERSION ${version} LANGUAGES C)

option(TAKT_PROGRAM "Build the program, which has more dependencies than the library" ON)
option(TAKT_TESTS "Build the tests" OFF)
option(TAKT_FUZZ "Build for libFuzzer, which needs clang" OFF)
option(TAKT_WERROR "Treat warnings as errors" OFF)
set(TAKT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A multiply and an add are fused only where the source says so: results must not depend on the
# compiler or the CPU.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Wformat=2
                    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers)
if(WIN32)
    set(port win32)
    include(cmake/mingw.cmake)
else()
    set(port linux)
    add_compile_definitions(_GNU_SOURCE)
endif()
if(TAKT_WERROR)
    add_compile_options(-Werror)
endif()
if(TAKT_SANITIZE)
    add_compile_options(-fsanitize=${TAKT_SANITIZE} -fno-sanitize-recover=all -g1)
    # -O3 unrolls the instrumented code, which then takes several times as long to compile.
    add_compile_options($<$<CONFIG:Release>:-O2>)
    add_link_options(-fsanitize=${TAKT_SANITIZE})
endif()
if(TAKT_FUZZ)
    add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                        -fno-sanitize-recover=all)
    # As GCC does, and clang does not. Arenas then leave a poisoned gap after each block.
    add_compile_definitions(__SANITIZE_ADDRESS__)
    add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARY_DEPS REQUIRED IMPORTED_TARGET jansson libpcre2-8 libutf8proc libxxhash
                  sndfile libmpg123 ogg samplerate)

# Compiled once, for the shared library, the program and the tests.
add_library(takt_core OBJECT)
target_include_directories(takt_core PUBLIC include src)
target_link_libraries(takt_core PUBLIC PkgConfig::LIBRARY_DEPS)

# For a file that goes into the program: its bytes, as the items of a C array.
function(takt_list_bytes path result)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    set(${result} "${bytes}" PARENT_SCOPE)
endfunction()

# scripts/check-layers says which folder may include which.
set(folders base kernels classic formats media text backend model engine speech onnx tasks worker)
if(TAKT_PROGRAM)
    list(APPEND folders remote server bench cli)
endif()
foreach(folder ${folders})
    add_subdirectory(src/${folder})
endforeach()

add_library(takt SHARED)
target_link_libraries(takt PRIVATE takt_core)
target_include_directories(takt INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
add_library(takt::takt ALIAS takt)
if(WIN32)
    takt_export_header(takt)
endif()

# To Ninja, "takt" is the program's file, so the library cannot be asked for by its name.
add_custom_target(products)
add_dependencies(products takt)
foreach(program takt_cli takt_worker)
    if(TARGET ${program})
        add_dependencies(products ${program})
    endif()
endforeach()

if(SKBUILD)
    # The Python package carries the library, as one plain file.
    install(TARGETS takt LIBRARY DESTINATION takt)
else()
    set_target_properties(takt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
    include(cmake/install.cmake)
endif()

if(TAKT_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
endif()
if(TAKT_FUZZ OR (TAKT_TESTS AND TAKT_PROGRAM AND NOT CMAKE_CROSSCOMPILING))
    add_subdirectory(tests/fuzz)
endif()
