/* Paths and folders on Linux. */
#include "base/linux/linux.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

takt_status takt_path_resolve(takt_path *resolved, const char *path, takt_error *error) {
    if (!realpath(path, resolved->text))
        return takt_fail_io(error, "open", path);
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
            return takt_fail_io(error, "make the folder", folder.text);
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

takt_status takt_path_replace(const char *path, const char *replacement, takt_error *error) {
    if (rename(replacement, path) != 0)
        return takt_fail_io(error, "write", path);
    return TAKT_OK;
}

takt_status takt_path_list(const char *folder, takt_entry_fn visit, void *user, takt_error *error) {
    DIR *entries = opendir(folder);
    if (!entries)
        return takt_fail_io(error, "open", folder);
    takt_status status = TAKT_OK;
    while (status == TAKT_OK) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            status = errno == 0 ? TAKT_OK : takt_fail_io(error, "read", folder);
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(user, folder, entry->d_name, error);
    }
    closedir(entries);
    return status;
}
