// SPDX-License-Identifier: GPL-2.0-or-later
#include "ids/vet.h"

void ids_vet(const struct ids *ids, struct plan *plan, struct diags *diags)
{
    ARRAY_FOREACH (event, plan->events, plan->n_events) {
        const struct id *id = ids_in_family(ids, FAMILY_EVENT, (*event)->name);

        if (!id || (*event)->verdict != PLAN_COUNT)
            continue;
        if (!id->on_every_cpu && plan_is_on_every_cpu(plan, *event))
            diag_add(diags, DIAG_NOTE, (*event)->line,
                     "%s keeps the instance domain that it got when it was on fewer CPUs; for PCP "
                     "to divide it by other events, give it a new name with name=",
                     (*event)->name);
        if (id->is_gauge != (*event)->event.is_gauge)
            plan_withdraw(*event,
                          id->is_gauge ? "archives know this name as a gauge, and the event is a "
                                         "counter; give it another with name="
                                       : "archives know this name as a counter, and the event is a "
                                         "gauge; give it another with name=",
                          diags);
    }
}
