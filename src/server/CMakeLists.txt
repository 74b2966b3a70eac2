set(modules libevent_openssl libevent_extra libevent_core libssl libcrypto)
if(NOT WIN32)
    list(APPEND modules libevent_pthreads)
endif()
pkg_check_modules(SERVER_DEPS REQUIRED IMPORTED_TARGET ${modules})

takt_list_bytes(page.html page_bytes)
file(CONFIGURE OUTPUT page_bytes.inc CONTENT "${page_bytes}\n")

add_library(takt_server STATIC
    # Sockets, and who may use them.
    address.c
    connection.c
    guard.c
    pool.c
    server.c
    tls.c

    # Any request and its reply.
    audit.c
    exchange.c
    fault.c
    fields.c
    log.c
    reader.c
    readiness.c
    routes.c
    work.c
    writer.c

    # The models that are served.
    change.c
    keeper.c
    roster.c
    shadow.c

    # What the routes that generate text share.
    conversation.c
    format.c
    generation.c
    messages.c
    order.c
    parts.c
    reply.c
    transcript.c

    # Pictures and recordings.
    decoder.c
    form.c
    media.c
    media_json.c
    upload.c

    # Calls of tools.
    search.c
    splitter.c
    tool_syntax.c
    tools.c
    tools_format.c

    # The routes.
    admin.c
    admin_report.c
    chat.c
    completions.c
    embedder.c
    embeddings.c
    ladder_metrics.c
    metrics.c
    model_metrics.c
    page.c
    prometheus.c
    relay.c
    responses.c
    responses_reply.c
    status.c
    subtitles.c
    tasks.c
    tokenize.c
    transcriptions.c
    verdicts.c
)
target_include_directories(takt_server PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(takt_server PRIVATE takt_remote PkgConfig::LIBRARY_DEPS PkgConfig::SERVER_DEPS)
