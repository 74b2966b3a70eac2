pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Each file in unit/ is a cmocka program that ctest runs.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE takt_core PkgConfig::CMOCKA)
    if(name MATCHES "^test_bench_")
        target_link_libraries(${name} PRIVATE takt_bench)
    endif()
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# Each file in tools/ is a program that the Python tests drive.
file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tool_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE takt_core)
endforeach()
add_test(NAME check_kernels COMMAND check_kernels --no-timing)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    add_library(emulated_vnni OBJECT ../src/kernels/x86/avxvnni.c)
    target_include_directories(emulated_vnni PRIVATE ../include ../src)
    target_compile_options(emulated_vnni PRIVATE -O1 -mavx2 -mfma -mf16c
                           -include ${CMAKE_CURRENT_SOURCE_DIR}/emulated_vnni.h)
    target_link_libraries(check_kernels PRIVATE emulated_vnni)
endif()
