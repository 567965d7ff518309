// SPDX-License-Identifier: GPL-2.0-or-later
/* A derived event, for each cgroup. */
#pragma once

#include "cgroup/cgroup.h"

struct cgroup_sum_member {
    struct cgroup_event *event;
    double scale;
};

/* Like an event, it outlives the plans that ask for it. */
struct cgroup_sum {
    char *name;
    unsigned index;                    /* Of its total in each cgroup. */
    const struct plan_derived *plan;   /* NULL unless the plan in force has it for cgroups. */
    struct cgroup_sum_member *members; /* Of the alternative in use. */
    size_t n_members;
};

/* Takes up the first alternative whose members are all counted for cgroups. */
void cgroup_sum_bind(struct cgroup_sum *sum, struct cgroup_event **events, size_t n_events);

/* A total that is new starts where its members did. An old one takes only what they gain. */
void cgroup_sum_start(const struct cgroup_sum *sum, struct cgroup *cgroup);
void cgroup_sum_add(const struct cgroup_sum *sum, struct cgroup *cgroup,
                    const struct cgroup_event *event, uint64_t growth);

/* Both are false when the value is unknown. A sum is never served in part. */
bool cgroup_value(const struct cgroup *cgroup, const struct cgroup_event *event, uint64_t *ret);
bool cgroup_sum_value(const struct cgroup *cgroup, const struct cgroup_sum *sum, double *ret);
