#include "cli/win32/service_log.h"

#include "base/win32/win32.h"

#include <io.h>
#include <unistd.h>

static const char *log_path;
static HANDLE log_file;

/* Leaves the streams as they were if it fails. */
static takt_status begin_file(takt_error *error) {
    static int descriptor = -1;
    takt_wide_path wide;
    HANDLE file = INVALID_HANDLE_VALUE;
    if (takt_win32_path(&wide, log_path))
        file = CreateFileW(wide.text, FILE_APPEND_DATA | FILE_READ_ATTRIBUTES,
                           FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                           OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return takt_win32_fail(error, TAKT_ERR_IO, "open the log", log_path);

    if (descriptor >= 0)
        _close(descriptor);
    descriptor = _open_osfhandle((intptr_t)file, 0);
    log_file = file;
    /* With no console, the streams do not have their usual descriptors. */
    _dup2(descriptor, _fileno(stdout));
    _dup2(descriptor, _fileno(stderr));
    _dup2(descriptor, STDOUT_FILENO);
    return TAKT_OK;
}

takt_status cli_service_log_open(const char *path, takt_error *error) {
    log_path = path;
    if (!freopen("NUL", "wb", stdout) || !freopen("NUL", "wb", stderr))
        return takt_fail(error, TAKT_ERR_IO, "cannot open the standard streams");
    return begin_file(error);
}

static takt_status set_aside(takt_error *error) {
    takt_path old_path;
    TAKT_TRY(takt_path_format(&old_path, error, "%s.old", log_path));
    takt_wide_path from;
    takt_wide_path to;
    if (!takt_win32_path(&from, log_path) || !takt_win32_path(&to, old_path.text) ||
        !MoveFileExW(from.text, to.text, MOVEFILE_REPLACE_EXISTING))
        return takt_win32_fail(error, TAKT_ERR_IO, "move the full log to", old_path.text);
    return TAKT_OK;
}

void cli_service_log_rotate(void) {
    static bool has_failed;
    LARGE_INTEGER size;
    if (!GetFileSizeEx(log_file, &size) || size.QuadPart < TAKT_MAX_SERVICE_LOG_BYTES)
        return;
    takt_error error;
    takt_status status = takt_path_exists(log_path) ? set_aside(&error) : TAKT_OK;
    if (status == TAKT_OK)
        status = begin_file(&error);
    /* A viewer may be holding either file. The next call tries again. */
    if (status != TAKT_OK && !has_failed)
        cli_service_log_note(error.message);
    has_failed = status != TAKT_OK;
}

void cli_service_log_note(const char *note) {
    char line[sizeof(takt_error) + sizeof "takt: \n"];
    snprintf(line, sizeof line, "takt: %s\n", note);
    DWORD written = 0;
    WriteFile(log_file, line, (DWORD)strlen(line), &written, NULL);
}
