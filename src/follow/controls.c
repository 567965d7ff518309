// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads from a cgroup's files what bpf/controls.bpf.h reads from the kernel, where that cannot. */
#include "follow/internal.h"

static uint64_t read_or_none(int directory, const char *file)
{
    uint64_t number;

    return cgroup_read_number(directory, file, "", &number) < 0 ? CGROUP_NO_VALUE : number;
}

static void read_memory(int directory, struct cgroup_controls *controls)
{
    controls->has_memory =
        cgroup_read_number(directory, "memory.events", "oom_kill ", &controls->oom_kills) == 0;
    if (!controls->has_memory)
        return;
    controls->memory_current = read_or_none(directory, "memory.current");
    controls->memory_peak = read_or_none(directory, "memory.peak");
    controls->memory_limit = read_or_none(directory, "memory.max");
}

/* cpu.max is "QUOTA PERIOD", or "max PERIOD". */
static void read_cpu(int directory, struct cgroup_controls *controls)
{
    AUTO_FREE char *text = cgroup_read_text(directory, "cpu.max");
    AUTO(strings_clear) struct strings words = strings_split(text, " ");

    controls->has_cpu =
        words.count == 2 && parse_u64(words.items[1], &controls->period) == 0 &&
        cgroup_read_number(directory, "cpu.stat", "throttled_usec ", &controls->throttled) == 0;
    controls->throttled *= 1000;
    if (!controls->has_cpu || parse_u64(words.items[0], &controls->quota) < 0)
        controls->quota = CGROUP_NO_VALUE;
}

static void read_cpuset(int directory, struct cgroup_controls *controls)
{
    AUTO_FREE char *given = cgroup_read_text(directory, "cpuset.cpus.effective");
    AUTO_FREE char *asked = given ? cgroup_read_text(directory, "cpuset.cpus") : NULL;
    AUTO(cpuset_clear) struct cpuset cpus = {0};

    controls->has_cpuset = given && cpuset_parse(given, &cpus) == 0;
    controls->is_cpuset_own = asked && asked[0] != '\0';
    CPUSET_FOREACH (cpu, &cpus)
        if (cpu < CGROUP_MAX_ROWS)
            controls->cpuset.words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

struct cgroup_controls controls_read(int directory)
{
    struct cgroup_controls controls = {0};
    uint64_t is_populated;

    read_memory(directory, &controls);
    read_cpu(directory, &controls);
    read_cpuset(directory, &controls);

    /* A cgroup that goes meanwhile would seem to lack some controllers. */
    if (cgroup_read_number(directory, "cgroup.events", "populated ", &is_populated) < 0)
        return (struct cgroup_controls){.is_unread = true};
    return controls;
}
