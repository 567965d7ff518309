// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading the counters. */
#include "counter/set.h"

#include <sys/param.h>

#include "base/clock.h"

void counter_set_want_event(struct counter_set *set, struct counted_event *event)
{
    if (!event->leader->is_wanted)
        set->wanted_events[set->n_wanted_events++] = event->leader;
    event->leader->is_wanted = true;
}

void counter_set_want_sum(struct counter_set *set, struct sum *sum)
{
    if (!sum->is_wanted)
        set->wanted_sums[set->n_wanted_sums++] = sum;
    sum->is_wanted = true;
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        counter_set_want_event(set, member->event);
}

void counter_set_want_all(struct counter_set *set)
{
    ARRAY_FOREACH (event, set->events, set->n_events)
        counter_set_want_event(set, *event);
    ARRAY_FOREACH (sum, set->sums, set->n_sums)
        counter_set_want_sum(set, *sum);
}

void counter_set_read(struct counter_set *set)
{
    ARRAY_FOREACH (event, set->wanted_events, set->n_wanted_events)
        counted_event_queue(*event);
    batch_run(&set->batch);
    ARRAY_FOREACH (event, set->wanted_events, set->n_wanted_events) {
        set->has_stopped |= !counted_event_read(*event);
        (*event)->is_wanted = false;
    }
    ARRAY_FOREACH (sum, set->wanted_sums, set->n_wanted_sums) {
        sum_update(*sum);
        (*sum)->is_wanted = false;
    }
    set->n_wanted_events = 0;
    set->n_wanted_sums = 0;
}

void counter_set_read_meters(struct counter_set *set)
{
    uint64_t period = NEVER;

    ARRAY_FOREACH (event, set->events, set->n_events) {
        ARRAY_FOREACH (counter, (*event)->counters, (*event)->n_counters) {
            if (!counter->metering || (*event)->is_gauge)
                continue;
            period = MIN(period, metering_period(counter->metering));
            counter_set_want_event(set, *event);
        }
    }
    counter_set_read(set);
    set->next_metering = period == NEVER ? NEVER : clock_now() + period;
}

unsigned counter_set_live_counters(const struct counter_set *set)
{
    unsigned count = 0;

    ARRAY_FOREACH (event, set->events, set->n_events)
        ARRAY_FOREACH (counter, (*event)->counters, (*event)->n_counters)
            count += counter_is_live(counter) && counter->is_on && !counter->metering;
    return count;
}

unsigned counter_set_live_sums(const struct counter_set *set)
{
    unsigned count = 0;

    ARRAY_FOREACH (sum, set->sums, set->n_sums)
        count += (*sum)->plan && !derived_is_built_in((*sum)->plan) && (*sum)->n_members > 0;
    return count;
}

uint64_t counter_set_pools(const struct counter_set *set)
{
    uint64_t pools = 0;

    ARRAY_FOREACH (event, set->events, set->n_events) {
        AUTO(cpuset_clear) struct cpuset open = counted_event_open_cpus(*event);

        if (open.n_ranges > 0)
            pools |= pool_bit(host_pool_of(set->plan->host, (*event)->attr.fields.type));
    }
    return pools;
}
