/* Paths and files on Linux. */
#include "base/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define fail_with_errno(error, action, path)                                                       \
    takt_fail(error, TAKT_ERR_IO, "cannot %s %s: %s", action, path, strerror(errno))

takt_status takt_path_resolve(takt_path *resolved, const char *path, takt_error *error) {
    if (!realpath(path, resolved->text))
        return fail_with_errno(error, "open", path);
    return TAKT_OK;
}

bool takt_path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool takt_path_is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool takt_path_is_same_file(const char *path, const char *other) {
    struct stat facts[2];
    return stat(path, &facts[0]) == 0 && stat(other, &facts[1]) == 0 &&
           facts[0].st_dev == facts[1].st_dev && facts[0].st_ino == facts[1].st_ino;
}

bool takt_path_is_absolute(const char *path) {
    return path[0] == '/';
}

takt_status takt_path_make_folders(const char *path, takt_error *error) {
    takt_path folder;
    TAKT_TRY(takt_path_format(&folder, error, "%s/", path));
    for (char *slash = strchr(folder.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(folder.text, 0777) != 0 && errno != EEXIST)
            return fail_with_errno(error, "make the folder", folder.text);
        *slash = '/';
    }
    return TAKT_OK;
}

bool takt_path_user_cache(takt_path *path) {
    const char *cache_home = getenv("XDG_CACHE_HOME");
    if (cache_home && *cache_home)
        return takt_path_format(path, NULL, "%s", cache_home) == TAKT_OK;
    const char *home = getenv("HOME");
    return home && *home && takt_path_format(path, NULL, "%s/.cache", home) == TAKT_OK;
}

void takt_path_remove(const char *path) {
    unlink(path);
}

takt_status takt_path_list(const char *folder, takt_entry_fn visit, void *user, takt_error *error) {
    DIR *entries = opendir(folder);
    if (!entries)
        return fail_with_errno(error, "open", folder);
    takt_status status = TAKT_OK;
    const struct dirent *entry = NULL;
    while (status == TAKT_OK && (entry = readdir(entries)) != NULL)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(user, folder, entry->d_name, error);
    closedir(entries);
    return status;
}

FILE *takt_stream_open(const char *path, const char *mode) {
    return fopen(path, mode);
}

takt_status takt_file_open(takt_file *file, const char *path, takt_error *error) {
    *file = (takt_file){0};
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    const int handle = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (handle < 0)
        return fail_with_errno(error, "open", path);
    struct stat facts;
    if (fstat(handle, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        close(handle);
        return takt_fail(error, TAKT_ERR_IO, "%s is not a regular file", path);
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
            return fail_with_errno(error, "read", file->path);
        if (got == 0)
            return takt_fail_truncated(error, file, offset + size, at);
        done += (size_t)got;
    }
    return TAKT_OK;
}

takt_status takt_file_map(const takt_file *file, void **pages, takt_error *error) {
    void *mapped = mmap(NULL, file->size, PROT_READ, MAP_SHARED, file->handle, 0);
    if (mapped == MAP_FAILED)
        return fail_with_errno(error, "map", file->path);
    *pages = mapped;
    return TAKT_OK;
}

static bool is_named(int handle, const char *path) {
    struct stat held;
    struct stat named;
    return fstat(handle, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

takt_status takt_new_file_resume(takt_new_file *file, const char *path, const char *suffix,
                                 size_t *size, takt_error *error) {
    TAKT_TRY(takt_path_format(&file->path, error, "%s", path));
    TAKT_TRY(takt_path_format(&file->partial_path, error, "%s%s", path, suffix));
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return takt_fail(error, TAKT_ERR_IO, "cannot write %s: it is not a regular file", path);

    for (;;) {
        file->handle =
            open(file->partial_path.text, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (file->handle < 0)
            return fail_with_errno(error, "write", path);
        if (flock(file->handle, LOCK_EX) != 0) {
            const takt_status status = fail_with_errno(error, "lock", file->partial_path.text);
            close(file->handle);
            return status;
        }
        if (is_named(file->handle, file->partial_path.text))
            break;
        /* The writer that we waited for has published or removed this file. */
        close(file->handle);
    }
    const off_t end = lseek(file->handle, 0, SEEK_END);
    *size = end > 0 ? (size_t)end : 0;
    return TAKT_OK;
}

takt_status takt_new_file_empty(takt_new_file *file, takt_error *error) {
    if (ftruncate(file->handle, 0) != 0)
        return fail_with_errno(error, "write", file->path.text);
    return TAKT_OK;
}

takt_status takt_file_write(takt_file *file, size_t offset, const void *bytes, size_t size,
                            takt_error *error) {
    for (size_t done = 0; done < size;) {
        const ssize_t put =
            pwrite(file->handle, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno == EINTR)
            continue;
        if (put < 0)
            return fail_with_errno(error, "write", file->path);
        done += (size_t)put;
        file->size = takt_max(file->size, offset + done);
    }
    return TAKT_OK;
}

takt_status takt_new_file_write(takt_new_file *file, size_t offset, const void *bytes, size_t size,
                                takt_error *error) {
    takt_file partial = {file->path.text, file->handle};
    return takt_file_write(&partial, offset, bytes, size, error);
}

takt_status takt_new_file_end(takt_new_file *file, takt_status status, takt_error *error) {
    if (status == TAKT_OK && fsync(file->handle) != 0)
        status = fail_with_errno(error, "write", file->path.text);
    if (status == TAKT_OK && rename(file->partial_path.text, file->path.text) != 0)
        status = fail_with_errno(error, "write", file->path.text);
    if (status != TAKT_OK)
        unlink(file->partial_path.text);
    close(file->handle);
    return status;
}

void takt_new_file_leave(takt_new_file *file) {
    close(file->handle);
}
