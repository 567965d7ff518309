// SPDX-License-Identifier: GPL-2.0-or-later
/* What the cgroups' two BPF sources share. The linker merges what is __weak. */
#pragma once

#include "maps.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

enum {
    MAX_ROOT_LEVEL = 16,
    MAX_LEVELS = MAX_ROOT_LEVEL + CGROUP_BPF_DEPTH,
};

/* The kernel's structures, as far as they are used. libbpf finds each field when it loads. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
    __u64 id;
    const char *name;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup {
    int level;
    struct kernfs_node *kn;
    struct cgroup_root *root;
    struct cgroup *ancestors[];
};

/* libbpf ignores a name's part from three underscores on. */
struct cgroup___before_6_1 {
    __u64 ancestor_ids[1];
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct task_struct {
    int pid;
    int tgid;
    int prio;
    struct css_set *cgroups;
};
#pragma clang attribute pop

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, CGROUP_BPF_CGROUPS);
    __type(key, __u64);
    __type(value, struct cgroup_entry);
} entries __weak SEC(".maps");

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
