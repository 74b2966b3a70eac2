pkg_check_modules(PROGRAM_DEPS REQUIRED IMPORTED_TARGET libcurl libcrypto libevent_core sqlite3)

add_executable(takt_cli
    # The commands.
    chat.c
    classify.c
    doctor.c
    embed.c
    extract.c
    main.c
    perplexity.c
    plan.c
    pull.c
    quantize.c
    run.c
    tokenize.c
    train.c
    transcribe.c

    # What they share.
    arguments.c
    complete.c
    encoder.c
    format.c
    generation.c
    input.c
    locate.c
    manual.c
    messages.c
    output.c
    overwrite.c
    pictures.c
    progress.c
    remote.c
    session.c
    tokens.c
    versions.c

    ${port}/encoding.c
    ${port}/interrupt.c
    ${port}/line_editor.c
    ${port}/service.c
    ${port}/system.c

    bench/consistency.c
    bench/job.c
    bench/measure.c
    bench/options.c
    bench/results.c
    bench/speed.c
    bench/subject.c
    bench/sweep.c
    bench/texts.c

    hub/blob.c
    hub/cache.c
    hub/http.c
    hub/hub.c
    hub/listing.c
    hub/names.c
    hub/selection.c
    hub/settings.c

    records/batch.c
    records/cells.c
    records/columns.c
    records/header.c
    records/ladder.c
    records/lines.c
    records/members.c
    records/row.c
    records/sink.c
    records/summary.c
    records/table.c
    records/table_rows.c
    records/truth.c
    records/verdicts.c
    records/writer.c

    serve/access.c
    serve/config.c
    serve/files.c
    serve/instructions.c
    serve/loader.c
    serve/models.c
    serve/prefixes.c
    serve/rungs.c
    serve/serve.c
    serve/serving.c
    serve/states.c
    serve/supervisor.c
    serve/warm_up.c
)
set_target_properties(takt_cli PROPERTIES OUTPUT_NAME takt)
target_link_libraries(takt_cli PRIVATE takt_core takt_server takt_remote takt_bench
                      PkgConfig::PROGRAM_DEPS)

add_subdirectory(train)

if(WIN32)
    target_sources(takt_cli PRIVATE win32/console.c win32/service_log.c)
else()
    pkg_check_modules(LIBEDIT REQUIRED IMPORTED_TARGET libedit)
    target_link_libraries(takt_cli PRIVATE PkgConfig::LIBEDIT)
endif()
