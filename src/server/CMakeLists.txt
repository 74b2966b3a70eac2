set(modules libevent_openssl libevent_extra libevent_core libssl libcrypto)
if(NOT WIN32)
    list(APPEND modules libevent_pthreads)
endif()
pkg_check_modules(SERVER_DEPS REQUIRED IMPORTED_TARGET ${modules})

takt_list_bytes(routes/page.html page_bytes)
file(CONFIGURE OUTPUT page_bytes.inc CONTENT "${page_bytes}\n")

add_library(takt_server STATIC
    # The server as a whole.
    plan.c
    search.c
    server.c
    thread.c

    # Sockets, who may use them, and a request with its reply.
    http/address.c
    http/audit.c
    http/connection.c
    http/exchange.c
    http/fault.c
    http/guard.c
    http/log.c
    http/pool.c
    http/tls.c
    http/writer.c

    # Between the loop and a handler.
    request/body.c
    request/call.c
    request/choosing.c
    request/fields.c
    request/prompt.c
    request/reader.c
    request/readiness.c
    request/work.c

    # The models that are served.
    models/change.c
    models/install.c
    models/keeper.c
    models/roster.c

    # What the routes that generate text share.
    generation/conversation.c
    generation/envelope.c
    generation/format.c
    generation/generation.c
    generation/lines.c
    generation/messages.c
    generation/order.c
    generation/parts.c
    generation/reply.c
    generation/shadow.c

    # Calls of tools.
    tools/splitter.c
    tools/syntax.c
    tools/tools.c
    tools/tools_format.c

    # Pictures and recordings.
    media/base64.c
    media/decoder.c
    media/form.c
    media/media.c
    media/media_json.c
    media/segments.c
    media/subtitles.c
    media/upload.c

    # What is counted, for Prometheus.
    metrics/ladder_metrics.c
    metrics/metrics.c
    metrics/model_metrics.c
    metrics/prometheus.c

    # The table of routes, and their handlers.
    routes/admin.c
    routes/admin_report.c
    routes/chat.c
    routes/completions.c
    routes/embedder.c
    routes/embeddings.c
    routes/health.c
    routes/models.c
    routes/page.c
    routes/relay.c
    routes/responses.c
    routes/responses_reply.c
    routes/routes.c
    routes/tasks.c
    routes/tokenize.c
    routes/transcriptions.c
    routes/verdicts.c
)
target_include_directories(takt_server PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(takt_server PRIVATE takt_remote PkgConfig::LIBRARY_DEPS PkgConfig::SERVER_DEPS)
