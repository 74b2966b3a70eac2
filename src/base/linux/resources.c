/* The memory and the cores that Linux lets this process have. */
#include "base/os.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/linux/report.h"

/* The number after `label`, or `absent` if there is none, as when a limit reads "max" or -1. */
static size_t read_number(const char *folder, const char *name, const char *label, size_t absent) {
    const takt_report file = takt_report_load(folder, name);
    const char *found = strstr(file.text, label);
    if (!found)
        return absent;
    const char *digits = found + strlen(label);
    char *end = NULL;
    const long long number = strtoll(digits, &end, 10);
    return end == digits || number < 0 ? absent : (size_t)number;
}

/* Cuts up lines of "ID:CONTROLLER,CONTROLLER:GROUP". NULL if none has the controller. */
static const char *find_group(char *lines, const char *controller) {
    while (lines) {
        char *line = strsep(&lines, "\n");
        strsep(&line, ":");
        for (char *controllers = strsep(&line, ":"); controllers;)
            if (strcmp(strsep(&controllers, ","), controller) == 0)
                return line;
    }
    return NULL;
}

/* The least of `measure` over our cgroup and those above it, since any of them may hold a limit.
 * Version 2 has one tree for all controllers, under the name "". */
static size_t tightest_cgroup(const char *mount, const char *controller,
                              size_t (*measure)(const char *folder)) {
    takt_report groups = takt_report_load("/proc/self", "cgroup");
    const char *group = find_group(groups.text, controller);
    takt_path folder;
    if (!group || takt_path_format(&folder, NULL, "%s%s", mount, group) != TAKT_OK)
        return SIZE_MAX;

    size_t least = measure(folder.text);
    while (strlen(folder.text) > strlen(mount)) {
        *strrchr(folder.text, '/') = '\0';
        least = takt_min(least, measure(folder.text));
    }
    return least;
}

/* A cgroup's usage includes cached files, which the kernel drops on demand. */
static size_t room_under(size_t limit, size_t usage, size_t cached_files) {
    const size_t held = usage - takt_min(usage, cached_files);
    return limit - takt_min(limit, held);
}

static size_t cgroup2_room(const char *folder) {
    return room_under(read_number(folder, "memory.max", "", SIZE_MAX),
                      read_number(folder, "memory.current", "", 0),
                      read_number(folder, "memory.stat", "\nactive_file ", 0) +
                          read_number(folder, "memory.stat", "\ninactive_file ", 0));
}

static size_t cgroup1_room(const char *folder) {
    return room_under(read_number(folder, "memory.limit_in_bytes", "", SIZE_MAX),
                      read_number(folder, "memory.usage_in_bytes", "", 0),
                      read_number(folder, "memory.stat", "\ntotal_active_file ", 0) +
                          read_number(folder, "memory.stat", "\ntotal_inactive_file ", 0));
}

size_t takt_os_available_bytes(void) {
    const size_t free_kib = (size_t)sysconf(_SC_AVPHYS_PAGES) * (size_t)getpagesize() / TAKT_KIB;
    const size_t machine = read_number("/proc", "meminfo", "MemAvailable:", free_kib) * TAKT_KIB;
    const size_t version2 = tightest_cgroup("/sys/fs/cgroup", "", cgroup2_room);
    const size_t version1 = tightest_cgroup("/sys/fs/cgroup/memory", "memory", cgroup1_room);
    return takt_min(machine, takt_min(version2, version1));
}

size_t takt_os_resident_bytes(void) {
    return read_number("/proc/self", "status", "VmRSS:", 0) * TAKT_KIB;
}

static size_t cores_in_quota(size_t quota, size_t period) {
    return quota == 0 || period == 0 ? SIZE_MAX : takt_divide_up(quota, period);
}

static size_t cgroup2_cores(const char *folder) {
    return cores_in_quota(read_number(folder, "cpu.max", "", 0),
                          read_number(folder, "cpu.max", " ", 0));
}

static size_t cgroup1_cores(const char *folder) {
    return cores_in_quota(read_number(folder, "cpu.cfs_quota_us", "", 0),
                          read_number(folder, "cpu.cfs_period_us", "", 0));
}

static size_t cores_in_affinity(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    cpu_set_t first_siblings;
    CPU_ZERO(&first_siblings);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        char topology[64];
        snprintf(topology, sizeof topology, "/sys/devices/system/cpu/cpu%zu/topology", cpu);
        const size_t first_sibling = read_number(topology, "thread_siblings_list", "", cpu);
        CPU_SET(first_sibling, &first_siblings);
    }
    return (size_t)CPU_COUNT(&first_siblings);
}

size_t takt_os_core_count(void) {
    const size_t version2 = tightest_cgroup("/sys/fs/cgroup", "", cgroup2_cores);
    const size_t version1 = tightest_cgroup("/sys/fs/cgroup/cpu", "cpu", cgroup1_cores);
    return takt_max(1, takt_min(cores_in_affinity(), takt_min(version2, version1)));
}
