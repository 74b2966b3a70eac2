target_sources(takt_core PRIVATE
    cpu_list.c
    error.c
    json.c
    memory.c
    new_file.c
    parking.c
    paths.c
    pool.c
    split_name.c
    text_file.c
)

if(WIN32)
    target_sources(takt_core PRIVATE
        win32/files.c
        win32/library.c
        win32/paths.c
        win32/placement.c
        win32/private_file.c
        win32/system.c
        win32/text.c
        win32/threads.c
    )
else()
    target_sources(takt_core PRIVATE
        linux/files.c
        linux/library.c
        linux/paths.c
        linux/placement.c
        linux/private_file.c
        linux/report.c
        linux/resources.c
        linux/system.c
    )
    target_link_libraries(takt_core PUBLIC pthread m ${CMAKE_DL_LIBS})
endif()
