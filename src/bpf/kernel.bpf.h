// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel's structures, as far as they are used. libbpf finds each field when it loads, and
 * ignores a name's part from three underscores on.
 */
#pragma once

#include "maps.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

enum {
    PF_FROZEN = 0x10000, /* Before Linux 6.1. */
    PF_KTHREAD = 0x200000,
    TASK_UNINTERRUPTIBLE = 2,
    RWSEM_FLAG_WAITERS = 2,
};

enum cgroup_subsys_id {
    cpuset_cgrp_id,
    cpu_cgrp_id,
    memory_cgrp_id,
};

enum memcg_memory_event {
    MEMCG_OOM_KILL
};

enum pageflags {
    PG_locked,
    PG_swapbacked,
    PG_swapcache,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
    __u64 id;
    const char *name;
};

struct cgroup_root {
    int hierarchy_id;
};

/* A cgroup starts with one of these, and so does each controller's state for it. */
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    int level;
    struct kernfs_node *kn;
    struct cgroup_root *root;
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *ancestors[];
};

struct cgroup___before_6_1 {
    __u64 ancestor_ids[1];
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

typedef struct {
    __s64 counter;
} atomic64_t;

struct page_counter {
    atomic64_t usage;
    unsigned long watermark;
    unsigned long max;
};

struct mem_cgroup {
    struct page_counter memory;
    atomic64_t memory_events[1];
};

struct cpumask {
    unsigned long bits[1];
};

struct cpuset {
    struct cpumask cpus_allowed[1], effective_cpus[1];
};

struct cpuset___off_stack {
    struct cpumask *cpus_allowed, *effective_cpus;
};

struct cfs_bandwidth {
    __s64 period;
    __u64 quota;
    __u64 throttled_time;
};

struct task_group {
    struct cgroup_subsys_state css;
    struct task_group *parent;
    struct cfs_bandwidth cfs_bandwidth;
};

struct cfs_rq {
    struct task_group *tg;
    int throttled;
    int throttle_count;
};

struct sched_entity {
    struct sched_entity *parent;
    struct cfs_rq *cfs_rq;
};

struct sched_info {
    unsigned long long run_delay;
};

struct task_io_accounting {
    __u64 read_bytes, write_bytes;
};

struct thread_info {
    __u32 cpu;
};

typedef struct {
    __u32 val;
} kuid_t;

struct cred {
    kuid_t uid;
};

struct bio_vec {
    struct page *bv_page;
};

struct bio {
    unsigned short bi_vcnt;
    struct bio_vec *bi_io_vec;
};

struct list_head {
    struct list_head *next, *prev;
};

struct rw_semaphore {
    atomic64_t count;
};

struct mm_struct {
    struct rw_semaphore mmap_lock;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned __state;
    unsigned flags;
    int pid, tgid;
    int prio;
    int exit_state;
    int nr_cpus_allowed;
    unsigned in_iowait : 1, in_memstall : 1;
    unsigned long nvcsw, nivcsw;
    char comm[16];
    struct cpumask cpus_mask;
    struct sched_entity se;
    struct sched_info sched_info;
    struct task_io_accounting ioac;
    struct task_struct *group_leader;
    const struct cred *real_cred;
    struct css_set *cgroups;
    struct mm_struct *mm;
    struct list_head children, sibling;
    struct completion *vfork_done;
};
#pragma clang attribute pop
