// SPDX-License-Identifier: GPL-2.0-or-later
/* What a thread that is going to sleep waits for. */
#pragma once

#include "cache.bpf.h"

static __always_inline int is_in_vfork(const struct task_struct *task)
{
    __u64 link = address_of(task->children.prev);
    const struct task_struct *youngest =
        (const void *) (link - __builtin_preserve_field_info(task->sibling, BPF_FIELD_BYTE_OFFSET));

    return task->children.prev != &task->children && BPF_CORE_READ(youngest, vfork_done);
}

/* The lock of a real-time kernel has no count. */
static __always_inline int is_map_contended(const struct task_struct *task)
{
    return bpf_core_field_exists(task->mm->mmap_lock.count) &&
           (task->mm->mmap_lock.count.counter & RWSEM_FLAG_WAITERS);
}

/*
 * A file system that waits for its journal or its server seldom calls that iowait, but it does keep
 * signals away. That includes TASK_IDLE, which is how Lustre waits.
 */
static __always_inline int waits_for_file_system(const struct task_struct *task)
{
    return (task->__state & TASK_UNINTERRUPTIBLE) && !(task->flags & (PF_KTHREAD | PF_FROZEN)) &&
           !is_map_contended(task) && !is_in_vfork(task);
}

/* SUM_IO, SUM_MEMORY, or 0 for a sleep that is no wait. */
static __always_inline __u32 cause_of_sleep(const struct task_struct *task)
{
    if (bpf_core_field_exists(task->in_memstall) && BPF_CORE_READ_BITFIELD(task, in_memstall))
        return SUM_MEMORY;
    return BPF_CORE_READ_BITFIELD(task, in_iowait) || waits_for_file_system(task) ? SUM_IO : 0;
}
