// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroup/cgroup.h"

#include <stdlib.h>

void cgroup_grow(struct cgroup *cgroup, size_t n_counters, size_t n_totals)
{
    while (cgroup->n_counters < n_counters)
        (void) ARRAY_APPEND(cgroup->counters, cgroup->n_counters);
    while (cgroup->n_totals < n_totals)
        (void) ARRAY_APPEND(cgroup->totals, cgroup->n_totals);
}

static void close_taps(struct taps *taps)
{
    ARRAY_FOREACH (tap, taps->items, taps->count)
        close_fd(&tap->fd);
    free(taps->items);
    *taps = (struct taps){0};
}

void cgroup_free(struct cgroup *cgroup)
{
    ARRAY_FOREACH (counter, cgroup->counters, cgroup->n_counters)
        close_taps(&counter->taps);
    free(cgroup->counters);
    free(cgroup->totals);
    free(cgroup->path);
    free(cgroup);
}

static struct share_key key_of(const struct cgroup *cgroup, const struct cgroup_event *event)
{
    return (struct share_key){cgroup->id, event->index};
}

static int add_reading(int fd, struct perf_reading *sum)
{
    struct perf_reading reading;
    int r = perf_read(fd, &reading, 1);

    if (r == 0)
        *sum = (struct perf_reading){sum->value + reading.value, sum->enabled + reading.enabled,
                                     sum->running + reading.running};
    return r;
}

static int open_tap(const struct cgroup *cgroup, const struct cgroup_event *event, int directory,
                    int cpu)
{
    const struct tap *leader =
        event->leader ? taps_on(&cgroup->counters[event->leader->index].taps, cpu) : NULL;
    AUTO_CLOSE int fd =
        perf_open(&event->source->attr, (struct perf_target){PERF_CGROUP, directory, cpu},
                  leader ? leader->fd : -1);
    int r = fd < 0 ? fd : perf_enable(fd, cgroup->is_on);

    return r < 0 ? r : take_fd(&fd);
}

/* Those that mirror an unchanged counter count on, without a gap. */
static int renew_taps(struct cgroup *cgroup, const struct cgroup_event *event, int directory)
{
    struct cgroup_counter *counter = &cgroup->counters[event->index];
    struct taps old = counter->taps;
    int r = 0;

    counter->taps = (struct taps){0};
    ARRAY_FOREACH (tap, old.items, old.count) {
        if (taps_have(&event->taps, tap)) {
            *ARRAY_APPEND(counter->taps.items, counter->taps.count) = *tap;
            tap->fd = -1;
        } else {
            add_reading(tap->fd, &counter->closed);
        }
    }
    close_taps(&old);

    old = counter->taps;
    counter->taps = (struct taps){0};
    ARRAY_FOREACH (tap, event->taps.items, event->taps.count) {
        const struct tap *held = taps_on(&old, tap->cpu);
        int fd = held ? held->fd : r < 0 ? r : open_tap(cgroup, event, directory, tap->cpu);

        if (fd < 0)
            r = fd;
        else
            *ARRAY_APPEND(counter->taps.items, counter->taps.count) =
                (struct tap){tap->cpu, tap->opened_at, fd};
    }
    free(old.items);
    return r;
}

int cgroup_tap(struct cgroup *cgroup, const struct cgroup_event *event, struct share *share,
               int directory)
{
    struct cgroup_counter *counter = &cgroup->counters[event->index];
    int r = 0;

    if (!event->source || counter->error < 0) {
        cgroup_close(cgroup, event, share);
        counter->has_value = false;
    }
    if (!event->source)
        return 0;

    if (directory < 0)
        r = directory;
    else if (!share)
        r = renew_taps(cgroup, event, directory);
    else if (!counter->is_open)
        r = share_add_count(share, key_of(cgroup, event));
    if (r < 0)
        cgroup_close(cgroup, event, share);

    counter->is_open = r == 0;
    counter->has_value &= r == 0;
    counter->error = r;
    counter->generation = event->generation;
    cgroup->was_counted |= r == 0;
    return r;
}

void cgroup_close(struct cgroup *cgroup, const struct cgroup_event *event, struct share *share)
{
    struct cgroup_counter *counter = &cgroup->counters[event->index];

    if (share && counter->is_open)
        share_remove_count(share, key_of(cgroup, event));
    close_taps(&counter->taps);
    tally_restart(&counter->tally);
    counter->closed = (struct perf_reading){0};
    counter->is_open = false;
    counter->error = 0;
}

void cgroup_read(struct cgroup *cgroup, const struct cgroup_event *event, struct share *share)
{
    struct cgroup_counter *counter = &cgroup->counters[event->index];
    struct perf_reading sum = counter->closed;
    int r = 0;

    if (!counter->is_open)
        return;
    if (share)
        r = share_read_count(share, key_of(cgroup, event), &sum);
    ARRAY_FOREACH (tap, counter->taps.items, counter->taps.count)
        if (r == 0)
            r = add_reading(tap->fd, &sum);
    if (r == 0)
        tally_add(&counter->tally, &sum);

    counter->error = r;
    counter->has_value = r == 0 && event->is_whole && counter->generation == event->generation;
}

void cgroup_switch(struct cgroup *cgroup, bool on)
{
    ARRAY_FOREACH (counter, cgroup->counters, cgroup->n_counters)
        ARRAY_FOREACH (tap, counter->taps.items, counter->taps.count)
            /* One that will not stop is closed, since a pause is a promise. */
            if (perf_enable(tap->fd, on) < 0)
                close_fd(&tap->fd);
    cgroup->is_on = on;
}
