// SPDX-License-Identifier: GPL-2.0-or-later
/* Adopting a plan, and pausing. */
#include "cgroup/set.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cgroup/status.h"

void cgroup_set_init(struct cgroup_set *set, struct counter_set *machine)
{
    *set = (struct cgroup_set){
        .machine = machine, .watch = WATCH_NOTHING, .next_scan = NEVER, .next_expiry = NEVER};
}

static void cgroups_clear(struct cgroups *cgroups)
{
    ARRAY_FOREACH (cgroup, cgroups->items, cgroups->count)
        cgroup_free(*cgroup);
    free(cgroups->items);
}

void cgroup_set_clear(struct cgroup_set *set)
{
    cgroups_clear(&set->followed);
    cgroups_clear(&set->ended);
    ARRAY_FOREACH (sum, set->sums, set->n_sums) {
        free((*sum)->members);
        free((*sum)->name);
        free(*sum);
    }
    ARRAY_FOREACH (event, set->events, set->n_events) {
        free((*event)->taps.items);
        free((*event)->name);
        free(*event);
    }
    free(set->sums);
    free(set->events);
    share_free(set->share);
    watch_clear(&set->watch);
}

static struct cgroup_event *event_named(struct cgroup_set *set, const char *name)
{
    struct cgroup_event *added;

    ARRAY_FOREACH (event, set->events, set->n_events)
        if (strcmp((*event)->name, name) == 0)
            return *event;
    added = xcalloc(1, sizeof(*added));
    *added = (struct cgroup_event){xstrdup(name), (unsigned) set->n_events, .column = -1};
    *ARRAY_APPEND(set->events, set->n_events) = added;
    return added;
}

static struct cgroup_sum *sum_named(struct cgroup_set *set, const char *name)
{
    struct cgroup_sum *added;

    ARRAY_FOREACH (sum, set->sums, set->n_sums)
        if (strcmp((*sum)->name, name) == 0)
            return *sum;
    added = xcalloc(1, sizeof(*added));
    *added = (struct cgroup_sum){xstrdup(name), (unsigned) set->n_sums};
    *ARRAY_APPEND(set->sums, set->n_sums) = added;
    return added;
}

static void grow_all(const struct cgroup_set *set, const struct cgroups *cgroups)
{
    ARRAY_FOREACH (cgroup, cgroups->items, cgroups->count)
        cgroup_grow(*cgroup, set->n_events, set->n_sums);
}

void cgroup_set_begin(struct cgroup_set *set)
{
    const struct plan *plan = set->machine->plan;

    ARRAY_FOREACH (event, set->events, set->n_events)
        (*event)->plan = NULL;
    ARRAY_FOREACH (sum, set->sums, set->n_sums)
        (*sum)->plan = NULL;
    ARRAY_FOREACH (planned, plan->cgroups.events, plan->cgroups.n_events)
        event_named(set, planned->name)->plan = planned;
    ARRAY_FOREACH (planned, plan->derived, plan->n_derived)
        if (planned->is_per_cgroup)
            sum_named(set, planned->name)->plan = planned;
    grow_all(set, &set->followed);
    grow_all(set, &set->ended);
}

bool cgroup_set_is_used(const struct cgroup_set *set)
{
    ARRAY_FOREACH (event, set->events, set->n_events)
        if ((*event)->source)
            return true;
    return false;
}

static void find_sources(struct cgroup_set *set)
{
    ARRAY_FOREACH (item, set->events, set->n_events) {
        const struct plan_event *source = (*item)->plan ? (*item)->plan->source : NULL;

        (*item)->source = source ? map_get(&set->machine->events_by_name, source->name) : NULL;
    }
    ARRAY_FOREACH (item, set->events, set->n_events) {
        const struct counted_event *source = (*item)->source;

        (*item)->leader = NULL;
        if (source && source->leader != source)
            ARRAY_FOREACH (other, set->events, set->n_events)
                if ((*other)->source == source->leader)
                    (*item)->leader = *other;
    }
}

/*
 * The way of counting is chosen while no cgroup is followed. A kernel that refuses the program for
 * reading is not asked: an old one would log a warning about this one's maps.
 */
static void choose_method(struct cgroup_set *set)
{
    if (set->share || set->followed.count > 0 || !cgroup_set_is_used(set) ||
        set->machine->batch.reader.n_jobs == 0 || set->refusal < 0)
        return;
    set->refusal = share_load(&set->share);

    /* These were not tapped for the share. */
    ARRAY_FOREACH (event, set->events, set->n_events)
        (*event)->taps.count = 0;
}

void cgroup_set_bind(struct cgroup_set *set, struct diags *diags)
{
    /* What was gained so far belongs to the old counters, and to the sums' old members. */
    cgroup_set_want_all(set);
    cgroup_set_read(set);

    find_sources(set);
    choose_method(set);
    cgroup_events_tap(set->events, set->n_events, set->share, &set->machine->plan->usable);
    ARRAY_FOREACH (sum, set->sums, set->n_sums) {
        cgroup_sum_bind(*sum, set->events, set->n_events);
        ARRAY_FOREACH (cgroup, set->followed.items, set->followed.count)
            cgroup_sum_start(*sum, *cgroup);
        ARRAY_FOREACH (cgroup, set->ended.items, set->ended.count)
            cgroup_sum_start(*sum, *cgroup);
    }

    ARRAY_FOREACH (event, set->events, set->n_events) {
        AUTO_FREE char *trouble = (*event)->error < 0 ? cgroup_event_reason(set, *event) : NULL;

        if (trouble)
            diag_add(diags, DIAG_UNAVAILABLE, (*event)->plan->line, "%s: %s", (*event)->name,
                     trouble);
    }
    ARRAY_FOREACH (cgroup, set->followed.items, set->followed.count)
        (*cgroup)->is_stale = true;
    set->has_stale = set->followed.count > 0;
    set->shortage = 0;
    set->next_scan = 0;
}

/* BPF cannot read a pinned counter that is off, so it must have the last word before and after. */
void cgroup_set_pause(struct cgroup_set *set)
{
    cgroup_set_flush(set);
    set->is_switching = true;
}

bool cgroup_set_switch(struct cgroup_set *set, uint64_t deadline)
{
    if (!set->is_switching)
        return true;
    ARRAY_FOREACH (cgroup, set->followed.items, set->followed.count) {
        if ((*cgroup)->is_on != set->machine->is_paused)
            continue;
        cgroup_switch(*cgroup, !set->machine->is_paused);
        if (clock_now() >= deadline)
            return false;
    }
    if (!set->machine->is_paused)
        cgroup_set_flush(set);
    set->is_switching = false;
    return true;
}
