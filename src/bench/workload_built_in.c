/* The files in workloads/, which the build turns into a table. */
#include "bench/workload.h"

static const struct {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} files[] = {
#include "built_in_workloads.inc"
};

const char *bench_workload_name(size_t index) {
    return index < TAKT_COUNT(files) ? files[index].name : NULL;
}

takt_status bench_workload_built_in(bench_workload *workload, size_t index, takt_arena *arena,
                                    takt_error *error) {
    if (index >= TAKT_COUNT(files))
        return takt_fail(error, TAKT_ERR_ARGUMENT, "there is no built-in workload %zu", index);
    const takt_text text = {(const char *)files[index].bytes, files[index].size};
    return bench_workload_parse(workload, files[index].name, text, arena, error);
}
