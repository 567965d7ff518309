// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/cpuset.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

enum {
    N_MASKS = MAX_CPUS / CPU_SETSIZE
};

const struct cpuset whole_machine = {.one = {0, MAX_CPUS}, 1};

/* Swallows every range that overlaps or touches the new one. */
void cpuset_add_range(struct cpuset *set, struct cpu_range added)
{
    struct cpu_range *ranges = set->n_ranges > 1 ? set->several : NULL;
    const struct cpu_range *old = cpuset_ranges(set);
    size_t from = set->n_ranges, to, count;

    while (from > 0 && old[from - 1].last + 1 >= added.first)
        from--;
    for (to = from; to < set->n_ranges && old[to].first <= added.last + 1; to++)
        added = (struct cpu_range){MIN(old[to].first, added.first), MAX(old[to].last, added.last)};
    count = set->n_ranges + 1 - (to - from);
    if (count == 1) {
        free(ranges);
        *set = (struct cpuset){.one = added, 1};
        return;
    }
    if (to == from)
        ranges = xreallocarray(ranges, count, sizeof(added));
    if (set->n_ranges == 1)
        ranges[0] = set->one;
    memmove(&ranges[from + 1], &ranges[to], (set->n_ranges - to) * sizeof(added));
    ranges[from] = added;
    *set = (struct cpuset){.several = ranges, count};
}

void cpuset_add(struct cpuset *set, int cpu)
{
    cpuset_add_range(set, (struct cpu_range){cpu, cpu});
}

void cpuset_add_all(struct cpuset *set, const struct cpuset *more)
{
    ARRAY_FOREACH (range, cpuset_ranges(more), more->n_ranges)
        cpuset_add_range(set, *range);
}

struct cpuset cpuset_copy(const struct cpuset *set)
{
    struct cpuset copy = {0};

    cpuset_add_all(&copy, set);
    return copy;
}

void cpuset_clear(struct cpuset *set)
{
    if (set->n_ranges > 1)
        free(set->several);
    *set = (struct cpuset){0};
}

static int parse_cpu(const char *text, int *ret)
{
    uint64_t cpu;

    if (!text_made_of(text, DIGITS) || parse_u64(text, &cpu) < 0 || cpu >= INT_MAX)
        return -EINVAL;
    *ret = (int) cpu;
    return 0;
}

int cpuset_parse(const char *text, struct cpuset *ret)
{
    AUTO_FREE char *copy = xstrdup(text);
    struct cpuset set = {0};

    for (char *rest = *copy != '\0' ? copy : NULL; rest;) {
        char *last = strsep(&rest, ",");
        const char *first = strsep(&last, "-");
        struct cpu_range range;

        if (parse_cpu(first, &range.first) < 0 || parse_cpu(last ? last : first, &range.last) < 0 ||
            range.last < range.first) {
            cpuset_clear(&set);
            return -EINVAL;
        }
        cpuset_add_range(&set, range);
    }
    *ret = set;
    return 0;
}

char *cpuset_format(const struct cpuset *set)
{
    char *text = NULL;

    ARRAY_FOREACH (range, cpuset_ranges(set), set->n_ranges) {
        text_append(&text, ",", "%d", range->first);
        if (range->last > range->first)
            text_append(&text, "-", "%d", range->last);
    }
    return text ? text : xstrdup("none");
}

struct cpuset cpuset_without(const struct cpuset *set, const struct cpuset *unwanted)
{
    struct cpuset left = {0};

    ARRAY_FOREACH (range, cpuset_ranges(set), set->n_ranges) {
        int first = range->first;

        ARRAY_FOREACH (hole, cpuset_ranges(unwanted), unwanted->n_ranges) {
            if (hole->last < first || hole->first > range->last)
                continue;
            if (hole->first > first)
                cpuset_add_range(&left, (struct cpu_range){first, hole->first - 1});
            first = hole->last + 1;
        }
        if (first <= range->last)
            cpuset_add_range(&left, (struct cpu_range){first, range->last});
    }
    return left;
}

struct cpuset cpuset_common(const struct cpuset *a, const struct cpuset *b)
{
    AUTO(cpuset_clear) struct cpuset only_a = cpuset_without(a, b);

    return cpuset_without(a, &only_a);
}

int cpuset_next(const struct cpuset *set, int cpu)
{
    ARRAY_FOREACH (range, cpuset_ranges(set), set->n_ranges)
        if (cpu < range->last)
            return cpu < range->first ? range->first : cpu + 1;
    return -1;
}

int cpuset_last(const struct cpuset *set)
{
    return set->n_ranges > 0 ? cpuset_ranges(set)[set->n_ranges - 1].last : -1;
}

int cpuset_nth(const struct cpuset *set, unsigned position)
{
    size_t count = cpuset_count(set);
    int cpu = cpuset_next(set, -1);

    for (size_t steps = count > 0 ? position % count : 0; steps > 0; steps--)
        cpu = cpuset_next(set, cpu);
    return cpu;
}

bool cpuset_has(const struct cpuset *set, int cpu)
{
    return cpu >= 0 && cpuset_next(set, cpu - 1) == cpu;
}

bool cpuset_has_all(const struct cpuset *set, const struct cpuset *part)
{
    AUTO(cpuset_clear) struct cpuset common = cpuset_common(set, part);

    return cpuset_equal(&common, part);
}

bool cpuset_is_whole_machine(const struct cpuset *set)
{
    return cpuset_has(set, MAX_CPUS);
}

bool cpuset_equal(const struct cpuset *a, const struct cpuset *b)
{
    return a->n_ranges == b->n_ranges &&
           memcmp(cpuset_ranges(a), cpuset_ranges(b), a->n_ranges * sizeof(a->one)) == 0;
}

size_t cpuset_count(const struct cpuset *set)
{
    size_t count = 0;

    ARRAY_FOREACH (range, cpuset_ranges(set), set->n_ranges)
        count += (size_t) (range->last - range->first) + 1;
    return count;
}

size_t cpuset_count_common(const struct cpuset *a, const struct cpuset *b)
{
    AUTO(cpuset_clear) struct cpuset common = cpuset_common(a, b);

    return cpuset_count(&common);
}

struct cpuset affinity_of(pid_t pid)
{
    cpu_set_t mask[N_MASKS] = {0};
    struct cpuset cpus = {0};

    sched_getaffinity(pid, sizeof(mask), mask);
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof(mask), mask))
            cpuset_add(&cpus, (int) cpu);
    return cpus;
}

struct cpuset affinity_get(void)
{
    return affinity_of(0);
}

int affinity_set(const struct cpuset *cpus)
{
    cpu_set_t mask[N_MASKS] = {0};

    CPUSET_FOREACH (cpu, cpus)
        CPU_SET_S((size_t) cpu, sizeof(mask), mask);
    return sched_setaffinity(0, sizeof(mask), mask) < 0 ? -errno : 0;
}

void affinity_restore(const struct cpuset *cpus)
{
    AUTO(cpuset_clear) struct cpuset now = affinity_get();

    if (!cpuset_equal(&now, cpus))
        affinity_set(cpus);
}
