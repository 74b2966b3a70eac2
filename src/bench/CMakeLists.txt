pkg_check_modules(BENCH_DEPS REQUIRED IMPORTED_TARGET sqlite3 libcurl libcrypto)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB page_files CONFIGURE_DEPENDS report/*.html report/*.css report/*.js)
foreach(path ${page_files})
    get_filename_component(name ${path} NAME)
    string(REPLACE "." "_" name ${name})
    takt_list_bytes(${path} bytes)
    file(CONFIGURE OUTPUT report_${name}.inc CONTENT "${bytes}\n")
endforeach()

file(GLOB workload_files CONFIGURE_DEPENDS workloads/*.jsonl)
foreach(path ${workload_files})
    get_filename_component(name ${path} NAME_WE)
    file(SIZE ${path} size)
    takt_list_bytes(${path} bytes)
    string(APPEND workload_rows "{\"${name}\", (const unsigned char[]){${bytes}}, ${size}},\n")
endforeach()
file(CONFIGURE OUTPUT built_in_workloads.inc CONTENT "${workload_rows}")

add_library(takt_bench STATIC
    # What is asked, and what is kept.
    call.c
    figure_names.c
    model_hash.c
    ${port}/probes.c
    score.c
    speed.c
    store.c
    workload.c
    workload_built_in.c
    workload_length.c

    # What answers.
    targets/engine.c
    targets/reply.c
    targets/server.c
    targets/server_probe.c
    targets/task.c

    # Measuring, into the store.
    driver/case.c
    driver/churn.c
    driver/load.c
    driver/neighbour.c
    driver/recorder.c
    driver/runner.c

    # From the store to a report's object.
    analysis/answers.c
    analysis/change.c
    analysis/comparison.c
    analysis/figures.c
    analysis/latency.c
    analysis/limit.c
    analysis/samples.c
    analysis/statistics.c
    analysis/summary.c
    analysis/throughput.c
    analysis/timeline.c
    analysis/trends.c
    analysis/verdict.c

    # From that object to text.
    report/csv.c
    report/figure_tables.c
    report/findings.c
    report/formula.c
    report/html.c
    report/shown.c
    report/tables.c
    report/terminal.c
    report/verdicts.c
)
if(NOT WIN32)
    target_sources(takt_bench PRIVATE linux/sensors.c)
endif()
target_include_directories(takt_bench PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(takt_bench PRIVATE PkgConfig::LIBRARY_DEPS PkgConfig::BENCH_DEPS ${CSV_LIBRARY})
