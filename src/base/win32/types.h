/* What base/os.h's types are on Windows, told without <windows.h> and its thousands of macros. */
#ifndef TAKT_BASE_WIN32_TYPES_H
#define TAKT_BASE_WIN32_TYPES_H

#include <stddef.h>

typedef struct takt_thread {
    void *handle;
    void *(*run)(void *argument);
    void *argument;
} takt_thread;

typedef struct takt_mutex {
    void *state; /* An SRWLOCK. */
} takt_mutex;

typedef struct takt_condition {
    void *state; /* A CONDITION_VARIABLE. */
} takt_condition;

typedef struct takt_float_modes {
    unsigned sse;
    unsigned short x87;
} takt_float_modes;

typedef void *takt_file_handle;
typedef wchar_t takt_native_character;

#define TAKT_STATIC_MUTEX {NULL}

#define TAKT_SEPARATORS    "/\\"
#define TAKT_HOME_VARIABLE "USERPROFILE"

#endif
