// SPDX-License-Identifier: GPL-2.0-or-later
/* Which events are counted for cgroups, and since when. A job that ran before then lacks a part. */
#include "follow/internal.h"

#include <string.h>

_Static_assert((int) CONFIG_MAX_CGROUP_EVENTS <= (int) CGROUP_BPF_SLOTS, "each needs a slot");

static union perf_attr counted_by(const struct series *series)
{
    union perf_attr attr = series->event->encoding.attr;

    attr.fields.pinned = 0;
    return attr;
}

static bool is_counted_in(const struct series *series, const struct slot *slot)
{
    union perf_attr attr = counted_by(series);

    return memcmp(attr.words, slot->attr.words, sizeof(attr.words)) == 0;
}

static bool lacks_slot(const struct series *series)
{
    return series->group && series->slot < 0;
}

bool slot_is_planned(const struct follower *follower, const struct slot *slot)
{
    ARRAY_FOREACH (series, follower->events->series, follower->events->n_series)
        if ((*series)->group && is_counted_in(*series, slot))
            return true;
    return false;
}

/* An event that has only been renamed keeps its slot and each job's total. */
static struct series *find_heir(const struct follower *follower, const struct slot *slot)
{
    const struct series *old = slot->series;

    ARRAY_FOREACH (item, follower->events->series, follower->events->n_series) {
        struct series *heir = *item;

        if (!lacks_slot(heir) || !is_counted_in(heir, slot))
            continue;
        ARRAY_FOREACH (total, heir->totals, heir->n_totals)
            series_forget(heir, total->instance);
        ARRAY_FOREACH (total, old->totals, old->n_totals)
            *series_add_total(heir, total->instance) = *total;
        heir->slot = old->slot;
        return heir;
    }
    return NULL;
}

static void fill(struct follower *follower, int index, struct series *series)
{
    struct slot *slot = &follower->slots[index];

    slot->series = series;
    slot->attr = counted_by(series);
    slot->since = NEVER;
    slot->cost = 0;
    slot->is_too_costly = false;
    series->slot = index;
}

uint32_t slots_assign(struct follower *follower)
{
    uint32_t freed = 0;
    int next_free = 0;

    for (int index = 0; index < CGROUP_BPF_SLOTS; index++) {
        struct slot *slot = &follower->slots[index];
        struct series *old = slot->series;

        if (slot->was_stopped)
            slot->since = NEVER;
        slot->was_stopped = false;
        if (old && old->group && !is_counted_in(old, slot))
            fill(follower, index, old);
        if (!old || old->group)
            continue;
        slot->series = find_heir(follower, slot);
        if (!slot->series)
            freed |= 1U << index;
        old->slot = -1;
    }
    ARRAY_FOREACH (series, follower->events->series, follower->events->n_series) {
        if (!lacks_slot(*series))
            continue;
        while (follower->slots[next_free].series)
            next_free++;
        fill(follower, next_free, *series);
    }
    return freed;
}

void slots_start(struct follower *follower)
{
    ARRAY_FOREACH (slot, follower->slots + 0, CGROUP_BPF_SLOTS) {
        AUTO(cpuset_clear) struct cpuset cpus = {0};

        if (slot->series && !slot->is_too_costly)
            cpus = series_cpus(slot->series);
        if (cpus.n_ranges == 0)
            slot->since = NEVER;
        else if (slot->since == NEVER)
            slot->since = clock_now();
    }
}
