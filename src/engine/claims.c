// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/claims.h"

static void add_claim(const struct engine *engine, const struct plan_group *group,
                      struct claims *claims)
{
    const struct series *leader =
        engine_find(engine, group->scope, SERIES_EVENT, group->members[0]->name);

    *ARRAY_APPEND(claims->items, claims->count) = (struct claim){group, series_cpus(leader)};
}

void engine_add_claims(const struct engine *engine, const struct plan_events *events,
                       struct claims *claims)
{
    ARRAY_FOREACH (group, events->groups, events->n_groups)
        add_claim(engine, *group, claims);
}

void engine_add_job_claims(const struct engine *engine, const struct plan *plan, unsigned n_nested,
                           struct claims *claims)
{
    ARRAY_FOREACH (group, plan->kernel_cgroup_events.groups, plan->kernel_cgroup_events.n_groups)
        for (unsigned i = 0; i < n_nested && i < (*group)->n_copies; i++)
            add_claim(engine, *group, claims);
}
