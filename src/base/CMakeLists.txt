target_sources(takt_core PRIVATE
    error.c
    json.c
    memory.c
    os_linux_placement.c
    os_linux_resources.c
    os_posix.c
    os_posix_files.c
    parking.c
    pool.c
)
