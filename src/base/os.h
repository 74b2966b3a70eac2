/* All that takt asks of the operating system. A port is a folder that implements this. */
#ifndef TAKT_BASE_OS_H
#define TAKT_BASE_OS_H

#include <stdio.h>

#include "base/error.h"
#include "base/limits.h"

#if defined(_WIN32)
#include "base/win32/types.h"
#else
#include "base/linux/types.h"
#endif

/* ---- Memory ---- */

enum { TAKT_OS_PAGE_BYTES = 4096 };

/* Zeroed pages, or NULL. */
void *takt_os_pages_take(size_t bytes);
void takt_os_pages_free(void *pages, size_t bytes);
/* Asks for huge pages under memory that is streamed through. Only a hint. */
void takt_os_pages_prefer_huge(void *pages, size_t bytes);
/* Makes them no longer resident. A file's are read again if need be; others' contents are lost. */
void takt_os_pages_forget(const void *pages, size_t bytes);
/* Makes pages resident, and keeps them so until they are freed. */
takt_status takt_os_pages_lock(const void *pages, size_t bytes, takt_error *error);
/* For a program: keeps every page that is now mapped resident, once it has been touched. */
takt_status takt_os_lock_process(takt_error *error);
/* Hands back to the system what a dependency has freed with free(). */
void takt_os_trim_heap(void);

/* What the process could take now without swapping, within its cgroup's or job's limit. */
size_t takt_os_available_bytes(void);
size_t takt_os_resident_bytes(void);
/* How often the process has waited for a page to be read from disk. False if the system does
 * not tell. */
bool takt_os_major_faults(uint64_t *count);

/* ---- Time, chance and the environment ---- */

/* NULL if the variable is not set. */
const char *takt_os_environment(const char *name);
/* For a dependency that takes a setting in no other way. */
takt_status takt_os_set_environment(const char *name, const char *value, takt_error *error);

/* A monotonic clock. */
uint64_t takt_os_now_ns(void);
/* Since 1970, in UTC. */
uint64_t takt_os_calendar_ms(void);
uint64_t takt_os_random(void);

#define TAKT_NS_PER_MS UINT64_C(1000000)
#define TAKT_NEVER     UINT64_MAX

static inline uint64_t takt_time_after(uint64_t start_ns, uint32_t wait_ms) {
    return wait_ms == TAKT_UNLIMITED ? TAKT_NEVER : start_ns + wait_ms * TAKT_NS_PER_MS;
}

static inline double takt_milliseconds(uint64_t ns) {
    return (double)ns / 1e6;
}

/* ---- Threads ---- */

/* The cores that the process may use: its affinity, within its cgroup's quota, and one for each
 * set of sibling hardware threads. */
size_t takt_os_core_count(void);

/* The new thread takes no signals but its own faults: the rest belong to the host. `thread` stays
 * where it is until the thread is joined. */
takt_status takt_thread_start(takt_thread *thread, void *(*run)(void *), void *argument,
                              takt_error *error);
/* Holds the calling thread, and those that it starts, to a list of CPUs such as "0,2-3" (or NULL),
 * and gives them a priority. */
takt_status takt_thread_place(const char *cpus, takt_cpu_priority priority, takt_error *error);
void takt_thread_join(takt_thread thread);
void takt_thread_yield(void);
takt_thread takt_thread_self(void);
/* The time for which the thread has had a core. */
uint64_t takt_thread_processor_ns(takt_thread thread);

/* Gives the calling thread the default rounding and flush-to-zero modes, and returns its own. */
takt_float_modes takt_float_modes_reset(void);
void takt_float_modes_restore(takt_float_modes modes);

void takt_mutex_init(takt_mutex *mutex);
void takt_mutex_destroy(takt_mutex *mutex);
void takt_mutex_lock(takt_mutex *mutex);
void takt_mutex_unlock(takt_mutex *mutex);

void takt_condition_init(takt_condition *condition);
void takt_condition_destroy(takt_condition *condition);
void takt_condition_wait(takt_condition *condition, takt_mutex *mutex);
/* False once takt_os_now_ns() has passed the deadline. */
bool takt_condition_wait_until(takt_condition *condition, takt_mutex *mutex, uint64_t deadline_ns);
void takt_condition_wake_all(takt_condition *condition);

/* ---- Paths, in UTF-8. Every system takes '/' as a separator. ---- */

typedef struct takt_path {
    char text[TAKT_MAX_PATH_BYTES];
} takt_path;

/* Formats a path, and refuses one that is too long. */
takt_status takt_path_format(takt_path *path, takt_error *error, const char *format, ...)
    TAKT_PRINTF(3, 4);
/* The absolute form of a path that exists, with its links resolved. */
takt_status takt_path_resolve(takt_path *resolved, const char *path, takt_error *error);
/* If not, errno is ENOENT, or tells why that cannot be known. */
bool takt_path_exists(const char *path);
/* For a file that is optional. One that only cannot be reached is not absent, and opening it tells
 * why. */
bool takt_path_is_absent(const char *path);
bool takt_path_is_folder(const char *path);
/* True if both exist and are one file, through whatever links. */
bool takt_path_is_same_file(const char *path, const char *other);
bool takt_path_is_absolute(const char *path);
/* What follows the last separator, or all of a path that has none. */
const char *takt_path_name(const char *path);
/* The path that is written in `file`. A relative one starts from that file's folder. */
takt_status takt_path_named_in(takt_path *path, const char *file, const char *written,
                               takt_error *error);
