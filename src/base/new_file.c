/* Files that appear whole or not at all, over what each system gives base/os.h. */
#include "base/os.h"

takt_status takt_new_file_resume(takt_new_file *file, const char *path, const char *suffix,
                                 size_t *size, takt_error *error) {
    TAKT_TRY(takt_path_format(&file->path, error, "%s", path));
    TAKT_TRY(takt_path_format(&file->partial_path, error, "%s%s", path, suffix));
    TAKT_TRY(
        takt_file_open_partial(&file->partial, file->path.text, file->partial_path.text, error));
    *size = file->partial.size;
    return TAKT_OK;
}

takt_status takt_new_file_begin(takt_new_file *file, const char *path, takt_error *error) {
    size_t left_bytes = 0;
    TAKT_TRY(takt_new_file_resume(file, path, ".partial", &left_bytes, error));
    const takt_status status = takt_new_file_empty(file, error);
    return status == TAKT_OK ? TAKT_OK : takt_new_file_end(file, status, error);
}

takt_status takt_new_file_empty(takt_new_file *file, takt_error *error) {
    return takt_file_cut(&file->partial, 0, error);
}

takt_status takt_new_file_write(takt_new_file *file, size_t offset, const void *bytes, size_t size,
                                takt_error *error) {
    return takt_file_write(&file->partial, offset, bytes, size, error);
}

takt_status takt_new_file_end(takt_new_file *file, takt_status status, takt_error *error) {
    if (status == TAKT_OK)
        status = takt_file_flush(&file->partial, error);
    if (status == TAKT_OK)
        status = takt_path_replace(file->path.text, file->partial_path.text, error);
    if (status != TAKT_OK)
        takt_path_remove(file->partial_path.text);
    /* Last, since it lets the next writer in. */
    takt_file_close(&file->partial);
    return status;
}

void takt_new_file_leave(takt_new_file *file) {
    takt_file_close(&file->partial);
}

takt_status takt_write_new_file(const char *path, const void *bytes, size_t size,
                                takt_error *error) {
    takt_new_file file;
    TAKT_TRY(takt_new_file_begin(&file, path, error));
    const takt_status status = takt_new_file_write(&file, 0, bytes, size, error);
    return takt_new_file_end(&file, status, error);
}
