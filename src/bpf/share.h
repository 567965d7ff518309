// SPDX-License-Identifier: GPL-2.0-or-later
/* What the agent and the program that shares counters among cgroups agree on. */
#pragma once

#include <linux/bpf.h>

enum {
    SHARE_COLUMNS = 32, /* The events that can be shared at once. */
    SHARE_CGROUPS = 1 << 14,
    SHARE_COUNTS = 1 << 16, /* Cgroups times events. */
};

struct share_key {
    __u64 cgroup;
    __u64 event;
};

/*
 * The agent reads this while the program writes it. With the time spent waiting in place of the
 * time enabled, a torn read cannot make an exact count look multiplexed.
 */
struct share_count {
    __u64 value;
    __u64 running;
    __u64 waiting;
};
