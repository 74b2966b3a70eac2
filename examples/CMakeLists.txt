# A project of its own, which uses an installed takt as yours would.
cmake_minimum_required(VERSION 3.18)
project(takt_examples LANGUAGES C)

if(NOT TARGET takt::takt)
    find_package(takt 0.1 REQUIRED)
endif()

file(GLOB sources *.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE takt::takt)
endforeach()
