// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/claims.h"

void engine_add_claims(const struct engine *engine, const struct plan_events *events,
                       struct claims *claims)
{
    ARRAY_FOREACH (group, events->groups, events->n_groups) {
        const struct series *leader =
            engine_find(engine, (*group)->scope, SERIES_EVENT, (*group)->members[0]->name);

        *ARRAY_APPEND(claims->items, claims->count) = (struct claim){*group, series_cpus(leader)};
    }
}
