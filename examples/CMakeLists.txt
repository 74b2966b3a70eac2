# A project of its own, which uses an installed takt as yours would.
cmake_minimum_required(VERSION 3.18)
project(takt_examples LANGUAGES C)

if(NOT TARGET takt::takt)
    find_package(takt 0.1 REQUIRED)
endif()

add_executable(answer answer.c)
target_link_libraries(answer PRIVATE takt::takt)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE takt::takt)
