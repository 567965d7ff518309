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

static bool is_open(const struct counter *counter)
{
    return counter->fd >= 0 || counter->metering;
}

static void read_counter(const struct counted_event *event, struct counter *counter)
{
    struct perf_reading reading;

    if (!counter->is_on)
        return;
    counter->error = counter->metering ? metering_read(counter->metering, &reading)
                                       : batch_take(event->batch, counter->fd, &reading);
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

void counted_event_queue(struct counted_event *event)
{
    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        if (counter->fd >= 0 && counter->is_on)
            batch_queue(event->batch, counter->fd, counter->cpu);
}

bool counted_event_read(struct counted_event *event)
{
    bool has_stopped = false;

    ARRAY_FOREACH (counter, event->counters, event->n_counters) {
        read_counter(event, counter);
        has_stopped |= counter->error == -ESTALE;
    }
    return !has_stopped;
}

static void close_counter(const struct counted_event *event, struct counter *counter, int error)
{
    read_counter(event, counter);
    if (counter->fd >= 0)
        batch_remove(event->batch, counter->fd);
    close_fd(&counter->fd);
    free_pointer(&counter->metering);
    tally_restart(&counter->tally);
    counter->is_on = false;
    counter->is_distrusted = false;
    counter->error = error;
}

static const struct meter *meter_on(const struct plan_event *plan, int cpu)
{
    ARRAY_FOREACH (meter, plan->meters, plan->n_meters)
        if (meter->cpu == cpu)
            return meter;
    return NULL;
}

void counted_event_trim(struct counted_event *event)
{
    const struct plan_event *plan = event->plan;
    bool is_same =
        plan && memcmp(event->attr.words, plan->event.attr.words, sizeof(event->attr.words)) == 0;

    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        if (!is_same || !cpuset_has(&plan->cpus, counter->cpu) || counter->is_distrusted ||
            (counter->fd >= 0 && counter->error != 0) ||
            (counter->metering && !metering_uses(counter->metering, meter_on(plan, counter->cpu))))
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

/* A perf counter opens switched off. A meter cannot be. */
static int open_counter(const struct counted_event *event, struct counter *counter)
{
    const struct meter *meter = meter_on(event->plan, counter->cpu);
    int r;

    if (meter) {
        r = metering_start(meter, event->is_gauge, &counter->metering);
        counter->is_on = r == 0;
    } else {
        r = perf_open(&event->attr, counter->cpu);
        counter->fd = r < 0 ? -1 : r;
        if (r >= 0)
            batch_add(event->batch, counter->fd);
    }
    counter->error = r < 0 ? r : 0;
    return counter->error;
}

void counted_event_fill(struct counted_event *event)
{
    const struct cpuset *cpus = &event->plan->cpus;
    bool had_any = false;
    int r = 0;

    event->attr = event->plan->event.attr;
    event->is_gauge = event->plan->event.is_gauge;
    event->is_filled = true;
    add_counters(event, cpus);
    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        had_any |= is_open(counter);
    ARRAY_FOREACH (counter, event->counters, event->n_counters) {
        if (is_open(counter) || !cpuset_has(cpus, counter->cpu))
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

void counted_event_switch(struct counted_event *event, bool on)
{
    ARRAY_FOREACH (counter, event->counters, event->n_counters) {
        int r;

        if (counter->fd < 0 || counter->is_on == on)
            continue;
        r = perf_enable(counter->fd, on);

        /* One that will not stop is closed, since a pause is a promise. */
        if (r < 0) {
            close_counter(event, counter, r);
            continue;
        }
        /* Reading it after it has stopped gives the very last count, and interrupts no CPU. */
        read_counter(event, counter);
        counter->is_on = on;
    }
}

void counted_event_free(struct counted_event *event)
{
    ARRAY_FOREACH (counter, event->counters, event->n_counters) {
        close_fd(&counter->fd);
        free(counter->metering);
    }
    free(event->counters);
    free(event->name);
    free(event);
}

struct cpuset counted_event_open_cpus(const struct counted_event *event)
{
    struct cpuset cpus = {0};

    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        if (is_open(counter))
            cpuset_add(&cpus, counter->cpu);
    return cpus;
}

bool counter_is_live(const struct counter *counter)
{
    return is_open(counter) && counter->error == 0;
}

bool counter_value(const struct counted_event *event, const struct counter *counter, uint64_t *ret)
{
    const struct tally *tally = &counter->tally;

    if (!counter_is_live(counter) || (tally->running == 0 && tally->enabled > 0) ||
        tally_is_starved(tally))
        return false;
    *ret = tally_count(tally);

    /* A gauge that is off is out of date. The msr PMU's reads -1 when its sensor has no value. */
    return !event->is_gauge || (counter->is_on && *ret != UINT64_MAX);
}
