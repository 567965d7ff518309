// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/spares.h"

#include <stdlib.h>
#include <string.h>

#include "plan/place.h"

static void add_pmu(struct plan *plan, const struct pmu *pmu)
{
    AUTO_FREE bool *is_used = xcalloc(pmu->n_events, sizeof(*is_used));

    ARRAY_FOREACH (configured, plan->events, plan->n_events)
        if ((*configured)->event.listed && (*configured)->event.pmu == pmu)
            is_used[(*configured)->event.listed - pmu->events] = true;

    ARRAY_FOREACH (event, pmu->events, pmu->n_events) {
        AUTO_FREE char *spelling = xasprintf("%s.%s", pmu->name, event->name);
        AUTO_FREE char *name = name_from(spelling, plan->naming);
        AUTO_FREE char *why = NULL;
        AUTO(cpuset_clear) struct cpuset cpus = place_by_pmu(plan, pmu, event->per_package);

        if (is_used[event - pmu->events] || map_get(&plan->by_name, name) ||
            name_check(name, &why) < 0)
            continue;
        *ARRAY_APPEND(plan->spares, plan->n_spares) = (struct plan_spare){
            .name = take_pointer(&name),
            .pmu = pmu,
            .event = event,
            .on_every_cpu = cpuset_equal(&cpus, &plan->usable),
        };
    }
}

void spares_add(struct plan *plan)
{
    ARRAY_FOREACH (pmu, plan->host->pmus.items, plan->host->pmus.count)
        add_pmu(plan, pmu);
}
