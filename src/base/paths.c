/* The parts of base/os.h's paths that are the same on every system. */
#include "base/os.h"

#include <errno.h>
#include <stdarg.h>

takt_status takt_path_format(takt_path *path, takt_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);
    if (size < 0 || (size_t)size >= sizeof path->text)
        return takt_fail(error, TAKT_ERR_LIMIT, "a path is longer than %d bytes: %.80s...",
                         TAKT_MAX_PATH_BYTES - 1, path->text);
    return TAKT_OK;
}

bool takt_path_is_absent(const char *path) {
    return !takt_path_exists(path) && (errno == ENOENT || errno == ENOTDIR);
}

const char *takt_path_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && !strchr(TAKT_SEPARATORS, name[-1]))
        name--;
    return name;
}

takt_status takt_path_named_in(takt_path *path, const char *file, const char *written,
                               takt_error *error) {
    const int folder_size = takt_path_is_absolute(written) ? 0 : (int)(takt_path_name(file) - file);
    return takt_path_format(path, error, "%.*s%s", folder_size, file, written);
}
