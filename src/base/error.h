#ifndef TAKT_BASE_ERROR_H
#define TAKT_BASE_ERROR_H

#include <stdarg.h>

#include "base/common.h"

/* Fills `error`, which may be NULL. Whatever the arguments hold, the message is one line of valid
 * UTF-8 with no control characters, so names from files are safe to put in it. */
void takt_error_set(takt_error *error, takt_status status, const char *format, ...)
    TAKT_PRINTF(3, 4);
void takt_error_vset(takt_error *error, takt_status status, const char *format, va_list arguments)
    TAKT_PRINTF(3, 0);

/* Sets the error and evaluates to its status. A macro, so that analysers see the value. */
#define takt_fail(error, status, ...)                                                              \
    (takt_error_set(error, status, __VA_ARGS__), (takt_status)(status))

/* For the self-check. `part` and `format` are literals. */
#define takt_fail_check(error, part, format, ...)                                                  \
    takt_fail(error, TAKT_ERR_CHECK, "the self-check failed at the " part ": " format, __VA_ARGS__)

/* Adds a name to a list such as "a, b, c", for a message that gives the choices. */
void takt_append_name(char *list, size_t capacity, const char *name);

/* Returns from the calling function if `call` fails. Memory belongs to arenas, so most functions
 * have nothing to undo. */
#define TAKT_TRY(call)                                                                             \
    do {                                                                                           \
        const takt_status try_status = (call);                                                     \
        if (try_status != TAKT_OK)                                                                 \
            return try_status;                                                                     \
    } while (0)

#endif
