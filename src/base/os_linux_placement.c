/* Which CPUs a thread may use, and with what priority. On Linux both belong to a thread. */
#include "base/os.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>

static bool parse_cpu(const char **text, size_t *cpu) {
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    *cpu = strtoul(*text, &end, 10);
    *text = end;
    return *cpu < CPU_SETSIZE;
}

static bool parse_cpus(const char *text, cpu_set_t *cpus) {
    CPU_ZERO(cpus);
    do {
        size_t first = 0;
        if (!parse_cpu(&text, &first))
            return false;
        size_t last = first;
        if (*text == '-') {
            text++;
            if (!parse_cpu(&text, &last) || last < first)
                return false;
        }
        for (size_t cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, cpus);
    } while (*text++ == ',');
    return text[-1] == '\0';
}

static takt_status hold_to_cpus(const char *list, takt_error *error) {
    cpu_set_t wanted;
    if (!parse_cpus(list, &wanted))
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "'%s' is not a list of CPUs such as 2-3 or 0,2, each below %d", list,
                         CPU_SETSIZE);

    /* Linux leaves out the CPUs that it cannot give, and objects only if none is left. */
    cpu_set_t given;
    CPU_ZERO(&given);
    if (sched_setaffinity(0, sizeof wanted, &wanted) == 0)
        sched_getaffinity(0, sizeof given, &given);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &wanted) && !CPU_ISSET(cpu, &given))
            return takt_fail(error, TAKT_ERR_ARGUMENT,
                             "CPU %zu does not exist, or this process may not use it", cpu);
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
