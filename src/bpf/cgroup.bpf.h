// SPDX-License-Identifier: GPL-2.0-or-later
/* What the cgroups' two BPF sources share. The linker merges what is __weak. */
#pragma once

#include "kernel.bpf.h"

enum {
    MAX_ROOT_LEVEL = 16,
    MAX_LEVELS = MAX_ROOT_LEVEL + CGROUP_BPF_DEPTH,
    N_RUNS = 64,
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, CGROUP_BPF_CGROUPS);
    __type(key, __u64);
    __type(value, struct cgroup_entry);
} entries __weak SEC(".maps");

/* The agent sets the size of a value. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, CGROUP_BPF_DETAILS);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(struct cgroup_details));
} details __weak SEC(".maps");

/* A time for which one job had a CPU or, outside all jobs, one program. All zeroes is idle. */
struct run {
    __u64 began_at;
    __u64 job;    /* The innermost. */
    __u64 who[2]; /* The outermost job, or else the program's name. */
};

/* What a CPU shows to the others. */
struct runner {
    const struct cgroup *cgroup; /* These three are of the task that its slice began with. */
    int pid, tgid;
    __u64 began_at;
    __u64 job;
    __u64 jobs_time; /* Of the slices before. */
    __u64 flushed_jobs_time;
    __u32 latest;
    struct run runs[N_RUNS];
};

/* Indexed by CPU. The agent sets its size. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct runner);
} runners __weak SEC(".maps");

__weak const volatile struct cgroup_setup setup;

/* Their sum is the number of entries. */
__weak __s64 n_added_here;
__weak __s64 n_added_by_agent;

/* The agent writes the one that is not in use, and then switches. */
__weak struct cgroup_filter filters[2];
__weak __u32 filter_in_use;

/*
 * The verifier wants to see each index's bound. `count` is a power of two, since older verifiers
 * lose their way on a comparison. The barrier keeps the compiler from dropping the mask.
 */
static __always_inline __u64 bounded(__u64 index, __u64 count)
{
    asm volatile("" : "+r"(index));
    return index & (count - 1);
}

static __always_inline const struct cgroup_filter *current_filter(void)
{
    return &filters[filter_in_use & 1];
}

/*
 * The id of the cgroup's ancestor at that level, which may be its own; or 0. Inlined in a loop, the
 * place of the field that this kernel lacks would be looked up too, and the program refused.
 */
static __noinline __u64 ancestor_id(const struct cgroup *cgroup, __u32 level)
{
    const struct cgroup___before_6_1 *old = (const void *) cgroup;
    __u64 index = bounded(level, MAX_LEVELS);

    if (index > (__u32) BPF_CORE_READ(cgroup, level))
        return 0;
    if (bpf_core_field_exists(cgroup->ancestors))
        return BPF_CORE_READ(cgroup, ancestors[index], kn, id);
    return BPF_CORE_READ(old, ancestor_ids[index]);
}

/* In a cgroup namespace the agent's root is not the kernel's. MAX_ROOT_LEVEL outside it. */
static __always_inline __u32 root_level(const struct cgroup *cgroup,
                                        const struct cgroup_filter *filter)
{
    __u32 level = 0;

    while (level < MAX_ROOT_LEVEL && ancestor_id(cgroup, level) != filter->root)
        level++;
    return level;
}

static __always_inline struct runner *runner_on(__u32 cpu)
{
    return bpf_map_lookup_elem(&runners, &cpu);
}

struct jobs_time {
    __u64 now, sum, flushed;
};

static long add_jobs_time(__u32 cpu, struct jobs_time *time)
{
    const struct runner *runner = runner_on(cpu);
    __u64 began_at;

    if (!runner)
        return 1;
    began_at = runner->began_at;
    time->flushed += runner->flushed_jobs_time;
    time->sum += runner->jobs_time;
    if (runner->job != 0 && began_at < time->now)
        time->sum += time->now - began_at;
    return 0;
}

/* The CPU time of all jobs so far, or as of each CPU's last flush. */
static __noinline __u64 all_jobs_time(int is_as_flushed)
{
    struct jobs_time time = {bpf_ktime_get_ns()};

    bpf_loop(CGROUP_BPF_CPUS, add_jobs_time, &time, 0);
    return is_as_flushed ? time.flushed : time.sum;
}
