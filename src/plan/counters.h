// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The model of the hardware counters: which events can count at the same time, and how much of the
 * time each gets if they cannot. It asks the kernel too, if the plan has a probe.
 */
#pragma once

#include "plan/plan.h"

/* What a profiler needs to count cycles and instructions, while we hold the fixed counters. */
enum {
    COUNTERS_FOR_USERS = 2
};

/* From best to worst. */
enum multiplexing {
    MULTIPLEXED_NO,
    MULTIPLEXED_MAYBE, /* The events fit some CPUs of this kind, and not others. */
    MULTIPLEXED_YES,
};

/* A group's claim to counters on some CPUs. */
struct claim {
    const struct plan_group *group;
    struct cpuset cpus;
    double duty; /* The share of the time that the group will count, on its most crowded CPU. */
};

struct claims {
    struct claim *items;
    size_t count;
};

void claims_clear(struct claims *claims);

/*
 * The core's general counters that the claims and the watchdog leave, on the CPU with the fewest.
 * It is -errno if there is no PMU, or the kernel will not tell.
 */
int counters_count_free(const struct plan *plan, const struct claims *claims);

/* Whether all the claims to the core's counters can count at once, on every CPU. */
bool counters_suffice(const struct plan *plan, const struct claims *claims);

/* The counters that some events compete for, as they are on the most crowded CPU. */
struct pool {
    uint32_t id; /* As from encoding_pool(). */
    const char *name;
    bool has_watchdog;
    size_t n_events;
    enum multiplexing multiplexing;
    struct claim **claims; /* Only while it is being shared out. */
    size_t n_claims;
};

struct pools {
    struct pool *items;
    size_t count;
};

/*
 * Gives the pools in the order that they are first claimed, and sets each claim's duty. A duty is
 * below 1 only in a pool that is multiplexed, or may be. The caller frees `items`.
 */
struct pools counters_share_out(const struct plan *plan, struct claim *claims, size_t n_claims);

/* Events of one pool that are to count at the same time. */
struct load {
    const struct encoding **events;
    size_t count;
};

void load_add(struct load *load, const struct encoding *event);
void load_clear(struct load *load);

/* Whether two events compete for hardware counters. */
bool counters_are_shared(const struct host *host, const struct encoding *a,
                         const struct encoding *b);

/* Whether the load fits any CPU of this kind, beside the watchdog and the pinned groups. */
bool counters_fit(const struct plan *plan, const struct load *load);

/* Whether the load fits, and the kernel also accepts it as one group. */
bool counters_can_group(const struct plan *plan, const struct load *load, int cpu);

/* Whether a load of core events leaves COUNTERS_FOR_USERS, by both the model and the kernel. */
bool counters_can_spare(const struct plan *plan, const struct load *load, int cpu);
