/* Files on Windows. */
#include "base/win32/win32.h"

#include <errno.h>

enum {
    MOST_BYTES_AT_ONCE = 16 * 1024 * 1024,
    RETRY_MS = 20,
    /* A virus scanner or an indexer that has opened a new file lets go within this many tries. */
    RENAME_TRIES = 25,
};

#define fail_io(error, action, path) takt_win32_fail(error, TAKT_ERR_IO, action, path)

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
        return fail_io(error, "open", path);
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
            return fail_io(error, "read", file->path);
        if (got == 0)
            return takt_fail_truncated(error, file, offset + size, offset + done);
        done += got;
    }
    return TAKT_OK;
}

takt_status takt_file_map(const takt_file *file, void **pages, takt_error *error) {
    HANDLE mapping = CreateFileMappingW(file->handle, NULL, PAGE_READONLY, 0, 0, NULL);
    if (!mapping)
        return fail_io(error, "map", file->path);
    *pages = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, file->size);
    const takt_status status = *pages ? TAKT_OK : fail_io(error, "map", file->path);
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
        Sleep(RETRY_MS);
    }
}

takt_status takt_new_file_resume(takt_new_file *file, const char *path, const char *suffix,
                                 size_t *size, takt_error *error) {
    TAKT_TRY(takt_path_format(&file->path, error, "%s", path));
    TAKT_TRY(takt_path_format(&file->partial_path, error, "%s%s", path, suffix));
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
    if (!takt_win32_path(&partial, file->partial_path.text))
        return fail_io(error, "write", path);
    file->handle = open_in_turn(&partial);
    if (file->handle == INVALID_HANDLE_VALUE)
        return fail_io(error, "write", path);
    LARGE_INTEGER left = {0};
    GetFileSizeEx(file->handle, &left);
    *size = (size_t)left.QuadPart;
    return TAKT_OK;
}

takt_status takt_new_file_empty(takt_new_file *file, takt_error *error) {
    FILE_END_OF_FILE_INFO end = {0};
    if (!SetFileInformationByHandle(file->handle, FileEndOfFileInfo, &end, sizeof end))
        return fail_io(error, "write", file->path.text);
    return TAKT_OK;
}

takt_status takt_file_write(takt_file *file, size_t offset, const void *bytes, size_t size,
                            takt_error *error) {
    for (size_t done = 0; done < size;) {
        OVERLAPPED position = position_at(offset + done);
        const DWORD wanted = (DWORD)takt_min(size - done, MOST_BYTES_AT_ONCE);
        DWORD put = 0;
        if (!WriteFile(file->handle, (const char *)bytes + done, wanted, &put, &position))
            return fail_io(error, "write", file->path);
        done += put;
        file->size = takt_max(file->size, offset + done);
    }
    return TAKT_OK;
}

takt_status takt_new_file_write(takt_new_file *file, size_t offset, const void *bytes, size_t size,
                                takt_error *error) {
    takt_file partial = {file->path.text, file->handle};
    return takt_file_write(&partial, offset, bytes, size, error);
}

/* Windows does not let go of a file that a process has mapped, so that one cannot be replaced. */
static bool publish(const takt_new_file *file) {
    takt_wide_path from;
    takt_wide_path to;
    if (!FlushFileBuffers(file->handle) || !takt_win32_path(&from, file->partial_path.text) ||
        !takt_win32_path(&to, file->path.text))
        return false;
    for (int tries = 1; !MoveFileExW(from.text, to.text, MOVEFILE_REPLACE_EXISTING); tries++) {
        if (tries == RENAME_TRIES)
            return false;
        Sleep(RETRY_MS);
    }
    return true;
}

takt_status takt_new_file_end(takt_new_file *file, takt_status status, takt_error *error) {
    if (status == TAKT_OK && !publish(file))
        status = fail_io(error, "write", file->path.text);
    if (status != TAKT_OK)
        takt_path_remove(file->partial_path.text);
    CloseHandle(file->handle);
    return status;
}

void takt_new_file_leave(takt_new_file *file) {
    CloseHandle(file->handle);
}
