/* Memory, time and chance on Windows. "Resident" is the working set. */
#include "base/win32/win32.h"

#include <bcrypt.h>
#include <malloc.h>
#include <psapi.h>

void *takt_os_pages_take(size_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void takt_os_pages_free(void *pages, size_t bytes) {
    (void)bytes;
    MEMORY_BASIC_INFORMATION region;
    if (!pages || VirtualQuery(pages, &region, sizeof region) == 0)
        return;
    if (region.Type == MEM_MAPPED)
        UnmapViewOfFile(pages);
    else
        VirtualFree(pages, 0, MEM_RELEASE);
}

/* Windows gives large pages only at allocation, only with a privilege, and never to a file. */
void takt_os_pages_prefer_huge(void *pages, size_t bytes) {
    (void)pages;
    (void)bytes;
}

/* Unlocking pages that are not locked takes them out of the working set. */
void takt_os_pages_forget(const void *pages, size_t bytes) {
    VirtualUnlock((void *)pages, bytes);
}

/* Moves the least working set, which is also the most that can be locked, by `bytes`. */
static bool raise_working_set(size_t bytes, DWORD flags) {
    SIZE_T least = 0;
    SIZE_T most = 0;
    return GetProcessWorkingSetSize(GetCurrentProcess(), &least, &most) &&
           SetProcessWorkingSetSizeEx(GetCurrentProcess(), least + bytes, most + bytes, flags);
}

takt_status takt_os_pages_lock(const void *pages, size_t bytes, takt_error *error) {
    /* Room that an earlier model was given is used again, so reloading does not add to it. */
    if (bytes == 0 || VirtualLock((void *)pages, bytes))
        return TAKT_OK;
    if (raise_working_set(bytes + TAKT_MIB, 0) && VirtualLock((void *)pages, bytes))
        return TAKT_OK;
    return takt_win32_fail(error, TAKT_ERR_SYSTEM, "lock", "memory");
}

takt_status takt_os_lock_process(takt_error *error) {
    /* The models' pages are in the least working set already. This is for the program's own. */
    const size_t program_bytes = 64 * TAKT_MIB;
    if (!raise_working_set(program_bytes, QUOTA_LIMITS_HARDWS_MIN_ENABLE))
        return takt_win32_fail(error, TAKT_ERR_SYSTEM, "lock", "memory");
    return TAKT_OK;
}

void takt_os_trim_heap(void) {
    _heapmin();
}

static PROCESS_MEMORY_COUNTERS own_counters(void) {
    PROCESS_MEMORY_COUNTERS counters = {0};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters;
}

/* A job's limits are on committed memory. Only this process's share of that is known. */
static size_t room_in_job(void) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job;
    if (!QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL))
        return SIZE_MAX;
    size_t limit = SIZE_MAX;
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_PROCESS_MEMORY)
        limit = job.ProcessMemoryLimit;
    if (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY)
        limit = takt_min(limit, job.JobMemoryLimit);
    return limit - takt_min(limit, own_counters().PagefileUsage);
}

size_t takt_os_available_bytes(void) {
    MEMORYSTATUSEX machine = {.dwLength = sizeof machine};
    GlobalMemoryStatusEx(&machine);
    return takt_min(takt_min(machine.ullAvailPhys, machine.ullAvailPageFile), room_in_job());
}

size_t takt_os_resident_bytes(void) {
    return own_counters().WorkingSetSize;
}

/* The documented counter lumps them with the faults that read nothing. */
bool takt_os_major_faults(uint64_t *count) {
    *count = 0;
    return false;
}

uint64_t takt_os_now_ns(void) {
    const uint64_t ns_per_second = 1000 * TAKT_NS_PER_MS;
    LARGE_INTEGER counter;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    const uint64_t ticks = (uint64_t)counter.QuadPart;
    const uint64_t per_second = (uint64_t)frequency.QuadPart;
    return ticks / per_second * ns_per_second + ticks % per_second * ns_per_second / per_second;
}

uint64_t takt_os_calendar_ms(void) {
    const uint64_t ms_from_1601_to_1970 = UINT64_C(11644473600000);
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return takt_win32_ticks(now) / (TAKT_NS_PER_MS / TAKT_WIN32_TICK_NS) - ms_from_1601_to_1970;
}

uint64_t takt_os_random(void) {
    uint64_t value = 0;
    if (BCryptGenRandom(NULL, (UCHAR *)&value, sizeof value, BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0)
        return takt_os_now_ns();
    return value;
}
