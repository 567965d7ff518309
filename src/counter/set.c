// SPDX-License-Identifier: GPL-2.0-or-later
/* Opening, closing and switching the counters. */
#include "counter/set.h"

#include <stdlib.h>

#include "base/clock.h"
#include "counter/status.h"

void counter_set_pause(struct counter_set *set, bool is_paused)
{
    set->is_paused = is_paused;
    set->n_unswitched = set->n_events;
}

bool counter_set_switch(struct counter_set *set, uint64_t deadline)
{
    while (set->n_unswitched > 0) {
        counted_event_switch(set->events[--set->n_unswitched]->leader, !set->is_paused);
        if (clock_now() >= deadline)
            break;
    }
    return set->n_unswitched == 0;
}

void counter_set_distrust(struct counter_set *set, const struct cpuset *cpus)
{
    ARRAY_FOREACH (item, set->events, set->n_events) {
        struct counted_event *event = *item;
        const struct pmu *pmu = event->plan ? event->plan->event.pmu : NULL;

        /* The kernel moves an uncore event off a CPU that we never named, and switches it on. */
        bool may_have_moved = cpus->n_ranges > 0 && pmu && pmu->reach == PMU_UNCORE;

        ARRAY_FOREACH (counter, event->counters, event->n_counters)
            if (counter->fd >= 0 && (may_have_moved || cpuset_has(cpus, counter->cpu)))
                counter->is_distrusted = true;
    }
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
        event->leader = event;
        *ARRAY_APPEND(set->events, set->n_events) = event;
        map_add(&set->events_by_name, event->name, event);
    }
    ARRAY_FOREACH (event, set->events, set->n_events) {
        (*event)->plan = map_get(&set->plan->by_name, (*event)->name);
        (*event)->is_filled = false;
    }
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

void counter_set_begin(struct counter_set *set, const struct plan *plan)
{
    set->plan = plan;
    set->phase = PHASE_CLOSING;
    set->n_done = 0;
    adopt_events(set);
    adopt_sums(set);
}

static void open_event(struct counter_set *set, const struct plan_event *planned,
                       struct diags *diags)
{
    struct counted_event *event = map_get(&set->events_by_name, planned->name);
    AUTO_FREE char *trouble = NULL;

    if (planned->leader != planned)
        return;
    counted_event_fill(event, &set->events_by_name);
    counted_event_switch(event, !set->is_paused);
    trouble = event_trouble(set->plan, event);
    if (trouble)
        diag_add(diags, DIAG_UNAVAILABLE, planned->line, "%s: %s", planned->event.spelling,
                 trouble);
}

static void bind_sums(struct counter_set *set, struct diags *diags)
{
    /* A sum that changes members must take only what the new ones gain from now on. */
    ARRAY_FOREACH (sum, set->sums, set->n_sums) {
        if ((*sum)->n_cpus > 0) {
            counter_set_want_all(set);
            counter_set_read(set);
            break;
        }
    }
    ARRAY_FOREACH (sum, set->sums, set->n_sums) {
        sum_bind(*sum, &set->events_by_name);
        if ((*sum)->reason)
            plan_report_derived((*sum)->plan, (*sum)->reason, diags);
    }
}

static void step(struct counter_set *set, struct diags *diags)
{
    if (set->phase == PHASE_CLOSING && set->n_done < set->n_events) {
        counted_event_trim(set->events[set->n_done++]);
    } else if (set->phase == PHASE_CLOSING) {
        batch_reserve(&set->batch, plan_count_counters(set->plan));
        set->phase = PHASE_OPENING;
        set->n_done = 0;
    } else if (set->n_done < set->plan->n_events) {
        open_event(set, set->plan->events[set->n_done++], diags);
    } else {
        bind_sums(set, diags);
        set->phase = PHASE_SETTLED;
    }
}

bool counter_set_advance(struct counter_set *set, uint64_t deadline, struct diags *diags)
{
    while (set->phase != PHASE_SETTLED) {
        step(set, diags);
        if (clock_now() >= deadline)
            break;
    }
    counter_set_read_meters(set);
    return set->phase == PHASE_SETTLED;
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
