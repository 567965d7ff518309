// SPDX-License-Identifier: GPL-2.0-or-later
#include "counter/set.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "counter/status.h"

void counter_set_want_event(struct counter_set *set, struct counted_event *event)
{
    if (!event->is_wanted)
        set->wanted_events[set->n_wanted_events++] = event;
    event->is_wanted = true;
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
        counted_event_read(*event);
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

void counter_set_pause(struct counter_set *set, bool is_paused)
{
    set->is_paused = is_paused;
    ARRAY_FOREACH (event, set->events, set->n_events)
        counted_event_switch(*event, !is_paused);
}

static void adopt_events(struct counter_set *set)
{
    ARRAY_FOREACH (planned, set->plan->events, set->plan->n_events) {
        struct counted_event *event;

        if (map_get(&set->events_by_name, (*planned)->name))
            continue;
        event = xcalloc(1, sizeof(*event));
        event->name = xstrdup((*planned)->name);
        event->batch = &set->batch;
        *ARRAY_APPEND(set->events, set->n_events) = event;
        map_add(&set->events_by_name, event->name, event);
    }
    ARRAY_FOREACH (event, set->events, set->n_events)
        (*event)->plan = map_get(&set->plan->by_name, (*event)->name);
    set->wanted_events = xreallocarray(set->wanted_events, set->n_events, sizeof(void *));
}

static void adopt_sums(struct counter_set *set)
{
    ARRAY_FOREACH (sum, set->sums, set->n_sums)
        (*sum)->plan = NULL;
    ARRAY_FOREACH (planned, set->plan->derived, set->plan->n_derived) {
        struct sum *sum = map_get(&set->sums_by_name, planned->name);

        if (!sum) {
            sum = xcalloc(1, sizeof(*sum));
            sum->name = xstrdup(planned->name);
            *ARRAY_APPEND(set->sums, set->n_sums) = sum;
            map_add(&set->sums_by_name, sum->name, sum);
        }
        sum->plan = planned;
    }
    set->wanted_sums = xreallocarray(set->wanted_sums, set->n_sums, sizeof(void *));
}

void counter_set_apply(struct counter_set *set, const struct plan *plan, struct diags *diags)
{
    /* A sum that changes members must take only what the new ones gain from now on. */
    if (set->n_sums > 0) {
        counter_set_want_all(set);
        counter_set_read(set);
    }
    set->plan = plan;
    adopt_events(set);
    adopt_sums(set);

    ARRAY_FOREACH (event, set->events, set->n_events)
        counted_event_trim(*event);
    batch_reserve(&set->batch, plan_count_counters(plan));
    ARRAY_FOREACH (planned, plan->events, plan->n_events) {
        struct counted_event *event = map_get(&set->events_by_name, (*planned)->name);
        AUTO_FREE char *trouble = NULL;

        counted_event_fill(event);
        counted_event_switch(event, !set->is_paused);
        trouble = event_trouble(plan, event);
        if (trouble)
            diag_add(diags, DIAG_UNAVAILABLE, event->plan->line, "%s: %s",
                     event->plan->event.spelling, trouble);
    }
    ARRAY_FOREACH (sum, set->sums, set->n_sums) {
        sum_bind(*sum, &set->events_by_name);
        if ((*sum)->reason)
            diag_add(diags, DIAG_UNAVAILABLE, (*sum)->plan->line, "derived.%s: %s", (*sum)->name,
                     (*sum)->reason);
    }
    counter_set_read_meters(set);
}

void counter_set_clear(struct counter_set *set)
{
    map_clear(&set->sums_by_name);
    map_clear(&set->events_by_name);
    ARRAY_FOREACH (sum, set->sums, set->n_sums)
        sum_free(*sum);
    ARRAY_FOREACH (event, set->events, set->n_events)
        counted_event_free(*event);
    batch_clear(&set->batch);
    free(set->wanted_sums);
    free(set->wanted_events);
    free(set->sums);
    free(set->events);
    *set = (struct counter_set){0};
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
        count += (*sum)->n_members > 0;
    return count;
}
