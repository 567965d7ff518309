// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The threads of jobs that are blocked on I/O or on memory. Such a wait may last for hours, so each
 * fetch charges the part that has passed, and the thread's next slice only the rest.
 */
#pragma once

#include "cache.bpf.h"

struct block {
    __u64 since; /* Whoever replaces this, atomically, charges the time up to its new value. */
    __u64 task;  /* Its address. */
    __u64 n_switches, run_delay;
    __u64 is_for_memory;
};

/* By pid. The agent sets its size. An LRU map would drop the longest waits first. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, int);
    __type(value, struct block);
} blocks SEC(".maps");

static __always_inline __u64 run_delay_of(const struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

static __always_inline __u64 switches_of(const struct task_struct *task)
{
    return task->nvcsw + task->nivcsw;
}

static __always_inline __u64 *sum_for(__u64 *sums, __u64 is_for_memory)
{
    return is_for_memory ? &sums[SUM_MEMORY] : &sums[SUM_IO];
}

static __noinline void begin_block(struct cached *cached, const struct task_struct *task,
                                   int is_for_memory, __u64 now)
{
    struct block block = {now, address_of(task), switches_of(task), run_delay_of(task),
                          (__u64) is_for_memory};

    if (bpf_map_update_elem(&blocks, &(int){task->pid}, &block, BPF_ANY) < 0)
        cached->gaps |= 1 << JOB_LOST;
}

/* The task may have been blocked before the slice that has just ended. */
static __noinline void end_block(struct cached *cached, const struct task_struct *task,
                                 __u64 slice_began_at)
{
    int pid = task->pid;
    struct block *block = bpf_map_lookup_elem(&blocks, &pid);
    __u64 since, ready_at;

    if (!block)
        return;
    since = __sync_lock_test_and_set(&block->since, ~0ULL);
    ready_at = slice_began_at - (run_delay_of(task) - block->run_delay);
    if (block->task == address_of(task) && switches_of(task) - block->n_switches <= 1 &&
        ready_at > since)
        *sum_for(cached->sums, block->is_for_memory) += ready_at - since;
    bpf_map_delete_elem(&blocks, &pid);
}

struct charge {
    const struct cgroup *cgroup;
    __u64 is_for_memory, time;
};

static long charge_level(__u32 level, const struct charge *charge)
{
    __u64 id = ancestor_id(charge->cgroup, level);
    struct cgroup_entry *entry = bpf_map_lookup_elem(&entries, &id);

    if (entry)
        add(sum_for(entry->sums, charge->is_for_memory), charge->time);
    return id == 0;
}

/* A thread that has left all jobs leaves its block behind, and its address may be another's. */
static long charge_block(void *map, const int *pid, struct block *block,
                         void *context __attribute__((unused)))
{
    __u64 since = *(volatile __u64 *) &block->since, now = bpf_ktime_get_ns();
    const struct task_struct *task = (const void *) block->task;
    __u32 state = BPF_CORE_READ(task, __state);
    const struct runner *runner = runner_on(BPF_CORE_READ(task, thread_info.cpu));
    __u64 n_later = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw) - block->n_switches;
    struct charge charge = {BPF_CORE_READ(task, cgroups, dfl_cgrp), block->is_for_memory,
                            now - since};
    int is_stale = BPF_CORE_READ(task, pid) != *pid || n_later > 1;
    int is_asleep = n_later == 0 && state != 0 && runner && runner->pid != *pid;

    if (since >= now || !(is_stale || is_asleep) ||
        __sync_val_compare_and_swap(&block->since, since, now) != since)
        return 0;
    if (is_stale)
        bpf_map_delete_elem(map, pid);
    else
        bpf_loop(MAX_LEVELS, charge_level, &charge, 0);
    return 0;
}

/* The agent runs this before it reads the waits. */
SEC("raw_tp")
int charge_blocks(void *context __attribute__((unused)))
{
    bpf_for_each_map_elem(&blocks, charge_block, NULL, 0);
    return 0;
}
