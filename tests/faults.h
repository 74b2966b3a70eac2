/* Takes the place of the C library's calls for memory, threads and files, for takt and for the
 * libraries that it uses. It makes one of them fail on demand, and counts what is held. Under
 * a sanitizer it sees only takt's own calls, and jansson's blocks. */
#ifndef TAKT_TESTS_FAULTS_H
#define TAKT_TESTS_FAULTS_H

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"
#include "unit_test.h"

/* A sanitizer's own runtime must not find them, since it calls some before it has started. */
#if SANITIZED
#define STAND_IN
#else
#define STAND_IN TAKT_API
#endif

typedef enum fault_kind { NO_FAULT, NO_MEMORY, NO_THREAD, CANNOT_READ, CANNOT_WRITE } fault_kind;

static struct {
    atomic_size_t calls_left; /* The last of them fails. */
    atomic_bool lasts;        /* Every later call of its kind fails too. */
    _Atomic fault_kind kind;
    const char *_Atomic call;
    atomic_bool has_hindered_locking; /* A writer locks with flock(), fstat() and stat(). */
} fault;

static struct {
    atomic_long mapped_pages;
    atomic_long heap_blocks;
    atomic_long descriptors;
    atomic_long threads;
} held;

/* The C library keeps ended threads' memory for later ones, which is no leak of ours. */
static _Thread_local bool is_in_thread_library;

static inline void fail_call(size_t number, bool lasts) {
    fault.kind = NO_FAULT;
    fault.call = "nothing";
    fault.has_hindered_locking = false;
    fault.lasts = lasts;
    fault.calls_left = number;
}

/* Returns what has failed since fail_call(). */
static inline fault_kind stop_failing(void) {
    fault.calls_left = 0;
    fault.lasts = false;
    return fault.kind;
}

static inline bool fails(fault_kind kind, const char *call) {
    static const int causes[] = {0, ENOMEM, EAGAIN, EIO, ENOSPC};
    size_t left = fault.calls_left;
    while (left > 0 && !atomic_compare_exchange_weak(&fault.calls_left, &left, left - 1))
        continue;
    if (left == 1) {
        fault.kind = kind;
        fault.call = call;
    } else if (!fault.lasts || fault.kind != kind) {
        return false;
    }
    if (strcmp(call, "flock") == 0 || strstr(call, "stat"))
        fault.has_hindered_locking = true;
    errno = causes[kind];
    return true;
}

/* ---- The heap ---- */

/* jansson 2.14's lexer goes on when its buffer cannot grow, and then reads past its end. Nothing
 * outside jansson can mend that, so this one call is never failed: see docs/memory.md. */
static const void *lexer_growth;
static const void *_Atomic last_callers[2];

static inline bool block_fails(const void *caller) {
    last_callers[0] = last_callers[1];
    last_callers[1] = caller;
    return !is_in_thread_library && caller != lexer_growth && fails(NO_MEMORY, "malloc");
}

static inline void *count_block(void *block) {
    held.heap_blocks += block && !is_in_thread_library;
    return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#if SANITIZED
static inline void *take_block(size_t size) {
    return block_fails(__builtin_return_address(0)) ? NULL : count_block(malloc(size));
}

static inline void free_block(void *block) {
    held.heap_blocks -= block != NULL;
    free(block);
}
#else
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

STAND_IN void *malloc(size_t size) {
    return block_fails(__builtin_return_address(0)) ? NULL : count_block(__libc_malloc(size));
}

STAND_IN void *calloc(size_t count, size_t size) {
    return block_fails(__builtin_return_address(0)) ? NULL
                                                    : count_block(__libc_calloc(count, size));
}

STAND_IN void *realloc(void *block, size_t size) {
    if (!block)
        return malloc(size);
    return block_fails(__builtin_return_address(0)) ? NULL : __libc_realloc(block, size);
}

STAND_IN void *aligned_alloc(size_t alignment, size_t size) {
    return block_fails(__builtin_return_address(0)) ? NULL
                                                    : count_block(__libc_memalign(alignment, size));
}

STAND_IN void free(void *block) {
    held.heap_blocks -= block && !is_in_thread_library;
    __libc_free(block);
}
#endif

/* Call it first. */
static inline void watch_the_heap(void) {
#if SANITIZED
    json_set_alloc_funcs(take_block, free_block);
#endif
    /* A long number takes three blocks: the buffer, a larger buffer, and the value. */
    json_decref(json_loads("1234567890123456789", JSON_DECODE_ANY, NULL));
    lexer_growth = last_callers[0];
}

/* ---- Mappings and threads ---- */

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static inline long pages_in(size_t bytes) {
    return (long)takt_divide_up(bytes, TAKT_OS_PAGE_BYTES);
}

STAND_IN void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    if (fails(NO_MEMORY, "mmap"))
        return MAP_FAILED;
    void *pages = REAL(mmap)(address, size, protection, flags, file, offset);
    held.mapped_pages += pages == MAP_FAILED ? 0 : pages_in(size);
    return pages;
}

