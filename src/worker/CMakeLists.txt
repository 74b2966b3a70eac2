# The child process of the .NET package's isolated mode. The Python package has no use for it.
if(SKBUILD)
    return()
endif()

add_executable(takt_worker functions.c heartbeat.c main.c parcel.c progress.c wire.c
               stubs/model.c stubs/own.c stubs/request.c stubs/runtime.c stubs/task.c)
set_target_properties(takt_worker PROPERTIES OUTPUT_NAME takt-worker)
target_include_directories(takt_worker PRIVATE ${PROJECT_SOURCE_DIR}/include ..)

if(WIN32)
    target_sources(takt_worker PRIVATE system_win32.c)
    target_link_libraries(takt_worker PRIVATE takt)
else()
    # A NuGet package holds no links, so the worker must ask for libtakt.so, not libtakt.so.0.
    # This twin only gives the linker that name: what runs is the libtakt.so beside the worker.
    add_library(takt_unversioned SHARED)
    set_target_properties(takt_unversioned PROPERTIES OUTPUT_NAME takt)
    target_link_libraries(takt_unversioned PRIVATE takt_core)

    target_sources(takt_worker PRIVATE system_posix.c)
    target_link_libraries(takt_worker PRIVATE takt_unversioned pthread)
    set_target_properties(takt_worker PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
    add_dependencies(takt_worker takt)
endif()
