/* Paths and folders on Windows. */
#include "base/win32/win32.h"

#include <errno.h>
#include <wchar.h>

/* A path that starts so is passed on as it is, at any length. */
#define VERBATIM       L"\\\\?\\"
#define VERBATIM_SHARE L"\\\\?\\UNC"

static bool starts_with(const wchar_t *text, const wchar_t *start) {
    return wcsncmp(text, start, wcslen(start)) == 0;
}

bool takt_win32_path(takt_wide_path *wide, const char *path) {
    takt_wide_path given;
    if (!takt_win32_to_wide(given.text, TAKT_COUNT(given.text), path))
        return false;
    const size_t prefix_room = wcslen(VERBATIM_SHARE);
    const DWORD capacity = (DWORD)(TAKT_COUNT(wide->text) - prefix_room);
    wchar_t *full = wide->text + prefix_room;
    const DWORD size = GetFullPathNameW(given.text, capacity, full, NULL);
    if (size >= capacity)
        SetLastError(ERROR_FILENAME_EXCED_RANGE);
    if (size == 0 || size >= capacity)
        return false;

    const wchar_t *prefix = VERBATIM;
    if (starts_with(full, VERBATIM) || starts_with(full, L"\\\\.\\")) {
        prefix = L"";
    } else if (starts_with(full, L"\\\\")) {
        prefix = VERBATIM_SHARE;
        full++;
    }
    wmemmove(wide->text + wcslen(prefix), full, wcslen(full) + 1);
    wmemcpy(wide->text, prefix, wcslen(prefix));
    return true;
}

HANDLE takt_win32_open(const char *path, DWORD access) {
    takt_wide_path wide;
    if (!takt_win32_path(&wide, path))
        return INVALID_HANDLE_VALUE;
    const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    return CreateFileW(wide.text, access, sharing, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS,
                       NULL);
}

takt_status takt_path_resolve(takt_path *resolved, const char *path, takt_error *error) {
    HANDLE file = takt_win32_open(path, 0);
    if (file == INVALID_HANDLE_VALUE)
        return takt_fail_io(error, "open", path);
    takt_wide_path wide;
    const DWORD size = GetFinalPathNameByHandleW(file, wide.text, TAKT_COUNT(wide.text), 0);
    CloseHandle(file);
    /* Some RAM disks and virtual drives cannot tell, and they have no links to follow either. */
    const bool is_known =
        (size > 0 && size < TAKT_COUNT(wide.text)) || takt_win32_path(&wide, path);
    if (!is_known || !takt_win32_to_utf8(resolved->text, sizeof resolved->text, wide.text))
        return takt_fail_io(error, "resolve", path);
    return TAKT_OK;
}

/* Through a handle, so that links are followed. */
static bool read_facts(const char *path, BY_HANDLE_FILE_INFORMATION *facts) {
    HANDLE file = takt_win32_open(path, 0);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    const bool is_known = GetFileInformationByHandle(file, facts);
    CloseHandle(file);
    return is_known;
}

bool takt_path_exists(const char *path) {
    HANDLE file = takt_win32_open(path, 0);
    if (file != INVALID_HANDLE_VALUE)
        return CloseHandle(file);
    errno = GetLastError() == ERROR_ACCESS_DENIED ? EACCES : ENOENT;
    return false;
}

bool takt_path_is_folder(const char *path) {
    BY_HANDLE_FILE_INFORMATION facts;
    return read_facts(path, &facts) && (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY);
}

bool takt_path_is_same_file(const char *path, const char *other) {
    BY_HANDLE_FILE_INFORMATION facts[2];
    return read_facts(path, &facts[0]) && read_facts(other, &facts[1]) &&
           facts[0].dwVolumeSerialNumber == facts[1].dwVolumeSerialNumber &&
           facts[0].nFileIndexHigh == facts[1].nFileIndexHigh &&
           facts[0].nFileIndexLow == facts[1].nFileIndexLow;
}

bool takt_path_is_absolute(const char *path) {
    return path[0] == '/' || path[0] == '\\' || (path[0] != '\0' && path[1] == ':');
}

static bool make_folder(const wchar_t *path) {
    return CreateDirectoryW(path, NULL) || GetLastError() == ERROR_ALREADY_EXISTS;
}

takt_status takt_path_make_folders(const char *path, takt_error *error) {
    if (takt_path_is_folder(path))
        return TAKT_OK;
    takt_wide_path wide;
    if (!takt_win32_path(&wide, path))
        return takt_fail_io(error, "make the folder", path);
    /* The first parts name a drive or a share, and cannot be made. Only the last must succeed. */
    for (wchar_t *slash = wcschr(wide.text, L'\\'); slash; slash = wcschr(slash + 1, L'\\')) {
        *slash = L'\0';
        make_folder(wide.text);
        *slash = L'\\';
    }
    if (!make_folder(wide.text))
        return takt_fail_io(error, "make the folder", path);
    return TAKT_OK;
}

bool takt_path_user_cache(takt_path *path) {
    const char *folder = takt_os_environment("LOCALAPPDATA");
    return folder && *folder && takt_path_format(path, NULL, "%s", folder) == TAKT_OK;
}

void takt_path_remove(const char *path) {
    takt_wide_path wide;
    if (takt_win32_path(&wide, path))
        DeleteFileW(wide.text);
}

/* Windows does not let go of a file that a process has mapped, so that one cannot be replaced. */
takt_status takt_path_replace(const char *path, const char *replacement, takt_error *error) {
    /* A virus scanner or an indexer that has opened a new file lets go within this many tries. */
    enum { MOST_TRIES = 25 };
    takt_wide_path from;
    takt_wide_path to;
    if (!takt_win32_path(&from, replacement) || !takt_win32_path(&to, path))
        return takt_fail_io(error, "write", path);
    for (int tries = 1; !MoveFileExW(from.text, to.text, MOVEFILE_REPLACE_EXISTING); tries++) {
        if (tries == MOST_TRIES)
            return takt_fail_io(error, "write", path);
        Sleep(TAKT_WIN32_RETRY_MS);
    }
    return TAKT_OK;
}

static HANDLE find_first(const char *folder, WIN32_FIND_DATAW *entry) {
    takt_path pattern;
    takt_wide_path wide;
    SetLastError(ERROR_FILENAME_EXCED_RANGE);
    if (takt_path_format(&pattern, NULL, "%s/*", folder) != TAKT_OK ||
        !takt_win32_path(&wide, pattern.text))
        return INVALID_HANDLE_VALUE;
    return FindFirstFileW(wide.text, entry);
}

takt_status takt_path_list(const char *folder, takt_entry_fn visit, void *user, takt_error *error) {
    WIN32_FIND_DATAW entry;
    HANDLE search = find_first(folder, &entry);
    if (search == INVALID_HANDLE_VALUE)
        return takt_fail_io(error, "open", folder);
    takt_status status = TAKT_OK;
    do {
        char name[3 * MAX_PATH];
        if (!takt_win32_to_utf8(name, sizeof name, entry.cFileName))
            status = takt_fail_io(error, "read a name in", folder);
        else if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            status = visit(user, folder, name, error);
    } while (status == TAKT_OK && FindNextFileW(search, &entry));
    if (status == TAKT_OK && GetLastError() != ERROR_NO_MORE_FILES)
        status = takt_fail_io(error, "read", folder);
    FindClose(search);
    return status;
}
