// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Without BPF, a running job has a copy of its events on hardware counters of its own, and so has
 * each followed cgroup above it. If those did not fit beside the host's events, all would take
 * turns just while the job runs, and scaling by time would be biased. So only the copies that fit
 * count.
 */
#include "plan/counters.h"
#include "plan/planner.h"

#include <limits.h>

bool plan_group_is_core(const struct plan_group *group, const struct host *host)
{
    ARRAY_FOREACH (member, group->members, group->n_members)
        if (encoding_is_core(&(*member)->encoding, host))
            return true;
    return false;
}

/* How deeply followed cgroups may nest. A preset's can nest further, and then get no copy. */
static unsigned count_depths(const struct strings *globs)
{
    AUTO(map_clear) struct map depths = {0};
    unsigned count = 0;

    ARRAY_FOREACH (glob, globs->items, globs->count) {
        AUTO(strings_clear) struct strings levels = strings_split(*glob, "/");

        count += map_mark(&depths, "%zu", levels.count);
    }
    return count;
}

/* The claims borrow the groups' CPUs. */
static void add_claim(struct claims *claims, const struct plan_group *group)
{
    *ARRAY_APPEND(claims->items, claims->count) = (struct claim){group, group->cpus};
}

static void try_copy(struct plan *plan, struct claims *claims, struct plan_group *group)
{
    add_claim(claims, group);
    if (!counters_suffice(plan, claims)) {
        claims->count--;
        return;
    }
    group->n_copies++;
    plan->cgroups.has_core_copies = true;
}

void copies_plan(struct plan *plan)
{
    const struct plan_events *for_jobs = &plan->kernel_cgroup_events;
    struct claims claims = {0};

    plan->cgroups.max_nesting = count_depths(&plan->cgroups.globs);
    ARRAY_FOREACH (group, plan->events.groups, plan->events.n_groups)
        if (plan_group_is_core(*group, plan->host))
            add_claim(&claims, *group);
    ARRAY_FOREACH (group, for_jobs->groups, for_jobs->n_groups)
        if ((*group)->cpus.n_ranges == 0 || (*group)->members[0]->is_if_cheap ||
            !plan_group_is_core(*group, plan->host))
            (*group)->n_copies = UINT_MAX;

    /* Every event's first copy comes before any second one. */
    for (unsigned n_copies = 0; n_copies < plan->cgroups.max_nesting; n_copies++)
        ARRAY_FOREACH (group, for_jobs->groups, for_jobs->n_groups)
            if ((*group)->n_copies == n_copies)
                try_copy(plan, &claims, *group);
    free_pointer(&claims.items);
}
