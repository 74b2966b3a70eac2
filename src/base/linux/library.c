/* Dependencies that are loaded at run time, on Linux. */
#include "base/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

takt_status takt_library_find(const char *library, const char *name, takt_function *function,
                              takt_error *error) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return takt_fail(error, TAKT_ERR_IO, "cannot load %s", dlerror());
    const void *address = dlsym(handle, name);
    if (!address)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has no function %s", library, name);
    /* ISO C has no cast between the two. */
    memcpy((void *)function, (const void *)&address, sizeof *function);
    return TAKT_OK;
}

takt_status takt_path_to_native(takt_native_path *native, const char *path, takt_error *error) {
    takt_path checked;
    TAKT_TRY(takt_path_format(&checked, error, "%s", path));
    memcpy(native->text, checked.text, strlen(checked.text) + 1);
    return TAKT_OK;
}

takt_status takt_os_set_environment(const char *name, const char *value, takt_error *error) {
    if (setenv(name, value, true) != 0)
        return takt_fail(error, TAKT_ERR_SYSTEM, "cannot set %s: %s", name, strerror(errno));
    return TAKT_OK;
}
