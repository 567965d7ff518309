// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Preloaded into either agent, this stands in for the PMUs that the machine lacks. It appends each
 * perf_event_attr to $FAKE_PMU_LOG, and then opens a page fault counter in its place. With
 * $FAKE_PMU_TRACEPOINT, it opens the tracepoint of that number instead. A CPU that the machine
 * lacks gets one that it has. With $FAKE_PMU_COUNTERS, it refuses a larger group than that.
 */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "preload.h"

static void record(const struct perf_event_attr *attr, int pid, int cpu, int group)
{
    FILE *log = fopen(getenv("FAKE_PMU_LOG"), "ae");
    const uint64_t *words = (const uint64_t *) attr;

    fprintf(log, "pid=%d cpu=%d group=%d", pid, cpu, group);
    for (size_t i = 0; i < attr->size / sizeof(*words); i++)
        fprintf(log, " %llx", (unsigned long long) words[i]);
    fputc('\n', log);
    fclose(log);
}

/* A group's members are opened straight after its leader. */
static int is_one_too_many(int leader)
{
    static long n_members;
    const char *limit = getenv("FAKE_PMU_COUNTERS");

    n_members = leader < 0 ? 1 : n_members + 1;
    return limit && n_members > strtol(limit, NULL, 10);
}

static long open_event(const struct perf_event_attr *attr, int pid, int cpu, int leader, long flags)
{
    const char *tracepoint = getenv("FAKE_PMU_TRACEPOINT");
    struct perf_event_attr stand_in = {
        .type = tracepoint ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE,
        .size = sizeof(stand_in),
        .config = tracepoint ? strtoull(tracepoint, NULL, 0) : PERF_COUNT_SW_PAGE_FAULTS,
        .read_format = attr->read_format,
        .disabled = attr->disabled,
        .inherit = attr->inherit,
        .enable_on_exec = attr->enable_on_exec,
    };

    record(attr, pid, cpu, leader);
    if (is_one_too_many(leader)) {
        errno = EINVAL;
        return -1;
    }
    return REAL(syscall)(SYS_perf_event_open, &stand_in, pid, cpu % get_nprocs(), leader, flags);
}
