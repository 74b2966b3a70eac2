#include "cli/system.h"

#include "base/win32/win32.h"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdlib.h>
#include <timeapi.h>

#include "cli/win32/console.h"

/* The C library's own arguments are in the ANSI code page, which lacks most characters. These
 * last as long as the process. */
static takt_status read_arguments(int *argc, char ***argv, takt_error *error) {
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), argc);
    if (!wide)
        return takt_win32_fail(error, TAKT_ERR_SYSTEM, "read", "the command line");
    const size_t count = (size_t)*argc;
    const size_t text_bytes = 3 * wcslen(GetCommandLineW()) + count;
    char **words = takt_os_pages_take((count + 1) * sizeof *words + text_bytes);
    if (!words)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");

    char *next = (char *)(words + count + 1);
    for (size_t i = 0; i < count; i++) {
        words[i] = next;
        if (!takt_win32_to_utf8(next, 3 * wcslen(wide[i]) + 1, wide[i]))
            return takt_fail(error, TAKT_ERR_ARGUMENT, "argument %zu is not valid Unicode", i);
        next += strlen(next) + 1;
    }
    LocalFree((void *)wide);
    *argv = words;
    return TAKT_OK;
}

/* Otherwise every timed wait, and so every deadline, is rounded up to 16 ms. */
static void ask_for_fine_timers(void) {
    timeBeginPeriod(1);
    /* Windows 11 may ignore that while our window is hidden. Earlier ones just refuse this. */
    enum { POWER_THROTTLING = 4, IGNORE_TIMER_RESOLUTION = 4 };
    struct {
        ULONG version;
        ULONG chosen;
        ULONG enabled;
    } throttling = {1, IGNORE_TIMER_RESOLUTION, 0};
    SetProcessInformation(GetCurrentProcess(), (PROCESS_INFORMATION_CLASS)POWER_THROTTLING,
                          &throttling, sizeof throttling);
}

takt_status cli_system_start(int *argc, char ***argv, takt_error *error) {
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    cli_console_start();
    ask_for_fine_timers();
    return read_arguments(argc, argv, error);
}

takt_status cli_pull_without_trace(const hub_model *model, bool quiet, takt_path *path,
                                   takt_error *error) {
    const takt_status status = hub_pull(model, quiet, path, error);
    /* Empties the working set. Only the pages that are used again come back. */
    SetProcessWorkingSetSize(GetCurrentProcess(), SIZE_MAX, SIZE_MAX);
    return status;
}

/* A hard link, since a symbolic one takes a privilege. */
takt_status cli_link_file(const char *file, const char *target, const char *link,
                          takt_error *error) {
    (void)target;
    if (takt_path_is_same_file(file, link))
        return TAKT_OK;
    takt_path_remove(link);
    takt_wide_path wide_file;
    takt_wide_path wide_link;
    if (!takt_win32_path(&wide_file, file) || !takt_win32_path(&wide_link, link) ||
        !CreateHardLinkW(wide_link.text, wide_file.text, NULL))
        return takt_win32_fail(error, TAKT_ERR_IO, "make the link, which needs NTFS,", link);
    return TAKT_OK;
}
