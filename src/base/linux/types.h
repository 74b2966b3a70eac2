/* What base/os.h's types are on Linux. */
#ifndef TAKT_BASE_LINUX_TYPES_H
#define TAKT_BASE_LINUX_TYPES_H

#include <fenv.h>
#include <pthread.h>

typedef pthread_t takt_thread;
typedef pthread_mutex_t takt_mutex;
typedef pthread_cond_t takt_condition;
typedef fenv_t takt_float_modes;
typedef int takt_file_handle;
typedef char takt_native_character;

#define TAKT_STATIC_MUTEX PTHREAD_MUTEX_INITIALIZER

#define TAKT_SEPARATORS    "/"
#define TAKT_HOME_VARIABLE "HOME"

#endif
