// SPDX-License-Identifier: GPL-2.0-or-later
/* Choosing the CPU that a workload runs on. */
#include "tools/verify/internal.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    IDLE_FIELD = 4, /* Of a CPU's line in /proc/stat. */
};

int affinity_pin(int cpu)
{
    return affinity_set(&(struct cpuset){&(struct cpu_range){cpu, cpu}, 1});
}

/* The idle ticks of each CPU, by its number. */
static uint64_t *read_idle_ticks(void)
{
    uint64_t *ticks = xcalloc(MAX_CPUS, sizeof(*ticks));
    FILE *file = fopen("/proc/stat", "re");
    char line[512];

    if (!file)
        return ticks;
    while (fgets(line, sizeof(line), file) && text_after(line, "cpu")) {
        char *rest;
        unsigned long cpu = strtoul(line + 3, &rest, 10);

        if (line[3] == ' ' || cpu >= MAX_CPUS) /* The first line is the sum of all. */
            continue;
        for (int field = 1; field <= IDLE_FIELD; field++)
            ticks[cpu] = strtoull(rest, &rest, 10);
    }
    fclose(file);
    return ticks;
}

int find_idlest_cpu(const struct host *host, const struct cpuset *candidates)
{
    AUTO(cpuset_clear) struct cpuset shared = cpuset_without(candidates, &host->topology.isolated);
    const struct cpuset *cpus = shared.n_ranges > 0 ? &shared : candidates;
    AUTO_FREE uint64_t *before = read_idle_ticks();
    AUTO_FREE uint64_t *after = NULL;
    int best = cpuset_next(cpus, -1);

    clock_sleep(100 * MILLISECOND);
    after = read_idle_ticks();

    /* A tie goes to the higher number, since the first CPUs take most interrupts. */
    CPUSET_FOREACH (cpu, cpus)
        if (after[cpu] - before[cpu] >= after[best] - before[best])
            best = cpu;
    return best;
}
