#include "base/text_file.h"

takt_status takt_file_open_within(takt_file *file, const char *path, size_t max_bytes,
                                  takt_error *error) {
    TAKT_TRY(takt_file_open(file, path, error));
    if (file->size <= max_bytes)
        return TAKT_OK;
    takt_file_close(file);
    return takt_fail(error, TAKT_ERR_LIMIT, "%s has %zu bytes, and the limit is %zu", path,
                     file->size, max_bytes);
}

takt_status takt_read_text_file(const char *path, size_t max_bytes, takt_arena *arena,
                                takt_text *text, takt_error *error) {
    takt_file file;
    TAKT_TRY(takt_file_open_within(&file, path, max_bytes, error));
    char *bytes = takt_arena_alloc(arena, file.size + 1, 1);
    const takt_status status =
        bytes ? takt_file_read(&file, 0, bytes, file.size, error) : takt_fail_memory(error, path);
    *text = (takt_text){bytes, file.size};
    takt_file_close(&file);
    return status;
}
