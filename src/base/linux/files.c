/* Files on Linux. */
#include "base/linux/linux.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

FILE *takt_stream_open(const char *path, const char *mode) {
    return fopen(path, mode);
}

/* ---- Reading ---- */

takt_status takt_file_open(takt_file *file, const char *path, takt_error *error) {
    *file = (takt_file){0};
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    const int handle = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (handle < 0)
        return takt_fail_io(error, "open", path);
    struct stat facts;
    takt_status status = TAKT_OK;
    if (fstat(handle, &facts) != 0)
        status = takt_fail_io(error, "open", path);
    else if (!S_ISREG(facts.st_mode))
        status = takt_fail(error, TAKT_ERR_IO, "%s is not a regular file", path);
    if (status != TAKT_OK) {
        close(handle);
        return status;
    }
    /* Unlike the modification time, this one cannot be carried over by a copy. */
    const struct timespec changed = facts.st_ctim;
    *file = (takt_file){
        .path = path,
        .handle = handle,
        .size = (size_t)facts.st_size,
        .changed_ns = (uint64_t)changed.tv_sec * 1000000000 + (uint64_t)changed.tv_nsec,
    };
    return TAKT_OK;
}

void takt_file_close(takt_file *file) {
    if (file->path)
        close(file->handle);
    file->path = NULL;
}

takt_status takt_file_read(const takt_file *file, size_t offset, void *bytes, size_t size,
                           takt_error *error) {
    for (size_t done = 0; done < size;) {
        const size_t at = offset + done;
        const ssize_t got = pread(file->handle, (char *)bytes + done, size - done, (off_t)at);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return takt_fail_io(error, "read", file->path);
        if (got == 0)
            return takt_fail_truncated(error, file, offset + size, at);
        done += (size_t)got;
    }
    return TAKT_OK;
}

takt_status takt_file_map(const takt_file *file, void **pages, takt_error *error) {
    void *mapped = mmap(NULL, file->size, PROT_READ, MAP_SHARED, file->handle, 0);
    if (mapped == MAP_FAILED && errno == ENOMEM)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused %zu MiB to map %s",
                         takt_mib(file->size), file->path);
    if (mapped == MAP_FAILED)
        return takt_fail_io(error, "map", file->path);
    *pages = mapped;
    return TAKT_OK;
}

/* ---- Writing ---- */

/* Waits for the file's lock, or for a signal, so that Ctrl-C works. The writer that had it may have
 * published or removed the file. */
static takt_status lock(takt_file *file, const char *name, bool *is_still_named,
                        takt_error *error) {
    struct stat held;
    struct stat named;
    if (flock(file->handle, LOCK_EX) != 0 || fstat(file->handle, &held) != 0)
        return takt_fail_io(error, "lock", name);
    const bool exists = stat(name, &named) == 0;
    if (!exists && errno != ENOENT)
        return takt_fail_io(error, "lock", name);
    *is_still_named = exists && held.st_ino == named.st_ino;
    file->size = (size_t)held.st_size;
    return TAKT_OK;
}

takt_status takt_file_open_partial(takt_file *file, const char *path, const char *partial_path,
                                   takt_error *error) {
    *file = (takt_file){0};
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return takt_fail(error, TAKT_ERR_IO, "cannot write %s: it is not a regular file", path);

    for (;;) {
        const int handle = open(partial_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (handle < 0)
            return takt_fail_io(error, "write", path);
        *file = (takt_file){path, handle};
        bool is_ours = false;
        const takt_status status = lock(file, partial_path, &is_ours, error);
        if (is_ours)
            return TAKT_OK;
        /* Without the lock it may be another writer's, so it is not removed. */
        takt_file_close(file);
        TAKT_TRY(status);
    }
}

takt_status takt_file_write(takt_file *file, size_t offset, const void *bytes, size_t size,
                            takt_error *error) {
    for (size_t done = 0; done < size;) {
        const ssize_t put =
            pwrite(file->handle, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno == EINTR)
            continue;
        if (put < 0)
            return takt_fail_io(error, "write", file->path);
        done += (size_t)put;
        file->size = takt_max(file->size, offset + done);
    }
    return TAKT_OK;
}

takt_status takt_file_cut(takt_file *file, size_t size, takt_error *error) {
    if (file->size <= size)
        return TAKT_OK;
    if (ftruncate(file->handle, (off_t)size) != 0)
        return takt_fail_io(error, "write", file->path);
    file->size = size;
    return TAKT_OK;
}

takt_status takt_file_flush(const takt_file *file, takt_error *error) {
    if (fsync(file->handle) != 0)
        return takt_fail_io(error, "write", file->path);
    return TAKT_OK;
}
