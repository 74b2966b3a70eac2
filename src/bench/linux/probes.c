/* A process, the machine and the page cache, as Linux reports them. */
#include "bench/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/linux/report.h"
#include "bench/linux/sensors.h"

enum { NS_PER_SECOND = 1000000000 };

struct bench_probes {
    int status_handle; /* Stays with its process, even if the number is reused. -1 if none. */
    double started_ms; /* Since the machine started. */
    bench_sensors *sensors;
};

/* ---- The process ---- */

static double mib_after(const takt_report *file, const char *label) {
    const char *found = strstr(file->text, label);
    return found ? (double)strtoull(found + strlen(label), NULL, 10) / 1024 : NAN;
}

static double read_start_ms(const char *folder) {
    enum { NAME_FIELD = 2, START_FIELD = 22 };
    const takt_report file = takt_report_load(folder, "stat");
    /* The name may hold spaces and brackets of its own. */
    const char *at = strrchr(file.text, ')');
    for (int field = NAME_FIELD; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? (double)strtoull(at, NULL, 10) * 1000 / (double)sysconf(_SC_CLK_TCK) : NAN;
}

static takt_status watch_process(bench_probes *probes, int64_t process, takt_error *error) {
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%" PRId64, process);
    probes->status_handle = takt_report_open(folder, "status");
    if (probes->status_handle < 0 && errno == ENOENT)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "there is no process %" PRId64, process);
    if (probes->status_handle < 0)
        return takt_fail(error, TAKT_ERR_SYSTEM, "cannot watch process %" PRId64 ": %s", process,
                         strerror(errno));
    probes->started_ms = read_start_ms(folder);
    return TAKT_OK;
}

takt_status bench_probes_open(bench_probes **out, const char *root, int64_t process,
                              takt_error *error) {
    *out = NULL;
    bench_probes *probes = malloc(sizeof *probes);
    if (!probes)
        return takt_fail(error, TAKT_ERR_SYSTEM, "there is no memory for the probes");
    *probes = (bench_probes){
        .status_handle = -1,
        .started_ms = NAN,
        .sensors = bench_sensors_open(root),
    };
    takt_status status = TAKT_OK;
    if (!probes->sensors)
        status = takt_fail(error, TAKT_ERR_SYSTEM, "there is no memory for the sensors");
    else if (process != BENCH_NO_PROCESS)
        status = watch_process(probes, process == BENCH_THIS_PROCESS ? getpid() : process, error);

    if (status == TAKT_OK)
        *out = probes;
    else
        bench_probes_close(probes);
    return status;
}

bench_reading bench_probes_read(bench_probes *probes) {
    /* A zombie's status lacks these lines, and after that it cannot be read at all. */
    const takt_report status = takt_report_read(probes->status_handle);
    bench_reading reading = {
        .resident_mib = mib_after(&status, "\nVmRSS:"),
        .peak_mib = mib_after(&status, "\nVmHWM:"),
    };
    bench_sensors_read(probes->sensors, &reading);
    return reading;
}

double bench_probes_process_age_ms(const bench_probes *probes) {
    struct timespec now;
    if (clock_gettime(CLOCK_BOOTTIME, &now) != 0)
        return NAN;
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6 - probes->started_ms;
}

void bench_probes_close(bench_probes *probes) {
    if (!probes)
        return;
    if (probes->status_handle >= 0)
        close(probes->status_handle);
    bench_sensors_close(probes->sensors);
    free(probes);
}

/* ---- The machine ---- */

/* The value in a line such as "model name : AMD EPYC". Empty if there is no such line. */
static takt_text cpu_fact(const takt_report *cpus, const char *label) {
    const char *line = strstr(cpus->text, label);
    const char *colon = line ? strchr(line, ':') : NULL;
    if (!colon)
        return takt_text_of("");
    const char *value = colon + 1 + strspn(colon + 1, " ");
    return (takt_text){value, strcspn(value, "\n")};
}

json_t *bench_probes_describe(const bench_probes *probes) {
    struct utsname system = {0};
    uname(&system);
    const takt_report cpus = takt_report_load("/proc", "cpuinfo");
    const takt_text model = cpu_fact(&cpus, "\nmodel name");
    /* Many ARM machines give no name. */
    const takt_text cpu = model.size > 0 ? model : takt_text_of(system.machine);
    const long memory_mib = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / (long)TAKT_MIB;

    json_t *machine = json_object();
    json_object_set_new(machine, "cpu", json_stringn(cpu.bytes, cpu.size));
    json_object_set_new(machine, "cores", json_integer((json_int_t)takt_os_core_count()));
    json_object_set_new(machine, "memory_mib", json_integer(memory_mib));
    json_object_set_new(machine, "system",
                        json_sprintf("%s %s %s", system.sysname, system.release, system.machine));
    /* Only x86 has this flag. */
    const takt_text flags = cpu_fact(&cpus, "\nflags");
    if (flags.size > 0) {
        const bool is_guest = memmem(flags.bytes, flags.size, "hypervisor", strlen("hypervisor"));
        json_object_set_new(machine, "virtual", json_string(is_guest ? "yes" : "no"));
    }
    bench_sensors_describe(probes->sensors, machine);
    return machine;
}

/* ---- The page cache, and time ---- */

static bool is_nearly_gone(const takt_file *file) {
    enum { PAGES_AT_ONCE = 4096, MOST_PERCENT_LEFT = 2 };
    uint8_t *pages = NULL;
    if (takt_file_map(file, (void **)&pages, NULL) != TAKT_OK)
        return false;
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t page_count = takt_divide_up(file->size, page_bytes);
    size_t resident = 0;
    for (size_t first = 0; first < page_count; first += PAGES_AT_ONCE) {
        const size_t count = takt_min(PAGES_AT_ONCE, page_count - first);
        /* Linux calls every page resident if the file is another user's and not writable. */
        unsigned char states[PAGES_AT_ONCE];
        const bool known = mincore(pages + first * page_bytes, count * page_bytes, states) == 0;
        for (size_t i = 0; i < count; i++)
            resident += !known || (states[i] & 1);
    }
    takt_os_pages_free(pages, file->size);
    return resident * 100 <= page_count * MOST_PERCENT_LEFT;
}

bool bench_evict_file(const char *path) {
    takt_file file;
    if (takt_file_open(&file, path, NULL) != TAKT_OK)
        return false;
    /* Pages that are not yet on disk would stay. */
    fdatasync(file.handle);
    posix_fadvise(file.handle, 0, 0, POSIX_FADV_DONTNEED);
    const bool gone = file.size == 0 || is_nearly_gone(&file);
    takt_file_close(&file);
    return gone;
}

void bench_sleep_until(uint64_t time_ns) {
    const struct timespec time = {
        .tv_sec = (time_t)(time_ns / NS_PER_SECOND),
        .tv_nsec = (long)(time_ns % NS_PER_SECOND),
    };
    int outcome = EINTR;
    while (outcome == EINTR)
        outcome = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}
