// SPDX-License-Identifier: GPL-2.0-or-later
/* The contents of the maps that the agent shares with its BPF programs. */
#pragma once

#include <linux/bpf.h>
#include <stdint.h>

#include "../base/gap.h"

#define READ_SLOT_NONE 0xffffffffU

/* One counter for read.bpf.c to read, in a memory-mapped array that is indexed by descriptor. */
struct read_slot {
    __u32 next;  /* The next descriptor to read on the same CPU, or READ_SLOT_NONE. */
    __s32 error; /* 0 once `value` has been filled in. */
    struct bpf_perf_event_value value;
};

enum {
    CGROUP_BPF_SLOTS = 32, /* Each event that is counted for cgroups has a slot. */
    CGROUP_BPF_CGROUPS = 1 << 15,
    CGROUP_BPF_CPUS = 8192,
    CGROUP_BPF_DEPTH = 16,        /* Of the deepest path that can be followed. */
    CGROUP_BPF_GLOB_BYTES = 8192, /* A power of two, as is the next. */
    CGROUP_BPF_PATH_BYTES = 1024, /* The kernel's tracepoints cut a path at this length. */
    CGROUP_BPF_RING_BYTES = 2 << 20,
    CGROUP_CHILD_BYTES = 64, /* The name of a first child is cut to fit, with its NUL. */
    CGROUP_BPF_BATCH = 32,   /* The entries that one system call reads. */
    CGROUP_MASK_WORDS = 16,  /* On a machine with more CPUs, a job's allocation is unknown. */
    CGROUP_BPF_DETAILS = 8192,
    CGROUP_SHARES = 16,
    CGROUP_NAME_WORDS = 4,
    CGROUP_MIN_ROWS = 64,
    CGROUP_MAX_ROWS = CGROUP_MASK_WORDS * 64,
};

/*
 * The agent reads this while the program writes it. It holds the time spent waiting in place of
 * the time enabled, so that a torn read cannot make an exact count look multiplexed.
 */
struct cgroup_count {
    __u64 value;
    __u64 running;
    __u64 waiting;
};

/* What is added up for each cgroup, in nanoseconds or bytes. */
enum cgroup_sum {
    /* Its threads were ready to run, and the CPU was with: */
    SUM_OWN,    /* the cgroup itself, */
    SUM_OTHERS, /* some other task, */
    SUM_IDLE,   /* or nobody. */
    SUM_HELD,   /* Or they were held back by the quota of a cgroup above or below this one. */
    SUM_IO,
    SUM_MEMORY,
    SUM_READ,
    SUM_WRITTEN,
    SUM_CPUTIME,
    SUM_MISSED,
    N_CGROUP_SUMS,
};

/* A bit for each CPU. */
struct cgroup_mask {
    __u64 words[CGROUP_MASK_WORDS];
};

/* Where some tasks were allowed to run. */
struct cgroup_affinity {
    __u64 time[2];           /* Of those that could run anywhere, and of the confined ones. */
    struct cgroup_mask cpus; /* Of the confined ones. */
};

#define CGROUP_NO_VALUE (~0ULL) /* As for no limit. */

/* What the cgroup's controllers say. Each part is valid if its flag is set. */
struct cgroup_controls {
    __u8 is_unread; /* Some controller may be on, and yet be unset here. */
    __u8 has_memory, has_cpu, has_cpuset;
    __u8 is_cpuset_own; /* It has not merely been inherited. */
    uint64_t memory_current, memory_peak, memory_limit, oom_kills;
    uint64_t quota, period, throttled;
    struct cgroup_mask cpuset;
};

/* crun sets a container's limits on a child of its scope, which has this name. */
#define CGROUP_CRUN_CHILD "container"

struct cgroup_limits {
    uint64_t memory, quota, period;
};

static inline struct cgroup_limits cgroup_limits_of(const struct cgroup_controls *controls)
{
    return (struct cgroup_limits){controls->has_memory ? controls->memory_limit : CGROUP_NO_VALUE,
                                  controls->has_cpu ? controls->quota : CGROUP_NO_VALUE,
                                  controls->period};
}

/* Takes each limit that is the tighter one. No quota that the kernel accepts overflows here. */
static inline void cgroup_tighten(struct cgroup_controls *controls, struct cgroup_limits limits)
{
    if (limits.memory < controls->memory_limit)
        controls->memory_limit = limits.memory;
    if (controls->has_cpu && limits.quota != CGROUP_NO_VALUE &&
        (controls->quota == CGROUP_NO_VALUE ||
         limits.quota * 1000 / limits.period < controls->quota * 1000 / controls->period)) {
        controls->quota = limits.quota;
        controls->period = limits.period;
    }
}

