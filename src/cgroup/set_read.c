// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading the cgroups' counts. */
#include "cgroup/set.h"

void cgroup_set_want_all(struct cgroup_set *set)
{
    ARRAY_FOREACH (event, set->events, set->n_events)
        (*event)->is_wanted = true;
}

/* Only a source's own read tells why it has stopped, and has it opened again. */
static void flush_share(struct cgroup_set *set)
{
    CPUSET_FOREACH (cpu, &set->machine->plan->usable) {
        uint32_t alive = share_flush(set->share, cpu);

        ARRAY_FOREACH (item, set->events, set->n_events) {
            const struct cgroup_event *event = *item;

            if (event->column >= 0 && !(alive & 1U << event->column) && taps_on(&event->taps, cpu))
                counter_set_want_event(set->machine, event->source);
        }
    }
}

void cgroup_set_flush(struct cgroup_set *set)
{
    if (set->share)
        flush_share(set);

    /* A cgroup's own events stand still while it sleeps, so they cannot show a CPU's loss. */
    ARRAY_FOREACH (event, set->events, set->n_events)
        if ((*event)->source && (*event)->is_wanted && !set->share)
            counter_set_want_event(set->machine, (*event)->source);
    counter_set_read(set->machine);
    ARRAY_FOREACH (event, set->events, set->n_events)
        (*event)->is_whole = cgroup_event_is_whole(*event);
}

void cgroup_set_collect(const struct cgroup_set *set, struct cgroup *cgroup,
                        const struct cgroup_event *event, bool is_last)
{
    struct tally *tally = &cgroup->counters[event->index].tally;
    uint64_t before = tally_count(tally);

    cgroup_read(cgroup, event, set->share);
    if (is_last)
        tally_finish(tally);
    ARRAY_FOREACH (sum, set->sums, set->n_sums)
        cgroup_sum_add(*sum, cgroup, event, tally_count(tally) - before);
}

void cgroup_set_read(struct cgroup_set *set)
{
    bool is_any_wanted = false;

    ARRAY_FOREACH (event, set->events, set->n_events)
        is_any_wanted |= (*event)->is_wanted;
    if (is_any_wanted && set->followed.count > 0)
        cgroup_set_flush(set);
    ARRAY_FOREACH (event, set->events, set->n_events) {
        if ((*event)->is_wanted)
            ARRAY_FOREACH (cgroup, set->followed.items, set->followed.count)
                cgroup_set_collect(set, *cgroup, *event, false);
        (*event)->is_wanted = false;
    }
}
