// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroup/sum.h"

#include <math.h>

static struct cgroup_event *find_counted(const struct plan_event *source,
                                         struct cgroup_event **events, size_t n_events)
{
    ARRAY_FOREACH (event, events, n_events)
        if ((*event)->taps.count > 0 && (*event)->plan->source == source)
            return *event;
    return NULL;
}

static void unbind(struct cgroup_sum *sum)
{
    free_pointer(&sum->members);
    sum->n_members = 0;
}

void cgroup_sum_bind(struct cgroup_sum *sum, struct cgroup_event **events, size_t n_events)
{
    unbind(sum);
    if (!sum->plan)
        return;
    ARRAY_FOREACH (alternative, sum->plan->alternatives, sum->plan->n_alternatives) {
        ARRAY_FOREACH (member, alternative->members, alternative->n_members) {
            struct cgroup_event *event = find_counted(member->event, events, n_events);

            if (event)
                *ARRAY_APPEND(sum->members, sum->n_members) =
                    (struct cgroup_sum_member){event, member->scale};
        }
        if (!alternative->flaw && sum->n_members == alternative->n_members)
            return;
        unbind(sum);
    }
}

void cgroup_sum_start(const struct cgroup_sum *sum, struct cgroup *cgroup)
{
    if (cgroup->totals[sum->index] > 0)
        return;
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        cgroup->totals[sum->index] +=
            (double) tally_count(&cgroup->counters[member->event->index].tally) * member->scale;
}

void cgroup_sum_add(const struct cgroup_sum *sum, struct cgroup *cgroup,
                    const struct cgroup_event *event, uint64_t growth)
{
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        if (member->event == event)
            cgroup->totals[sum->index] += (double) growth * member->scale;
}

bool cgroup_value(const struct cgroup *cgroup, const struct cgroup_event *event, uint64_t *ret)
{
    const struct cgroup_counter *counter = &cgroup->counters[event->index];

    *ret = tally_count(&counter->tally);
    return counter->has_value && tally_is_known(&counter->tally);
}

bool cgroup_sum_value(const struct cgroup *cgroup, const struct cgroup_sum *sum, double *ret)
{
    uint64_t count;

    ARRAY_FOREACH (member, sum->members, sum->n_members)
        if (!cgroup_value(cgroup, member->event, &count))
            return false;
    *ret = cgroup->totals[sum->index];
    return sum->n_members > 0 && isfinite(*ret);
}
