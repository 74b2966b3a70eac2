/* For code that calls Windows itself: text in its UTF-16, and its errors in our words. Only the
 * wide functions are used, so that no code page comes into it. */
#ifndef TAKT_BASE_WIN32_WIN32_H
#define TAKT_BASE_WIN32_WIN32_H

#include <windows.h>

#include "base/os.h"

/* False, with the cause in GetLastError(), if the text is not valid or the room too small. */
bool takt_win32_to_utf8(char *utf8, size_t capacity, const wchar_t *wide);
bool takt_win32_to_wide(wchar_t *wide, size_t capacity, const char *utf8);

typedef struct takt_wide_path {
    wchar_t text[TAKT_MAX_PATH_BYTES];
} takt_wide_path;

/* The absolute form, which is not held to 260 characters. False as above. */
bool takt_win32_path(takt_wide_path *wide, const char *path);

/* Opens a file or a folder, and lets others read, write and replace it meanwhile, as POSIX does.
 * INVALID_HANDLE_VALUE on failure. */
HANDLE takt_win32_open(const char *path, DWORD access);

/* Sets "cannot ACTION SUBJECT: " and the system's words for GetLastError(). */
void takt_win32_set_error(takt_error *error, takt_status status, const char *action,
                          const char *subject);

#define takt_win32_fail(error, status, action, subject)                                            \
    (takt_win32_set_error(error, status, action, subject), (takt_status)(status))
#define takt_fail_io(error, action, path) takt_win32_fail(error, TAKT_ERR_IO, action, path)

static inline uint64_t takt_win32_ticks(FILETIME time) {
    return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

enum { TAKT_WIN32_TICK_NS = 100 };

/* Between tries at a file that another process holds. */
enum { TAKT_WIN32_RETRY_MS = 20 };

#endif
