/* Files on Linux that are their owner's alone. */
#include "base/linux/linux.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static takt_status claim(takt_file *file, takt_error *error) {
    if (flock(file->handle, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? takt_fail(error, TAKT_ERR_BUSY, "%s is in use", file->path)
                                    : takt_fail_io(error, "lock", file->path);
    struct stat facts;
    if (fstat(file->handle, &facts) != 0 || !S_ISREG(facts.st_mode))
        return takt_fail(error, TAKT_ERR_IO, "%s is not a regular file", file->path);
    if (facts.st_uid != geteuid())
        return takt_fail(error, TAKT_ERR_IO, "%s belongs to another user", file->path);
    if (facts.st_mode & (S_IRWXG | S_IRWXO))
        return takt_fail(error, TAKT_ERR_IO, "%s is open to other users: its mode is %o, not 600",
                         file->path, facts.st_mode & ACCESSPERMS);
    file->size = (size_t)facts.st_size;
    return TAKT_OK;
}

takt_status takt_file_open_private(takt_file *file, const char *path, bool creates,
                                   takt_error *error) {
    *file = (takt_file){0};
    const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    const int handle = open(path, creates ? flags | O_CREAT : flags, S_IRUSR | S_IWUSR);
    if (handle < 0 && errno == ENOENT && !creates)
        return TAKT_OK;
    if (handle < 0 && errno == ELOOP)
        return takt_fail(error, TAKT_ERR_IO, "%s is a link, which is not followed", path);
    if (handle < 0)
        return takt_fail_io(error, "open", path);

    *file = (takt_file){path, handle};
    const takt_status status = claim(file, error);
    if (status != TAKT_OK)
        takt_file_close(file);
    return status;
}