STAND_IN int munmap(void *pages, size_t size) {
    held.mapped_pages -= pages_in(size);
    return REAL(munmap)(pages, size);
}

STAND_IN int mlock(const void *pages, size_t size) {
    (void)pages;
    (void)size;
    /* Whether the real one works depends on who runs the test. */
    return fails(NO_MEMORY, "mlock") ? -1 : 0;
}

STAND_IN int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*run)(void *), void *argument) {
    if (fails(NO_THREAD, "pthread_create"))
        return EAGAIN;
    is_in_thread_library = true;
    const int result = REAL(pthread_create)(thread, attributes, run, argument);
    is_in_thread_library = false;
    held.threads += result == 0;
    return result;
}

STAND_IN int pthread_join(pthread_t thread, void **value) {
    is_in_thread_library = true;
    const int result = REAL(pthread_join)(thread, value);
    is_in_thread_library = false;
    held.threads -= result == 0;
    return result;
}

/* ---- Files ---- */

STAND_IN int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (fails(flags & O_CREAT ? CANNOT_WRITE : CANNOT_READ, "open"))
        return -1;
    const int file = REAL(open)(path, flags, mode);
    held.descriptors += file >= 0;
    return file;
}

STAND_IN int close(int file) {
    held.descriptors--;
    return REAL(close)(file);
}

/* Weights are read a row at a time, so only the first reads of a run of one size are counted. */
STAND_IN ssize_t pread(int file, void *bytes, size_t size, off_t offset) {
    enum { COUNTED_IN_A_RUN = 4 };
    static _Thread_local size_t run_size, run_length;
    run_length = size == run_size && offset > 0 ? run_length + 1 : 1;
    run_size = size;
    if (run_length <= COUNTED_IN_A_RUN && fails(CANNOT_READ, "pread"))
        return -1;
    return REAL(pread)(file, bytes, size, offset);
}

/* Waiting for the disk would be most of a sweep's time. */
STAND_IN int fsync(int file) {
    (void)file;
    return fails(CANNOT_WRITE, "fsync") ? -1 : 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define MAY_FAIL(kind, type, failure, name, parameters, arguments)                                 \
    STAND_IN type name parameters {                                                                \
        return fails(kind, #name) ? (failure) : REAL(name) arguments;                              \
    }

/* clang-format off */
MAY_FAIL(CANNOT_READ, ssize_t, -1, read, (int file, void *bytes, size_t size), (file, bytes, size))
MAY_FAIL(CANNOT_READ, int, -1, access, (const char *path, int mode), (path, mode))
MAY_FAIL(CANNOT_READ, int, -1, stat, (const char *path, struct stat *facts), (path, facts))
MAY_FAIL(CANNOT_READ, int, -1, fstat, (int file, struct stat *facts), (file, facts))
MAY_FAIL(CANNOT_READ, off_t, -1, lseek, (int file, off_t by, int from), (file, by, from))
MAY_FAIL(CANNOT_READ, char *, NULL, realpath, (const char *path, char *whole), (path, whole))
MAY_FAIL(CANNOT_READ, DIR *, NULL, opendir, (const char *path), (path))
MAY_FAIL(CANNOT_READ, struct dirent *, NULL, readdir, (DIR *folder), (folder))
MAY_FAIL(CANNOT_WRITE, ssize_t, -1, pwrite, (int file, const void *bytes, size_t size, off_t at),
         (file, bytes, size, at))
MAY_FAIL(CANNOT_WRITE, int, -1, ftruncate, (int file, off_t size), (file, size))
MAY_FAIL(CANNOT_WRITE, int, -1, flock, (int file, int operation), (file, operation))
MAY_FAIL(CANNOT_WRITE, int, -1, rename, (const char *from, const char *to), (from, to))
MAY_FAIL(CANNOT_WRITE, int, -1, mkdir, (const char *path, mode_t mode), (path, mode))
/* clang-format on */
// NOLINTEND(bugprone-macro-parentheses)
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

#endif
