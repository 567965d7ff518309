// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroup/event.h"

#include <stdlib.h>

_Static_assert((int) CONFIG_MAX_CGROUP_EVENTS <= (int) SHARE_COLUMNS, "each needs a column");
_Static_assert((int) CONFIG_MAX_CGROUPS <= (int) SHARE_CGROUPS, "each needs an entry");

static int compare_taps(const void *a, const void *b)
{
    return COMPARE(((const struct tap *) a)->cpu, ((const struct tap *) b)->cpu);
}

const struct tap *taps_on(const struct taps *taps, int cpu)
{
    return array_search(&(struct tap){.cpu = cpu}, taps->items, taps->count, sizeof(struct tap),
                        compare_taps);
}

bool taps_have(const struct taps *taps, const struct tap *tap)
{
    const struct tap *held = taps_on(taps, tap->cpu);

    return held && held->opened_at == tap->opened_at;
}

static struct taps taps_of(const struct counted_event *source)
{
    struct taps taps = {0};

    if (source)
        ARRAY_FOREACH (counter, source->counters, source->n_counters)
            if (counter->fd >= 0)
                *ARRAY_APPEND(taps.items, taps.count) =
                    (struct tap){counter->cpu, counter->opened_at, counter->fd};
    return taps;
}

static void flush(struct share *share, const struct cpuset *cpus)
{
    if (share)
        CPUSET_FOREACH (cpu, cpus)
            (void) share_flush(share, cpu);
}

static void drop_old_taps(struct cgroup_event *event, struct share *share)
{
    struct taps wanted = taps_of(event->source);
    size_t n_kept = 0;

    ARRAY_FOREACH (tap, event->taps.items, event->taps.count) {
        if (taps_have(&wanted, tap))
            event->taps.items[n_kept++] = *tap;
        else if (share)
            share_remove_counter(share, (unsigned) event->column, tap->cpu);
    }
    event->generation += n_kept < event->taps.count;
    event->taps.count = n_kept;
    if (!event->source)
        event->column = -1;
    free(wanted.items);
}

static void add_new_taps(struct cgroup_event *event, struct share *share)
{
    struct taps wanted = taps_of(event->source);
    size_t n_taken = 0;

    event->error = 0;
    ARRAY_FOREACH (tap, wanted.items, wanted.count) {
        int r = 0;

        if (share && !taps_have(&event->taps, tap))
            r = share_add_counter(share, (unsigned) event->column, tap->cpu, tap->fd);
        if (r < 0)
            event->error = r;
        else
            wanted.items[n_taken++] = *tap;
    }
    event->generation += n_taken > event->taps.count;
    free(event->taps.items);
    event->taps = (struct taps){wanted.items, n_taken};
}

/* The program sees each step by running: it forgets a counter that has gone, and starts a new. */
void cgroup_events_tap(struct cgroup_event **events, size_t n_events, struct share *share,
                       const struct cpuset *cpus)
{
    uint32_t used_columns = 0;

    ARRAY_FOREACH (event, events, n_events) {
        drop_old_taps(*event, share);
        if ((*event)->column >= 0)
            used_columns |= 1U << (*event)->column;
    }
    flush(share, cpus);
    ARRAY_FOREACH (item, events, n_events) {
        struct cgroup_event *event = *item;

        if (share && event->source && event->column < 0) {
            event->column = __builtin_ctz(~used_columns);
            used_columns |= 1U << event->column;
            share_name_column(share, (unsigned) event->column, event->index);
        }
        add_new_taps(event, share);
    }
    flush(share, cpus);
}

bool cgroup_event_is_whole(const struct cgroup_event *event)
{
    const struct counted_event *source = event->source;

    if (!source || !source->plan || source->plan->cpus.n_ranges == 0)
        return false;
    CPUSET_FOREACH (cpu, &source->plan->cpus) {
        const struct counter *counter = counted_event_on(source, cpu);

        if (!counter || !counter_is_live(counter) ||
            !taps_have(&event->taps, &(struct tap){cpu, counter->opened_at}))
            return false;
    }
    return true;
}
