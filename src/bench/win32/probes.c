/* A process, the machine and the file cache, as Windows reports them. It offers power, temperature
 * and the true clock only through a vendor's driver, so there are no sensors. */
#include "bench/probes.h"

#include "base/win32/win32.h"

#include <cpuid.h>
#include <inttypes.h>
#include <math.h>
#include <psapi.h>
#include <stdlib.h>

struct bench_probes {
    HANDLE process; /* Stays with its process, even if the number is reused. NULL if none. */
};

/* ---- The process ---- */

static takt_status watch_process(HANDLE *process, int64_t number, takt_error *error) {
    const DWORD access = PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ | SYNCHRONIZE;
    *process = number <= MAXDWORD ? OpenProcess(access, FALSE, (DWORD)number) : NULL;
    if (*process)
        return TAKT_OK;
    if (number > MAXDWORD || GetLastError() == ERROR_INVALID_PARAMETER)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "there is no process %" PRId64, number);
    return takt_win32_fail(error, TAKT_ERR_SYSTEM, "watch", "that process");
}

takt_status bench_probes_open(bench_probes **out, const char *root, int64_t process,
                              takt_error *error) {
    (void)root;
    *out = calloc(1, sizeof **out);
    if (!*out)
        return takt_fail(error, TAKT_ERR_SYSTEM, "there is no memory for the probes");
    if (process == BENCH_NO_PROCESS)
        return TAKT_OK;
    const int64_t number = process == BENCH_THIS_PROCESS ? GetCurrentProcessId() : process;
    const takt_status status = watch_process(&(*out)->process, number, error);
    if (status != TAKT_OK) {
        free(*out);
        *out = NULL;
    }
    return status;
}

bench_reading bench_probes_read(bench_probes *probes) {
    bench_reading reading = {NAN, NAN, NAN, NAN, NAN};
    PROCESS_MEMORY_COUNTERS counters;
    const bool is_running =
        probes->process && WaitForSingleObject(probes->process, 0) == WAIT_TIMEOUT;
    if (is_running && GetProcessMemoryInfo(probes->process, &counters, sizeof counters)) {
        reading.resident_mib = (double)counters.WorkingSetSize / (double)TAKT_MIB;
        reading.peak_mib = (double)counters.PeakWorkingSetSize / (double)TAKT_MIB;
    }
    return reading;
}

double bench_probes_process_age_ms(const bench_probes *probes) {
    FILETIME started;
    FILETIME unused;
    if (!probes->process || !GetProcessTimes(probes->process, &started, &unused, &unused, &unused))
        return NAN;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    const uint64_t ticks = takt_win32_ticks(now) - takt_win32_ticks(started);
    return takt_milliseconds(ticks * TAKT_WIN32_TICK_NS);
}

void bench_probes_close(bench_probes *probes) {
    if (probes && probes->process)
        CloseHandle(probes->process);
    free(probes);
}

/* ---- The machine ---- */

/* Empty if there is no such value. */
static json_t *read_setting(const wchar_t *key, const wchar_t *name) {
    wchar_t wide[128] = L"";
    DWORD bytes = sizeof wide;
    RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_SZ, NULL, wide, &bytes);
    char text[3 * TAKT_COUNT(wide)] = "";
    takt_win32_to_utf8(text, sizeof text, wide);
    size_t size = strlen(text);
    while (size > 0 && text[size - 1] == ' ')
        size--;
    return json_stringn(text, size);
}

static bool is_guest(void) {
    enum { HYPERVISOR_BIT = 31 };
    unsigned ecx = 0;
    unsigned unused = 0;
    return __get_cpuid(1, &unused, &unused, &ecx, &unused) && ecx >> HYPERVISOR_BIT;
}

json_t *bench_probes_describe(const bench_probes *probes) {
    (void)probes;
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    GlobalMemoryStatusEx(&memory);
    json_t *cpu =
        read_setting(L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0", L"ProcessorNameString");
    json_t *build =
        read_setting(L"SOFTWARE\\Microsoft\\Windows NT\\CurrentVersion", L"CurrentBuildNumber");
    const bool is_wine = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
    json_t *system = json_sprintf("%s build %s x86_64", is_wine ? "Wine, as Windows" : "Windows",
                                  json_string_value(build));
    json_decref(build);

    json_t *machine = json_object();
    json_object_set_new(machine, "cpu", cpu);
    json_object_set_new(machine, "cores", json_integer((json_int_t)takt_os_core_count()));
    json_object_set_new(machine, "memory_mib",
                        json_integer((json_int_t)(memory.ullTotalPhys / TAKT_MIB)));
    json_object_set_new(machine, "system", system);
    json_object_set_new(machine, "virtual", json_string(is_guest() ? "yes" : "no"));
    static const char *const sensors[] = {"power_sensor", "temperature_sensor", "clock_sensor"};
    for (size_t i = 0; i < TAKT_COUNT(sensors); i++)
        json_object_set_new(machine, sensors[i], json_string("not available"));
    return machine;
}

/* ---- The file cache, and time ---- */

/* Windows has no call that tells whether a file is cached, so no load is known to be cold. */
bool bench_evict_file(const char *path) {
    (void)path;
    return false;
}

void bench_sleep_until(uint64_t time_ns) {
    for (uint64_t now_ns = takt_os_now_ns(); now_ns < time_ns; now_ns = takt_os_now_ns())
        Sleep((DWORD)takt_divide_up(time_ns - now_ns, TAKT_NS_PER_MS));
}
