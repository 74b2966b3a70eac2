/* Files on Windows. */
#include "base/win32/win32.h"

#include <errno.h>

enum { MOST_BYTES_AT_ONCE = 16 * 1024 * 1024 };

static OVERLAPPED position_at(size_t offset) {
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

FILE *takt_stream_open(const char *path, const char *mode) {
    takt_wide_path wide;
    wchar_t wide_mode[8];
    if (takt_win32_path(&wide, path) && takt_win32_to_wide(wide_mode, TAKT_COUNT(wide_mode), mode))
        return _wfopen(wide.text, wide_mode);
    errno = EINVAL;
    return NULL;
}

/* ---- Reading ---- */

takt_status takt_file_open(takt_file *file, const char *path, takt_error *error) {
    *file = (takt_file){0};
    HANDLE handle = takt_win32_open(path, GENERIC_READ);
    if (handle == INVALID_HANDLE_VALUE)
        return takt_fail_io(error, "open", path);
    FILE_BASIC_INFO facts;
    LARGE_INTEGER size;
    if (GetFileType(handle) != FILE_TYPE_DISK ||
        !GetFileInformationByHandleEx(handle, FileBasicInfo, &facts, sizeof facts) ||
        (facts.FileAttributes & FILE_ATTRIBUTE_DIRECTORY) || !GetFileSizeEx(handle, &size)) {
        CloseHandle(handle);
        return takt_fail(error, TAKT_ERR_IO, "%s is not a regular file", path);
    }
    /* A copy keeps its time of writing, and FAT has no time of change, so all three count. */
    const uint64_t ticks = (uint64_t)facts.CreationTime.QuadPart +
                           (uint64_t)facts.LastWriteTime.QuadPart +
                           (uint64_t)facts.ChangeTime.QuadPart;
    *file = (takt_file){
        .path = path,
        .handle = handle,
        .size = (size_t)size.QuadPart,
        .changed_ns = ticks * TAKT_WIN32_TICK_NS,
    };
    return TAKT_OK;
}

void takt_file_close(takt_file *file) {
    if (file->path)
        CloseHandle(file->handle);
    file->path = NULL;
}

takt_status takt_file_read(const takt_file *file, size_t offset, void *bytes, size_t size,
                           takt_error *error) {
    for (size_t done = 0; done < size;) {
        OVERLAPPED position = position_at(offset + done);
        const DWORD wanted = (DWORD)takt_min(size - done, MOST_BYTES_AT_ONCE);
        DWORD got = 0;
        if (!ReadFile(file->handle, (char *)bytes + done, wanted, &got, &position) &&
            GetLastError() != ERROR_HANDLE_EOF)
            return takt_fail_io(error, "read", file->path);
        if (got == 0)
            return takt_fail_truncated(error, file, offset + size, offset + done);
        done += got;
    }
    return TAKT_OK;
}

takt_status takt_file_map(const takt_file *file, void **pages, takt_error *error) {
    HANDLE mapping = CreateFileMappingW(file->handle, NULL, PAGE_READONLY, 0, 0, NULL);
    if (!mapping)
        return takt_fail_io(error, "map", file->path);
    *pages = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, file->size);
    const takt_status status = *pages ? TAKT_OK : takt_fail_io(error, "map", file->path);
    CloseHandle(mapping);
    return status;
}

/* ---- Writing ---- */

/* Not sharing the right to write is the lock. */
static HANDLE open_in_turn(const takt_wide_path *path) {
    for (;;) {
        HANDLE handle = CreateFileW(path->text, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                    NULL, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT, NULL);
        if (handle != INVALID_HANDLE_VALUE || GetLastError() != ERROR_SHARING_VIOLATION)
            return handle;
        Sleep(TAKT_WIN32_RETRY_MS);
    }
}

takt_status takt_file_open_partial(takt_file *file, const char *path, const char *partial_path,
                                   takt_error *error) {
    *file = (takt_file){0};
    if (takt_path_is_folder(path))
        return takt_fail(error, TAKT_ERR_IO, "cannot write %s: it is not a regular file", path);
    /* A file that Excel has open cannot be replaced, which is better known before the work. */
    HANDLE existing = takt_win32_open(path, DELETE);
    if (existing != INVALID_HANDLE_VALUE)
        CloseHandle(existing);
    else if (takt_path_exists(path))
        return takt_fail(error, TAKT_ERR_IO,
                         "cannot replace %s: another program has it open, or it is protected",
                         path);

    takt_wide_path partial;
    if (!takt_win32_path(&partial, partial_path))
        return takt_fail_io(error, "write", path);
    HANDLE handle = open_in_turn(&partial);
    if (handle == INVALID_HANDLE_VALUE)
        return takt_fail_io(error, "write", path);
    LARGE_INTEGER size;
    if (!GetFileSizeEx(handle, &size)) {
        const takt_status status = takt_fail_io(error, "write", path);
        CloseHandle(handle);
        return status;
    }
    *file = (takt_file){path, handle, (size_t)size.QuadPart};
    return TAKT_OK;
}

takt_status takt_file_write(takt_file *file, size_t offset, const void *bytes, size_t size,
                            takt_error *error) {
    for (size_t done = 0; done < size;) {
        OVERLAPPED position = position_at(offset + done);
        const DWORD wanted = (DWORD)takt_min(size - done, MOST_BYTES_AT_ONCE);
        DWORD put = 0;
        if (!WriteFile(file->handle, (const char *)bytes + done, wanted, &put, &position))
            return takt_fail_io(error, "write", file->path);
        done += put;
        file->size = takt_max(file->size, offset + done);
    }
    return TAKT_OK;
}

takt_status takt_file_cut(takt_file *file, size_t size, takt_error *error) {
    if (file->size <= size)
        return TAKT_OK;
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (LONGLONG)size};
    if (!SetFileInformationByHandle(file->handle, FileEndOfFileInfo, &end, sizeof end))
        return takt_fail_io(error, "write", file->path);
    file->size = size;
    return TAKT_OK;
}

takt_status takt_file_flush(const takt_file *file, takt_error *error) {
    if (!FlushFileBuffers(file->handle))
        return takt_fail_io(error, "write", file->path);
    return TAKT_OK;
}
