/* The small text files under /proc and /sys. */
#ifndef TAKT_BENCH_LINUX_KERNEL_FILE_H
#define TAKT_BENCH_LINUX_KERNEL_FILE_H

/* The start of one. Empty if it cannot be read. */
typedef struct bench_kernel_file {
    char text[8192];
} bench_kernel_file;

/* A handle for close(), or -1 with errno. */
int bench_kernel_file_open(const char *folder, const char *name);
/* Reads from the start, which makes the kernel measure again. `handle` may be -1. */
bench_kernel_file bench_kernel_file_read(int handle);

/* For a file that is read only once. */
bench_kernel_file bench_kernel_file_load(const char *folder, const char *name);

#endif
