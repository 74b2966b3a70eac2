# Only Vulkan's headers and a shader compiler are needed here. Its loader is found at run time.
option(TAKT_VULKAN "Build the GPU backend, if glslc and the Vulkan headers are at hand" ON)

# What scripts/make-vulkan installs comes first, being newer. The headers suit any target.
set(fetched ${PROJECT_SOURCE_DIR}/.vulkan)
unset(glslc CACHE)
unset(headers CACHE)
find_program(glslc glslc HINTS ${fetched}/bin $ENV{VULKAN_SDK}/bin)
find_path(headers vulkan/vulkan_core.h HINTS ${fetched}/include $ENV{VULKAN_SDK}/include
          PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH)
if(headers)
    file(STRINGS ${headers}/vulkan/vulkan_core.h known
         REGEX "^#define (VK_VERSION_1_3|VK_KHR_cooperative_matrix) ")
endif()
if(NOT TAKT_VULKAN OR NOT glslc OR NOT known MATCHES VK_VERSION_1_3)
    if(TAKT_VULKAN)
        message(WARNING "takt will run on the CPU only: a GPU needs glslc and Vulkan 1.3's headers")
    endif()
    target_sources(takt_core PRIVATE absent.c)
    return()
endif()

# Apart from the other headers beside them, which may be for another system.
set(made ${PROJECT_BINARY_DIR}/shaders)
file(GLOB folders ${headers}/vulkan ${headers}/vk_video)
file(COPY ${folders} DESTINATION ${made}/include FILES_MATCHING PATTERN *.h)

file(GLOB shaders CONFIGURE_DEPENDS shaders/*.comp)
file(GLOB included CONFIGURE_DEPENDS shaders/*.glsl parameters.h)
# Not with -O: some releases of that fuse multiplications with additions. Drivers optimise anyway.
set(compile ${glslc} --target-env=vulkan1.2 -Werror -mfmt=num -I ${PROJECT_SOURCE_DIR}/src)
set(mark ${CMAKE_CURRENT_SOURCE_DIR}/mark_arithmetic.cmake)

# Cooperative matrices came to Vulkan in 2023, and older tools leave them out.
set(matrix_shader ${CMAKE_CURRENT_SOURCE_DIR}/shaders/matrix_product.comp)
file(WRITE ${made}/trial.comp
     "#version 460\n#extension GL_KHR_cooperative_matrix : require\nvoid main() {}\n")
execute_process(COMMAND ${compile} ${made}/trial.comp -o -
                RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
if(refused OR NOT known MATCHES VK_KHR_cooperative_matrix)
    message(STATUS "This glslc or these Vulkan headers are too old for cooperative matrices")
    list(REMOVE_ITEM shaders ${matrix_shader})
else()
    set(definitions TAKT_VK_MATRICES)
endif()

set(table "#include \"backend/vulkan/shaders.h\"\n")
foreach(shader ${shaders})
    get_filename_component(name ${shader} NAME_WE)
    add_custom_command(OUTPUT ${made}/${name}.inc
                       COMMAND ${compile} ${shader} -o ${made}/${name}.unmarked
                       COMMAND ${CMAKE_COMMAND} -DINPUT=${made}/${name}.unmarked
                               -DOUTPUT=${made}/${name}.inc -P ${mark}
                       DEPENDS ${shader} ${included} ${mark}
                       COMMENT "Compiling the shader ${name}")
    list(APPEND words ${made}/${name}.inc)
    string(APPEND table
           "static const uint32_t ${name}[] = {\n#include \"${name}.inc\"\n};\n"
           "const takt_vk_shader takt_vk_${name}_shader =\n"
           "    {\"${name}\", ${name}, sizeof ${name}};\n")
endforeach()
file(CONFIGURE OUTPUT ${made}/shaders.c CONTENT "${table}")
add_custom_target(takt_shaders DEPENDS ${words})
add_dependencies(takt_core takt_shaders)

target_include_directories(takt_core SYSTEM PUBLIC ${made}/include)
target_compile_definitions(takt_core PUBLIC ${definitions})
target_sources(takt_core PRIVATE
    api.c
    device.c
    memory.c
    model.c
    operations.c
    rates.c
    recorder.c
    replay.c
    survey.c
    ${made}/shaders.c
)
