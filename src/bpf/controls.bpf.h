// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads the numbers behind a cgroup's files, which are gone by the time that the agent hears of its
 * rmdir. A controller that this kernel lays out differently is left unread.
 */
#pragma once

#include "cgroup.bpf.h"

/* The controller's state for the cgroup, or NULL. */
#define STATE_OF(cgroup, controller)                                                               \
    (bpf_core_enum_value_exists(enum cgroup_subsys_id, controller)                                 \
         ? (const void *) read_word(&(cgroup)->subsys,                                             \
                                    bpf_core_enum_value(enum cgroup_subsys_id, controller))        \
         : NULL)

static __always_inline __u64 read_word(const void *array, __u64 index)
{
    __u64 word;

    bpf_probe_read_kernel(&word, sizeof(word), (const __u64 *) array + index);
    return word;
}

static __always_inline void read_mask(const void *mask, struct cgroup_mask *ret)
{
    bpf_probe_read_kernel(ret, setup.n_mask_words * sizeof(__u64), mask);
}

/* This and the next two return whether they could. */
static __always_inline int read_memory(const struct mem_cgroup *memory, struct cgroup_controls *ret)
{
    __u64 limit;

    if (!bpf_core_field_exists(memory->memory.usage.counter) ||
        !bpf_core_field_exists(memory->memory.watermark) ||
        !bpf_core_field_exists(memory->memory.max) ||
        !bpf_core_field_exists(memory->memory_events[0].counter) ||
        !bpf_core_enum_value_exists(enum memcg_memory_event, MEMCG_OOM_KILL))
        return 0;
    limit = BPF_CORE_READ(memory, memory.max) * setup.page_size;
    ret->memory_limit = limit + setup.page_size > ~0ULL >> 1 ? CGROUP_NO_VALUE : limit;
    ret->memory_current = (__u64) BPF_CORE_READ(memory, memory.usage.counter) * setup.page_size;
    ret->memory_peak = BPF_CORE_READ(memory, memory.watermark) * setup.page_size;
    ret->oom_kills = read_word(&memory->memory_events,
                               bpf_core_enum_value(enum memcg_memory_event, MEMCG_OOM_KILL));
    return 1;
}

static __always_inline int read_cpu(const struct task_group *group, struct cgroup_controls *ret)
{
    if (!bpf_core_field_exists(group->cfs_bandwidth.quota) ||
        !bpf_core_field_exists(group->cfs_bandwidth.period) ||
        !bpf_core_field_exists(group->cfs_bandwidth.throttled_time))
        return 0;
    ret->quota = BPF_CORE_READ(group, cfs_bandwidth.quota);
    ret->period = (__u64) BPF_CORE_READ(group, cfs_bandwidth.period);
    ret->throttled = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
    return 1;
}

static __always_inline int read_cpuset(const struct cpuset *cpuset, struct cgroup_controls *ret)
{
    const struct cpuset___off_stack *off_stack = (const void *) cpuset;
    const void *asked, *given;
    __u64 any = 0;

    if (bpf_core_field_exists(off_stack->cpus_allowed) &&
        bpf_core_field_exists(off_stack->effective_cpus)) {
        asked = BPF_CORE_READ(off_stack, cpus_allowed);
        given = BPF_CORE_READ(off_stack, effective_cpus);
    } else if (bpf_core_field_exists(cpuset->cpus_allowed) &&
               bpf_core_field_exists(cpuset->effective_cpus)) {
        asked = &cpuset->cpus_allowed;
        given = &cpuset->effective_cpus;
    } else {
        return 0;
    }
    read_mask(asked, &ret->cpuset);
    for (int i = 0; i < CGROUP_MASK_WORDS; i++)
        any |= ret->cpuset.words[i];
    read_mask(given, &ret->cpuset);
    ret->is_cpuset_own = any != 0;
    return 1;
}

static __noinline void read_controls(const struct cgroup *cgroup, struct cgroup_controls *ret)
{
    const void *memory = STATE_OF(cgroup, memory_cgrp_id);
    const void *cpu = STATE_OF(cgroup, cpu_cgrp_id);
    const void *cpuset = STATE_OF(cgroup, cpuset_cgrp_id);

    ret->has_memory = memory && read_memory(memory, ret);
    ret->has_cpu = cpu && read_cpu(cpu, ret);
    ret->has_cpuset = cpuset && read_cpuset(cpuset, ret);

    /* A kernel without quotas has the controller, and nothing to read. */
    ret->is_unread =
        (memory && !ret->has_memory) || (cpuset && !ret->has_cpuset) ||
        (cpu && !ret->has_cpu && bpf_core_field_exists(((struct cfs_rq *) 0)->throttle_count));
}
