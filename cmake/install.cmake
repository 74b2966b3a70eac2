# The program, the library and its header, the files by which other builds find them, and the manual.
# All paths in those files are relative, so an installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

write_basic_package_version_file(takt-config-version.cmake COMPATIBILITY SameMajorVersion)

# Each function reads the folders from CMAKE_INSTALL_*DIR, and passes its arguments to install().

function(takt_install_library layout)
    install(TARGETS takt EXPORT ${layout}
            RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR} ${ARGN}
            LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${ARGN}
            ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} ${ARGN}
            INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(FILES include/takt.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${ARGN})
    if(WIN32)
        # From this list of exports, Microsoft's tools make an import library of their own.
        install(FILES ${PROJECT_BINARY_DIR}/takt.def DESTINATION ${CMAKE_INSTALL_LIBDIR} ${ARGN})
    endif()

    set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/takt)
    install(EXPORT ${layout} NAMESPACE takt:: FILE takt-config.cmake DESTINATION ${folder} ${ARGN})
    install(FILES ${PROJECT_BINARY_DIR}/takt-config-version.cmake DESTINATION ${folder} ${ARGN})
endfunction()

function(takt_install_pkgconfig layout)
    set(prefix ${CMAKE_INSTALL_PREFIX})
    get_filename_component(libdir ${CMAKE_INSTALL_LIBDIR} ABSOLUTE BASE_DIR ${prefix})
    get_filename_component(includedir ${CMAKE_INSTALL_INCLUDEDIR} ABSOLUTE BASE_DIR ${prefix})
    file(RELATIVE_PATH prefix_from_pkgconfig ${libdir}/pkgconfig ${prefix})
    file(RELATIVE_PATH libdir_from_prefix ${prefix} ${libdir})
    file(RELATIVE_PATH includedir_from_prefix ${prefix} ${includedir})
    string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})

    set(written ${PROJECT_BINARY_DIR}/layouts/${layout}/takt.pc)
    configure_file(cmake/takt.pc.in ${written} @ONLY)
    install(FILES ${written} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${ARGN})
endfunction()

# Laid out as in the repository, so that the links between the pages work.
function(takt_install_documents)
    install(FILES LICENSE README.md README.zh.md DESTINATION ${CMAKE_INSTALL_DOCDIR} ${ARGN})
    install(DIRECTORY docs deploy DESTINATION ${CMAKE_INSTALL_DOCDIR} ${ARGN})
    install(FILES examples/answer.c examples/classify.c examples/transcribe.c
                  examples/CMakeLists.txt
            DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples ${ARGN})
    install(DIRECTORY examples/tasks DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples ${ARGN})
endfunction()

function(takt_install_completion)
    set(scripts packaging/completion)
    set(share ${CMAKE_INSTALL_DATADIR})
    if(WIN32)
        install(FILES ${scripts}/takt.ps1 DESTINATION ${share}/powershell
                RENAME takt-completion.ps1 ${ARGN})
        return()
    endif()
    install(FILES ${scripts}/takt.bash DESTINATION ${share}/bash-completion/completions
            RENAME takt ${ARGN})
    install(FILES ${scripts}/takt.zsh DESTINATION ${share}/zsh/${zsh_folder} RENAME _takt ${ARGN})
    install(FILES ${scripts}/takt.fish DESTINATION ${share}/fish/vendor_completions.d ${ARGN})
endfunction()

function(takt_install layout)
    takt_install_library(${layout} ${ARGN})
    takt_install_pkgconfig(${layout} ${ARGN})
    takt_install_documents(${ARGN})
    if(TAKT_PROGRAM)
        install(TARGETS takt_cli RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR} ${ARGN})
        takt_install_completion(${ARGN})
    endif()
endfunction()

set(zsh_folder site-functions)
takt_install(takt)

# The program writes its own man page, which a cross-built one cannot do here.
if(TAKT_PROGRAM AND NOT CMAKE_CROSSCOMPILING AND NOT WIN32)
    set(manual ${PROJECT_BINARY_DIR}/takt.1)
    install(CODE "
        execute_process(COMMAND \"$<TARGET_FILE:takt_cli>\" --manual OUTPUT_FILE \"${manual}\"
                        RESULT_VARIABLE failure)
        if(failure)
            message(FATAL_ERROR \"takt --manual failed: \${failure}\")
        endif()")
    install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

include(cmake/package.cmake)
