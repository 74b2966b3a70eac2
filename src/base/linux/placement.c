/* Which CPUs a thread may use, and with what priority. On Linux both belong to a thread. */
#include "base/os.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

#include "base/cpu_list.h"

_Static_assert(TAKT_MAX_CPUS <= CPU_SETSIZE, "a cpu_set_t holds any list");

static takt_status hold_to_cpus(const char *list, takt_error *error) {
    takt_cpu_list listed;
    TAKT_TRY(takt_cpu_list_parse(&listed, list, error));
    cpu_set_t wanted;
    CPU_ZERO(&wanted);
    for (size_t cpu = 0; cpu < TAKT_MAX_CPUS; cpu++)
        if (listed.has[cpu])
            CPU_SET(cpu, &wanted);

    /* Linux leaves out the CPUs that it cannot give, and objects only if none is left. */
    cpu_set_t given;
    CPU_ZERO(&given);
    if (sched_setaffinity(0, sizeof wanted, &wanted) == 0)
        sched_getaffinity(0, sizeof given, &given);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &wanted) && !CPU_ISSET(cpu, &given))
            return takt_fail_cpu(error, cpu);
    return TAKT_OK;
}

/* A thread that is already beyond the level stays there. */
static int set_priority(takt_cpu_priority priority) {
    enum { NICENESS = 10 };
    const int now = getpriority(PRIO_PROCESS, 0);
    if (priority == TAKT_CPU_IDLE)
        return sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    if (priority == TAKT_CPU_LOW && now < NICENESS)
        return setpriority(PRIO_PROCESS, 0, NICENESS);
    if (priority == TAKT_CPU_HIGH && now > -NICENESS)
        return setpriority(PRIO_PROCESS, 0, -NICENESS);
    return 0;
}

takt_status takt_thread_place(const char *cpus, takt_cpu_priority priority, takt_error *error) {
    if ((unsigned)priority > TAKT_CPU_HIGH)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "%d is not a CPU priority", (int)priority);
    if (cpus)
        TAKT_TRY(hold_to_cpus(cpus, error));
    if (set_priority(priority) != 0)
        return takt_fail(error, TAKT_ERR_SYSTEM,
                         "cannot set the CPU priority: %s; a high one needs CAP_SYS_NICE",
                         strerror(errno));
    return TAKT_OK;
}
