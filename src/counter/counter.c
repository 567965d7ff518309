// SPDX-License-Identifier: GPL-2.0-or-later
#include "counter/counter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int compare_counters(const void *a, const void *b)
{
    return COMPARE(((const struct counter *) a)->cpu, ((const struct counter *) b)->cpu);
}

struct counter *counted_event_on(const struct counted_event *event, int cpu)
{
    /* Most events are on every CPU, and most machines have no gaps. */
    if ((size_t) cpu < event->n_counters && event->counters[cpu].cpu == cpu)
        return &event->counters[cpu];
    return array_search(&(struct counter){.cpu = cpu}, event->counters, event->n_counters,
                        sizeof(*event->counters), compare_counters);
}

static void read_counter(const struct counted_event *event, struct counter *counter)
{
    struct perf_reading reading;

    counter->error = perf_read(counter->fd, &reading);
    if (counter->error < 0)
        return;

    /* A CPU that goes offline stops its counters for good, and reads go on succeeding. */
    if (reading.enabled == counter->tally.last.enabled)
        counter->error = -ESTALE;
    else if (event->is_gauge)
        tally_add_gauge(&counter->tally, &reading);
    else
        tally_add(&counter->tally, &reading);
}

void counted_event_read(struct counted_event *event)
{
    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        if (counter->fd >= 0)
            read_counter(event, counter);
}

static void close_counter(const struct counted_event *event, struct counter *counter, int error)
{
    if (counter->fd >= 0)
        read_counter(event, counter);
    close_fd(&counter->fd);
    tally_restart(&counter->tally);
    counter->error = error;
}

void counted_event_trim(struct counted_event *event)
{
    const struct plan_event *plan = event->plan;
    bool is_same =
        plan && memcmp(event->attr.words, plan->event.attr.words, sizeof(event->attr.words)) == 0;

    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        if (!is_same || !cpuset_has(&plan->cpus, counter->cpu))
            close_counter(event, counter, 0);
}

static void add_counters(struct counted_event *event, const struct cpuset *cpus)
{
    AUTO(cpuset_clear) struct cpuset held = {0};
    AUTO(cpuset_clear) struct cpuset lacking = {0};

    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        cpuset_add(&held, counter->cpu);
    lacking = cpuset_without(cpus, &held);
    event->counters = xreallocarray(event->counters, event->n_counters + cpuset_count(&lacking),
                                    sizeof(*event->counters));
    CPUSET_FOREACH (cpu, &lacking)
        event->counters[event->n_counters++] = (struct counter){.cpu = cpu, .fd = -1};
    array_sort(event->counters, event->n_counters, sizeof(*event->counters), compare_counters);
}

static int open_counter(const struct counted_event *event, struct counter *counter)
{
    AUTO_CLOSE int fd = perf_open(&event->attr, counter->cpu);

    counter->error = fd < 0 ? fd : perf_enable(fd, true);
    if (counter->error == 0)
        counter->fd = take_fd(&fd);
    return counter->error;
}

void counted_event_fill(struct counted_event *event)
{
    const struct cpuset *cpus = &event->plan->cpus;
    bool had_any = false;
    int r = 0;

    event->attr = event->plan->event.attr;
    event->is_gauge = event->plan->event.is_gauge;
    add_counters(event, cpus);
    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        had_any |= counter->fd >= 0;
    ARRAY_FOREACH (counter, event->counters, event->n_counters) {
        if (counter->fd >= 0 || !cpuset_has(cpus, counter->cpu))
            continue;
        if (r == -EMFILE)
            counter->error = r;
        else
            r = open_counter(event, counter);
    }

    /* An event on the few CPUs that happened to fit would be summed as if it were whole. */
    if (r == -EMFILE && !had_any)
        CPUSET_FOREACH (cpu, cpus)
            close_counter(event, counted_event_on(event, cpu), r);
}

void counted_event_free(struct counted_event *event)
{
    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        close_fd(&counter->fd);
    free(event->counters);
    free(event->name);
    free(event);
}

struct cpuset counted_event_open_cpus(const struct counted_event *event)
{
    struct cpuset cpus = {0};

    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        if (counter->fd >= 0)
            cpuset_add(&cpus, counter->cpu);
    return cpus;
}

bool counter_is_live(const struct counter *counter)
{
    return counter->fd >= 0 && counter->error == 0;
}

bool counter_value(const struct counted_event *event, const struct counter *counter, uint64_t *ret)
{
    if (!counter_is_live(counter) || counter->tally.running == 0 ||
        tally_is_starved(&counter->tally))
        return false;
    *ret = tally_count(&counter->tally);

    /* The msr PMU's thermal margin reads -1 when the sensor has no value. */
    return !event->is_gauge || *ret != UINT64_MAX;
}
