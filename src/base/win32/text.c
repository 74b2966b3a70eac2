/* Text that crosses between takt and Windows: strings, error messages and the environment. */
#include "base/win32/win32.h"

#include <stdlib.h>

bool takt_win32_to_utf8(char *utf8, size_t capacity, const wchar_t *wide) {
    return WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, -1, utf8, (int)capacity, NULL,
                               NULL) > 0;
}

bool takt_win32_to_wide(wchar_t *wide, size_t capacity, const char *utf8) {
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, utf8, -1, wide, (int)capacity) > 0;
}

void takt_win32_set_error(takt_error *error, takt_status status, const char *action,
                          const char *subject) {
    const DWORD code = GetLastError();
    const DWORD one_line =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    wchar_t wide[256] = L"";
    DWORD size = FormatMessageW(one_line, NULL, code, 0, wide, TAKT_COUNT(wide), NULL);
    while (size > 0 && wcschr(L". ", wide[size - 1]))
        wide[--size] = L'\0';

    char cause[3 * TAKT_COUNT(wide)] = "";
    takt_win32_to_utf8(cause, sizeof cause, wide);
    /* The words are in the user's language, so the number is what can be looked up. */
    takt_error_set(error, status, "cannot %s %s: %s (error %lu)", action, subject, cause, code);
}

/* Each value that has been handed out is kept, once, for the life of the process. */
typedef struct known_value {
    struct known_value *next;
    char text[];
} known_value;

static const char *keep_value(const char *text) {
    static SRWLOCK lock = SRWLOCK_INIT;
    static known_value *values;

    AcquireSRWLockExclusive(&lock);
    known_value *value = values;
    while (value && strcmp(value->text, text) != 0)
        value = value->next;
    const size_t size = strlen(text) + 1;
    known_value *added = value ? NULL : malloc(sizeof *added + size);
    if (added) {
        memcpy(added->text, text, size);
        added->next = values;
        values = added;
        value = added;
    }
    ReleaseSRWLockExclusive(&lock);
    return value ? value->text : NULL;
}

const char *takt_os_environment(const char *name) {
    enum { MOST_CHARACTERS = 32768 }; /* The system's own limit. */
    struct {
        wchar_t name[256];
        wchar_t wide[MOST_CHARACTERS];
        char utf8[3 * MOST_CHARACTERS];
    } *room = takt_os_pages_take(sizeof *room);

    const char *value = NULL;
    if (room && takt_win32_to_wide(room->name, TAKT_COUNT(room->name), name) &&
        GetEnvironmentVariableW(room->name, NULL, 0) > 0) {
        GetEnvironmentVariableW(room->name, room->wide, MOST_CHARACTERS);
        WideCharToMultiByte(CP_UTF8, 0, room->wide, -1, room->utf8, sizeof room->utf8, NULL, NULL);
        value = keep_value(room->utf8);
    }
    takt_os_pages_free(room, sizeof *room);
    return value;
}
