/* Which CPUs a thread may use on Windows, and with what priority. CPUs are numbered within the
 * thread's processor group, which has at most 64. */
#include "base/win32/win32.h"

#include "base/cpu_list.h"

enum { GROUP_CPUS = 64 };

size_t takt_os_core_count(void) {
    GROUP_AFFINITY allowed = {.Mask = 1};
    GetThreadGroupAffinity(GetCurrentThread(), &allowed);

    /* A record for each core, cache, package and node of the group. */
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION records[8 * GROUP_CPUS];
    DWORD bytes = sizeof records;
    if (!GetLogicalProcessorInformation(records, &bytes))
        return (size_t)__builtin_popcountll(allowed.Mask);
    size_t cores = 0;
    for (size_t i = 0; i < bytes / sizeof records[0]; i++)
        if (records[i].Relationship == RelationProcessorCore)
            cores += (records[i].ProcessorMask & allowed.Mask) != 0;
    return takt_max(1, cores);
}

static takt_status hold_to_cpus(const char *text, takt_error *error) {
    takt_cpu_list list;
    TAKT_TRY(takt_cpu_list_parse(&list, text, error));
    DWORD_PTR allowed = 0;
    DWORD_PTR in_system = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &in_system);

    DWORD_PTR wanted = 0;
    for (size_t cpu = 0; cpu < TAKT_MAX_CPUS; cpu++) {
        if (!list.has[cpu])
            continue;
        if (cpu >= GROUP_CPUS || !(allowed >> cpu & 1))
            return takt_fail_cpu(error, cpu);
        wanted |= (DWORD_PTR)1 << cpu;
    }
    if (!SetThreadAffinityMask(GetCurrentThread(), wanted))
        return takt_win32_fail(error, TAKT_ERR_SYSTEM, "keep to CPUs", text);
    return TAKT_OK;
}

/* A thread that is already beyond the level stays there. */
static bool set_priority(takt_cpu_priority priority) {
    const int now = GetThreadPriority(GetCurrentThread());
    if (priority == TAKT_CPU_IDLE)
        return SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_IDLE);
    if (priority == TAKT_CPU_LOW && now > THREAD_PRIORITY_LOWEST)
        return SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_LOWEST);
    if (priority == TAKT_CPU_HIGH && now < THREAD_PRIORITY_HIGHEST)
        return SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_HIGHEST);
    return true;
}

takt_status takt_thread_place(const char *cpus, takt_cpu_priority priority, takt_error *error) {
    if ((unsigned)priority > TAKT_CPU_HIGH)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "%d is not a CPU priority", (int)priority);
    if (cpus)
        TAKT_TRY(hold_to_cpus(cpus, error));
    if (!set_priority(priority))
        return takt_win32_fail(error, TAKT_ERR_SYSTEM, "set", "the CPU priority");
    return TAKT_OK;
}
