// SPDX-License-Identifier: GPL-2.0-or-later
/* The instance domains, and what stands behind each instance. */
#pragma once

#include "agent/instances.h"
#include "cgroup/set.h"
#include "resctrl/resctrl.h"

/* Archives hold these, so add only at the end. */
enum indom {
    INDOM_EVERY_CPU,
    INDOM_SOME_CPUS,
    INDOM_EVENTS,
    INDOM_CGROUPS,
    INDOM_RESCTRL_PACKAGES, /* In the order of enum resctrl_resource. */
    INDOM_RESCTRL_CACHES,
    N_INDOMS,
    INDOM_NONE = N_INDOMS,
};

/* Stock's serial numbers count up from 0, one for each event. */
enum {
    FIRST_INDOM_SERIAL = 1000000
};

/* An instance of perfevent.event.*. With none set, it stands for a file that has no events. */
struct row {
    const struct counted_event *event;
    const struct sum *sum;
    const struct cgroup_event *cgroup_event;
};

struct indoms {
    pmdaIndom table[N_INDOMS]; /* libpcp_pmda knows its address. */
    struct named_items held[N_INDOMS];
    struct row *rows;
    uint64_t cgroup_changes; /* As of the last listing. */
};

void indoms_list_cpus(struct indoms *indoms, enum indom indom, const struct cpuset *cpus);
void indoms_list_events(struct indoms *indoms, const struct cgroup_set *cgroups);

/* These two change between plans, so each request that needs them asks first. */
void indoms_list_cgroups(struct indoms *indoms, struct cgroup_set *cgroups);
void indoms_list_resctrl(struct indoms *indoms, struct resctrl *resctrl);

/* INDOM_NONE if it is not ours. */
enum indom indoms_identify(const struct indoms *indoms, pmInDom number);

/* A row, a cgroup or a resctrl domain. */
void *indoms_item(const struct indoms *indoms, enum indom indom, int instance);

void indoms_clear(struct indoms *indoms);