/* One cgroup with its descendants, by the cgroup's id. Times are CLOCK_MONOTONIC's, or 0. */
struct cgroup_entry {
    __u64 made_at;
    __u64 removed_at;
    __u64 first_ran_at;
    __u64 address; /* Of the kernel's struct cgroup, or 0. */
    __u64 sums[N_CGROUP_SUMS];
    __u64 all_jobs_time[2]; /* The CPU time of all jobs: when this one first ran, and at last. */
    __u32 uid;              /* The first other than root's that has run. */
    __u8 has_gap[N_AGENT_GAPS]; /* Bytes, since several CPUs may set them at once. */
    __u8 has_waits, has_io; /* Whether the kernel keeps what those need. Only a copy has these. */
    __u8 is_users;
    __u8 has_other_users; /* Than root and `uid`. */
    __u8 is_between; /* It is inside a job and around one, so its own time is not told apart. */
    __u8 has_child;  /* It is set once the name has been written. */
    char first_child[CGROUP_CHILD_BYTES];
    struct cgroup_affinity affinity[2]; /* Of root's tasks, and of the others. */
    struct cgroup_controls controls;
    struct cgroup_count counts[CGROUP_BPF_SLOTS];
};

/* Text that is padded with NULs. A neighbour that is a job has only its id, in the second word. */
struct cgroup_name {
    __u64 words[CGROUP_NAME_WORDS];
};

/* One of the largest users of a job's time. A newcomer takes the place of the lightest. */
struct cgroup_share {
    __u64 key; /* The name's hash, or 0. */
    __u64 time;
    __u64 weight; /* Its time, and that of all which had this place before it. */
    struct cgroup_name name;
};

static inline __u64 cgroup_name_hash(const struct cgroup_name *name)
{
    __u64 hash = 0;

    for (int i = 0; i < CGROUP_NAME_WORDS; i++)
        hash = (hash ^ hash >> 29 ^ name->words[i]) * 0x9e3779b97f4a7c15ULL;
    return hash | 1;
}

enum cgroup_list {
    LIST_PROGRAMS,
    LIST_STEPS,
    LIST_NEIGHBOURS,
    N_CGROUP_LISTS,
};

/* The parts of a cgroup's time. They are seldom read, so they are apart from its entry. */
struct cgroup_details {
    struct cgroup_share shares[N_CGROUP_LISTS][CGROUP_SHARES];
    __u64 lacks_ranks; /* It has had more than there are rows. */

    /* One for each CPU, but at least CGROUP_MIN_ROWS. The ranks are a hash table of their own. */
    struct cgroup_row {
        __u64 cpu_time;
        __u64 rank_plus_1;
        __u64 rank_time;
    } rows[];
};

/* Ordinary users' cgroups must leave room for the details of root's. */
static inline int cgroup_gets_details(int is_users, __s64 n_entries)
{
    return !is_users || n_entries < CGROUP_BPF_DETAILS / 8;
}

/* What the agent tells the programs before they are loaded. */
struct cgroup_setup {
    __u32 reads_counters;
    __u32 n_rows;
    __u32 n_mask_words;
    __u32 page_size;
};

/* Up to the end of that many slots. */
static inline __u64 cgroup_entry_size(__u64 n_slots)
{
    return __builtin_offsetof(struct cgroup_entry, counts) + n_slots * sizeof(struct cgroup_count);
}

/* What the agent expects of one CPU. */
struct cgroup_cpu {
    __u32 slots;   /* A bit for each that should be counting there. */
    __u32 gaps;    /* Why some are not. */
    __u32 n_usual; /* A task here that may use just so many CPUs has only been kept off isolated
                      ones. */
};

/* At the start of a glob, for any number of levels. Such a glob is only for what root makes. */
#define CGROUP_BPF_ANY_ROOT '['

/* Which new cgroups get an entry. */
struct cgroup_filter {
    __u64 root;         /* The id of the cgroup that the agent sees as the root. */
    __u32 depths;       /* A bit for each depth below the root at which a glob can match. */
    __u32 users_depths; /* Those at which one can match what an ordinary user makes. */
    __u32 length; /* Of `globs`. If they do not fit it is 0, and any path of those depths passes. */
    char globs[CGROUP_BPF_GLOB_BYTES]; /* Each ends with a NUL. Within one, * and ? are special. */
};

/*
 * A record of the ring. With a path, the cgroup has been made; with none, it has been removed. An
 * id of 0 says that some cgroup got no entry, or no record.
 */
struct cgroup_notice {
    __u64 id;
    char path[CGROUP_BPF_PATH_BYTES];
};