/* Makes a folder and any that are missing above it. */
takt_status takt_path_make_folders(const char *path, takt_error *error);
/* The user's folder for caches: ~/.cache or %LOCALAPPDATA%. False if there is none. */
bool takt_path_user_cache(takt_path *path);
/* Removes a file, if there is one and it can. */
void takt_path_remove(const char *path);
/* Renames `replacement` to `path` in one step, whether or not that exists. */
takt_status takt_path_replace(const char *path, const char *replacement, takt_error *error);

/* Calls `visit` with the name of each entry of a folder but "." and "..", until it fails. */
typedef takt_status (*takt_entry_fn)(void *user, const char *folder, const char *name,
                                     takt_error *error);
takt_status takt_path_list(const char *folder, takt_entry_fn visit, void *user, takt_error *error);

/* A path as the system's own calls take it, for a dependency that opens files itself. */
typedef struct takt_native_path {
    takt_native_character text[TAKT_MAX_PATH_BYTES];
} takt_native_path;

takt_status takt_path_to_native(takt_native_path *native, const char *path, takt_error *error);

/* ---- Shared libraries ---- */

typedef void (*takt_function)(void);

/* Loads a library for the life of the process, and finds a function in it. A `library` with no
 * separator is looked for where the system keeps them, on Windows beside takt's own module first,
 * and never in the working folder. */
takt_status takt_library_find(const char *library, const char *name, takt_function *function,
                              takt_error *error);

/* ---- Files ---- */

/* fopen(), for a path in UTF-8. */
FILE *takt_stream_open(const char *path, const char *mode);

typedef struct takt_file {
    const char *path; /* Borrowed, for messages. NULL when the file is not open. */
    takt_file_handle handle;
    size_t size;
    uint64_t changed_ns; /* Moves whenever the file is written or replaced. */
} takt_file;

/* Opens a regular file for reading. */
takt_status takt_file_open(takt_file *file, const char *path, takt_error *error);
/* Does nothing to a file that is zeroed or already closed. */
void takt_file_close(takt_file *file);
/* Reads exactly `size` bytes. A file that ends first gives TAKT_ERR_FORMAT, with both sizes. */
takt_status takt_file_read(const takt_file *file, size_t offset, void *bytes, size_t size,
                           takt_error *error);
#define takt_fail_truncated(error, file, wanted_bytes, found_bytes)                                \
    takt_fail(error, TAKT_ERR_FORMAT, "%s is truncated: expected at least %zu bytes, found %zu",   \
              (file)->path, wanted_bytes, takt_min(found_bytes, (file)->size))
/* Maps the whole file read-only. The mapping outlives the file; takt_os_pages_free() ends it. */
takt_status takt_file_map(const takt_file *file, void **pages, takt_error *error);

/* Opens a regular file to read and write in place, as its only holder: TAKT_ERR_BUSY if it has
 * another. Refuses a link, and a file that is not this user's alone. One that is missing is created
 * if `creates`, and otherwise `file` is left closed, which is no error. */
takt_status takt_file_open_private(takt_file *file, const char *path, bool creates,
                                   takt_error *error);
/* Opens or creates `partial_path`, which is to replace `path`, once no other writer has it. It
 * keeps what it holds, and messages call it `path`. */
takt_status takt_file_open_partial(takt_file *file, const char *path, const char *partial_path,
                                   takt_error *error);
takt_status takt_file_write(takt_file *file, size_t offset, const void *bytes, size_t size,
                            takt_error *error);
/* Shortens the file, if it is longer than `size`. */
takt_status takt_file_cut(takt_file *file, size_t size, takt_error *error);
/* Returns when what was written is on disk. */
takt_status takt_file_flush(const takt_file *file, takt_error *error);

/* A file that is written as PATH.partial and takes its name only when it is whole and on disk.
 * Writers of one path take turns, and each starts over whatever a killed one left behind. The
 * struct stays where it is until the end. */
typedef struct takt_new_file {
    takt_file partial;
    takt_path path;
    takt_path partial_path;
} takt_new_file;

takt_status takt_new_file_begin(takt_new_file *file, const char *path, takt_error *error);
/* The same under the name PATH followed by `suffix`, but keeping the `*size` bytes found there. */
takt_status takt_new_file_resume(takt_new_file *file, const char *path, const char *suffix,
                                 size_t *size, takt_error *error);
takt_status takt_new_file_empty(takt_new_file *file, takt_error *error);
takt_status takt_new_file_write(takt_new_file *file, size_t offset, const void *bytes, size_t size,
                                takt_error *error);
/* Publishes the file if `status` is TAKT_OK, and otherwise removes it. Returns the outcome. */
takt_status takt_new_file_end(takt_new_file *file, takt_status status, takt_error *error);
/* In place of the end: leaves what has been written for a later writer to resume. */
void takt_new_file_leave(takt_new_file *file);
/* From beginning to end, for bytes that are all at hand. */
takt_status takt_write_new_file(const char *path, const void *bytes, size_t size,
                                takt_error *error);

#endif
