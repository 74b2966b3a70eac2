/* The files under /proc and /sys, which have no size and are made as they are read. */
#ifndef TAKT_BASE_LINUX_REPORT_H
#define TAKT_BASE_LINUX_REPORT_H

/* The start of such a file. Empty if it cannot be read. */
typedef struct takt_report {
    char text[8192];
} takt_report;

takt_report takt_report_load(const char *folder, const char *name);

/* A handle for close(), or -1 with errno. */
int takt_report_open(const char *folder, const char *name);
/* `handle` may be -1. Each reading makes the kernel report afresh. */
takt_report takt_report_read(int handle);

#endif
