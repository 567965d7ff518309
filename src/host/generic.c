// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/generic.h"

#include "base/alloc.h"

const struct builtin_event software_events[N_SOFTWARE_EVENTS] = {
    {"cpu-clock", "config=0", "Nanoseconds by the CPU's clock"},
    {"task-clock", "config=1", "Nanoseconds for which tasks ran"},
    {"page-faults", "config=2", "Page faults"},
    {"context-switches", "config=3", "Context switches"},
    {"cpu-migrations", "config=4", "Moves of a task to another CPU"},
    {"minor-faults", "config=5", "Page faults that needed no I/O"},
    {"major-faults", "config=6", "Page faults that needed I/O"},
    {"alignment-faults", "config=7", "Unaligned accesses that the kernel mended"},
    {"emulation-faults", "config=8", "Instructions that the kernel emulated"},
};

static const char *const hardware_events[] = {
    [PERF_COUNT_HW_CPU_CYCLES] = "Core cycles, at the current frequency",
    [PERF_COUNT_HW_INSTRUCTIONS] = "Instructions retired",
    [PERF_COUNT_HW_CACHE_REFERENCES] = "Cache accesses; the CPU decides which cache",
    [PERF_COUNT_HW_CACHE_MISSES] = "Cache misses; the CPU decides which cache",
    [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "Branches retired",
    [PERF_COUNT_HW_BRANCH_MISSES] = "Branches mispredicted",
    [PERF_COUNT_HW_BUS_CYCLES] = "Bus cycles",
    [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "Cycles stalled in issuing instructions",
    [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "Cycles stalled in retiring instructions",
    [PERF_COUNT_HW_REF_CPU_CYCLES] = "Core cycles, at a fixed frequency",
};

static char *describe_cache_event(uint64_t config)
{
    static const char *const caches[] = {
        "L1 data cache",   "L1 instruction cache", "Last-level cache", "Data TLB",
        "Instruction TLB", "Branch predictor",     "Local memory"};
    static const char *const operations[] = {"read", "write", "prefetch"};
    uint64_t cache = config & 0xff, operation = config >> 8 & 0xff;

    if (cache >= ARRAY_SIZE(caches) || operation >= ARRAY_SIZE(operations))
        return NULL;
    return xasprintf("%s %s %s", caches[cache], operations[operation],
                     config >> 16 == PERF_COUNT_HW_CACHE_RESULT_MISS ? "misses" : "accesses");
}

char *generic_describe(const union perf_attr *attr)
{
    uint64_t config = attr->fields.config;

    if (attr->fields.type == PERF_TYPE_HARDWARE && config < ARRAY_SIZE(hardware_events))
        return xstrdup(hardware_events[config]);
    if (attr->fields.type == PERF_TYPE_SOFTWARE && config < N_SOFTWARE_EVENTS)
        return xstrdup(software_events[config].description);
    return attr->fields.type == PERF_TYPE_HW_CACHE ? describe_cache_event(config) : NULL;
}
