// SPDX-License-Identifier: GPL-2.0-or-later
/* What a thread that is going to sleep waits for. */
#pragma once

#include "cache.bpf.h"

/*
 * The page that a thread last asked for from swap, by pid. The agent sets its size. The kernel
 * calls the wait for one a memory stall only if the page was in heavy use.
 */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __type(key, int);
    __type(value, __u64);
} swap_reads SEC(".maps");

/* A page starts with its flags, and stays locked until it has been read. */
static __always_inline int is_coming_from_swap(const struct page *page)
{
    __u64 flags = 1ULL << bpf_core_enum_value(enum pageflags, PG_locked) |
                  1ULL << bpf_core_enum_value(enum pageflags, PG_swapbacked) |
                  1ULL << bpf_core_enum_value(enum pageflags, PG_swapcache);

    return (read_word(page, 0) & flags) == flags;
}

struct bio_args {
    const struct bio *bio;
};

SEC("tp_btf/block_bio_queue")
int on_bio(const struct bio_args *args)
{
    const struct runner *runner = runner_on(bpf_get_smp_processor_id());
    const struct bio_vec *first = args->bio->bi_io_vec;
    const struct page *page;

    if (!runner || runner->job == 0 || args->bio->bi_vcnt == 0)
        return 0;
    page = BPF_CORE_READ(first, bv_page);
    if (is_coming_from_swap(page))
        bpf_map_update_elem(&swap_reads, &(int){(int) bpf_get_current_pid_tgid()}, &page, BPF_ANY);
    return 0;
}

/* The page outlasts one sleep if it was read ahead, and the thread waits for those before it. */
static __always_inline int waits_for_swap(int pid)
{
    const struct page **page = bpf_map_lookup_elem(&swap_reads, &pid);

    if (!page)
        return 0;
    if (is_coming_from_swap(*page))
        return 1;
    bpf_map_delete_elem(&swap_reads, &pid);
    return 0;
}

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
    if (BPF_CORE_READ_BITFIELD(task, in_iowait))
        return waits_for_swap(task->pid) ? SUM_MEMORY : SUM_IO;
    return waits_for_file_system(task) ? SUM_IO : 0;
}
