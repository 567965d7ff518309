// SPDX-License-Identifier: GPL-2.0-or-later
/* The contents of the maps that the agent shares with its BPF programs. */
#pragma once

#include <linux/bpf.h>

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

/* One cgroup with its descendants, by the cgroup's id. Times are CLOCK_MONOTONIC's, or 0. */
struct cgroup_entry {
    __u64 made_at;
    __u64 removed_at;
    __u64 first_ran_at;
    __u64 cputime;
    __u64 missed;
    __u8 has_gap[N_AGENT_GAPS]; /* Bytes, since several CPUs may set them at once. */
    __u8 is_users;
    __u8 has_child; /* It is set once the name has been written. */
    char first_child[CGROUP_CHILD_BYTES];
    struct cgroup_count counts[CGROUP_BPF_SLOTS];
};

/* Up to the end of that many slots. */
static inline __u64 cgroup_entry_size(__u64 n_slots)
{
    return __builtin_offsetof(struct cgroup_entry, counts) + n_slots * sizeof(struct cgroup_count);
}

/* What the agent expects of one CPU. */
struct cgroup_cpu {
    __u32 slots; /* A bit for each that should be counting there. */
    __u32 gaps;  /* Why some are not. */
};

/* Which new cgroups get an entry. */
struct cgroup_filter {
    __u64 root;   /* The id of the cgroup that the agent sees as the root. */
    __u32 depths; /* A bit for each depth below the root that a glob has. */
    __u32 length; /* Of `globs`. If they do not fit it is 0, and any path of those depths passes. */
    char globs[CGROUP_BPF_GLOB_BYTES]; /* Each ends with a NUL. Only * and ? are special. */
};

/*
 * A record of the ring. With a path, the cgroup has been made; with none, it has been removed. An
 * id of 0 says that some cgroup got no entry, or no record.
 */
struct cgroup_notice {
    __u64 id;
    char path[CGROUP_BPF_PATH_BYTES];
};
