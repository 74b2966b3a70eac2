pkg_check_modules(REMOTE_DEPS REQUIRED IMPORTED_TARGET libcurl)

add_library(takt_remote STATIC
    answer.c
    breaker.c
    call.c
    client.c
    question.c
    reply.c
    transfers.c
)
target_include_directories(takt_remote PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(takt_remote PRIVATE PkgConfig::LIBRARY_DEPS PkgConfig::REMOTE_DEPS)
