/* What the operating system tells about the machine and about a process on it. */
#ifndef TAKT_BENCH_PROBES_H
#define TAKT_BENCH_PROBES_H

#include <jansson.h>

#include "base/os.h"

/* A figure that the system does not offer is NAN. */
typedef struct bench_reading {
    double resident_mib;
    double peak_mib; /* The most that has been resident since the process started. */
    double watts;    /* The mean since the reading before; from a battery, the present draw. */
    double celsius;
    double megahertz;
} bench_reading;

typedef struct bench_timed_reading {
    double at_ms;
    bench_reading reading;
} bench_timed_reading;

typedef struct bench_probes bench_probes;

enum { BENCH_NO_PROCESS = -1, BENCH_THIS_PROCESS = 0 };

/* Finds the sensors under `root`, which is "" but for tests. Fails if there is no such process. */
takt_status bench_probes_open(bench_probes **out, const char *root, int64_t process,
                              takt_error *error);
/* Allocates nothing. Once the process has ended its memory is NAN, whoever gets its number. */
bench_reading bench_probes_read(bench_probes *probes);
/* Since the process started, or NAN. */
double bench_probes_process_age_ms(const bench_probes *probes);
/* A flat object: the CPU, its cores, the memory, the system, and where each sensor is read. */
json_t *bench_probes_describe(const bench_probes *probes);
void bench_probes_close(bench_probes *probes);

/* Asks the system to drop a file from memory. True if nearly all of it is then gone. */
bool bench_evict_file(const char *path);

void bench_sleep_until(uint64_t time_ns);

#endif
