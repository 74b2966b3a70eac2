/* Preloaded into takt, which then finds its cgroup and all of /sys under the folder $MADE_UP. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    /* With no topology, each CPU counts as a core. */
    const int is_made_up = !strncmp(path, "/sys/", 5) || !strcmp(path, "/proc/self/cgroup");
    char whole[8192];
    snprintf(whole, sizeof whole, "%s%s", is_made_up ? getenv("MADE_UP") : "", path);
    return openat(AT_FDCWD, whole, flags, mode);
}
