/* For code that calls Linux itself: its errors in our words. */
#ifndef TAKT_BASE_LINUX_LINUX_H
#define TAKT_BASE_LINUX_LINUX_H

#include <errno.h>

#include "base/os.h"

#define takt_fail_io(error, action, path)                                                          \
    takt_fail(error, TAKT_ERR_IO, "cannot %s %s: %s", action, path, strerror(errno))

#endif
