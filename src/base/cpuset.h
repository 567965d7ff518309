// SPDX-License-Identifier: GPL-2.0-or-later
/* A set of CPU numbers, kept as ascending ranges. All zeroes is the empty set. */
#pragma once

#include <string.h>
#include <sys/types.h>

#include "base/alloc.h"

enum {
    MAX_CPUS = 8192 /* The most that a kernel can be built for. */
};

struct cpu_range {
    int first;
    int last;
};

struct cpuset {
    union { /* Read them through cpuset_ranges(). Most sets have one, and need no memory. */
        struct cpu_range one;
        struct cpu_range *several;
    };
    size_t n_ranges;
};

#define CPUSET_OF(cpu) ((struct cpuset){.one = {cpu, cpu}, 1})

static inline const struct cpu_range *cpuset_ranges(const struct cpuset *set)
{
    return set->n_ranges > 1 ? set->several : &set->one;
}

/*
 * The whole machine: every CPU and, as the number MAX_CPUS, what belongs to no one CPU. A pause is
 * a set of CPUs, and this set is the pause that stops uncore counters too.
 */
extern const struct cpuset whole_machine;

#define CPUSET_FOREACH(cpu, set)                                                                   \
    for (int cpu = cpuset_next((set), -1); cpu >= 0; cpu = cpuset_next((set), cpu))

/* For a message: the set as cpuset_format() writes it. It lasts until the function returns. */
#define CPU_LIST(set)                                                                              \
    __extension__({                                                                                \
        AUTO_FREE char *cpu_list = cpuset_format(set);                                             \
        strdupa(cpu_list);                                                                         \
    })

/* Reads the kernel's list format, such as "0-3,8". An empty text is the empty set. */
int cpuset_parse(const char *text, struct cpuset *ret);
char *cpuset_format(const struct cpuset *set);
void cpuset_clear(struct cpuset *set);

struct cpuset cpuset_copy(const struct cpuset *set);
void cpuset_add(struct cpuset *set, int cpu);
void cpuset_add_range(struct cpuset *set, struct cpu_range added);
void cpuset_add_all(struct cpuset *set, const struct cpuset *more);
struct cpuset cpuset_without(const struct cpuset *set, const struct cpuset *unwanted);
struct cpuset cpuset_common(const struct cpuset *a, const struct cpuset *b);

bool cpuset_has(const struct cpuset *set, int cpu);
bool cpuset_has_all(const struct cpuset *set, const struct cpuset *part);
bool cpuset_is_whole_machine(const struct cpuset *set);
bool cpuset_equal(const struct cpuset *a, const struct cpuset *b);
size_t cpuset_count(const struct cpuset *set);
size_t cpuset_count_common(const struct cpuset *a, const struct cpuset *b);

/* The set's CPU at this position, starting again after the last; -1 for the empty set. */
int cpuset_nth(const struct cpuset *set, unsigned position);

/* -1 for the empty set. */
int cpuset_last(const struct cpuset *set);

/* The lowest CPU above `cpu`, or -1. */
int cpuset_next(const struct cpuset *set, int cpu);

/* The CPUs that a process may run on; none if it has gone, or the kernel will not tell. */
struct cpuset affinity_of(pid_t pid);

/* The CPUs that this process may run on. */
struct cpuset affinity_get(void);
int affinity_set(const struct cpuset *cpus);

/* Sets the affinity only if it differs, since one that has been set never grows with the cpuset. */
void affinity_restore(const struct cpuset *cpus);
