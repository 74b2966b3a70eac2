/* Dependencies that are loaded at run time, on Windows. */
#include "base/win32/win32.h"

#include <wchar.h>

/* The libraries that it needs in turn may lie beside it. */
static HMODULE load_path(const char *path) {
    takt_wide_path wide;
    if (!takt_win32_path(&wide, path))
        return NULL;
    return LoadLibraryExW(wide.text, NULL,
                          LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

/* Our module is takt.dll or the program, whichever holds this code. */
static bool find_beside_us(takt_path *path, const char *library) {
    static const wchar_t in_our_module[] = L"";
    const DWORD by_address =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    HMODULE module = NULL;
    takt_wide_path wide;
    takt_path ours;
    if (!GetModuleHandleExW(by_address, in_our_module, &module) ||
        !GetModuleFileNameW(module, wide.text, TAKT_COUNT(wide.text)) ||
        !takt_win32_to_utf8(ours.text, sizeof ours.text, wide.text))
        return false;
    const int folder_size = (int)(takt_path_name(ours.text) - ours.text);
    return takt_path_format(path, NULL, "%.*s%s", folder_size, ours.text, library) == TAKT_OK &&
           takt_path_exists(path->text);
}

static HMODULE load(const char *library) {
    if (takt_path_name(library) != library)
        return load_path(library);
    takt_path beside;
    if (find_beside_us(&beside, library))
        return load_path(beside.text);
    takt_wide_path wide;
    if (!takt_win32_to_wide(wide.text, TAKT_COUNT(wide.text), library))
        return NULL;
    /* The program's folder, those that it has added, and System32. */
    return LoadLibraryExW(wide.text, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

takt_status takt_library_find(const char *library, const char *name, takt_function *function,
                              takt_error *error) {
    /* A damaged library would otherwise put up a dialog, and wait for someone to close it. */
    DWORD host_mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &host_mode);
    HMODULE module = load(library);
    const takt_status status = module ? TAKT_OK : takt_fail_io(error, "load", library);
    SetThreadErrorMode(host_mode, NULL);
    TAKT_TRY(status);
    *function = (takt_function)GetProcAddress(module, name);
    if (!*function)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has no function %s", library, name);
    return TAKT_OK;
}

takt_status takt_path_to_native(takt_native_path *native, const char *path, takt_error *error) {
    takt_wide_path wide;
    if (!takt_win32_path(&wide, path))
        return takt_fail_io(error, "open", path);
    wmemcpy(native->text, wide.text, wcslen(wide.text) + 1);
    return TAKT_OK;
}

takt_status takt_os_set_environment(const char *name, const char *value, takt_error *error) {
    wchar_t wide_name[256];
    wchar_t wide_value[256];
    if (!takt_win32_to_wide(wide_name, TAKT_COUNT(wide_name), name) ||
        !takt_win32_to_wide(wide_value, TAKT_COUNT(wide_value), value) ||
        !SetEnvironmentVariableW(wide_name, wide_value))
        return takt_win32_fail(error, TAKT_ERR_SYSTEM, "set", name);
    return TAKT_OK;
}
