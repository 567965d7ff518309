// SPDX-License-Identifier: GPL-2.0-or-later
#include "counter/counter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

_Static_assert((int) CONFIG_MAX_MEMBERS <= (int) PERF_LARGEST_GROUP, "a group is read at once");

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

#define GROUP_FOREACH(member, leader)                                                              \
    for (struct counted_event *member = (leader); member; member = member->next)

static void take_reading(const struct counted_event *event, struct counter *counter, int error,
                         const struct perf_reading *reading)
{
    counter->error = error;
    if (error < 0)
        return;

    /* A CPU that goes offline stops its counters for good, and reads go on succeeding. */
    if (reading->enabled == counter->tally.last.enabled)
        counter->error = -ESTALE;
    else if (event->is_gauge)
        tally_add_gauge(&counter->tally, reading);
    else
        tally_add(&counter->tally, reading);
}

/* Reads a group on the CPU of `first`, the leader's counter. */
static void read_group(struct counted_event *leader, struct counter *first)
{
    struct perf_reading readings[PERF_LARGEST_GROUP];
    bool is_batched = !first->metering;
    size_t n = 0;
    int r = 0;

    if (!first->is_on)
        return;
    GROUP_FOREACH (member, leader)
        is_batched &=
            batch_take(leader->batch, counted_event_on(member, first->cpu)->fd, &readings[n++]);
    if (first->metering)
        r = metering_read(first->metering, readings);
    else if (!is_batched)
        r = perf_read(first->fd, readings, n);

    /* With the leader's times, all are scaled alike and keep their exact ratios. */
    n = 0;
    GROUP_FOREACH (member, leader) {
        if (r == 0)
            readings[n] =
                (struct perf_reading){readings[n].value, readings[0].enabled, readings[0].running};
        take_reading(member, counted_event_on(member, first->cpu), r, &readings[n++]);
    }
}

void counted_event_queue(struct counted_event *leader)
{
    GROUP_FOREACH (member, leader)
        ARRAY_FOREACH (counter, member->counters, member->n_counters)
            if (counter->fd >= 0 && counter->is_on)
                batch_queue(member->batch, counter->fd, counter->cpu);
}

bool counted_event_read(struct counted_event *leader)
{
    bool has_stopped = false;

    ARRAY_FOREACH (counter, leader->counters, leader->n_counters) {
        read_group(leader, counter);
        has_stopped |= counter->error == -ESTALE || counter->error == -ENODATA;
    }
    return !has_stopped;
}

static void close_group(struct counted_event *leader, int cpu, int error)
{
    if (counted_event_on(leader, cpu))
        read_group(leader, counted_event_on(leader, cpu));
    GROUP_FOREACH (member, leader) {
        struct counter *counter = counted_event_on(member, cpu);

        if (!counter)
            continue;
        if (counter->fd >= 0)
            batch_remove(member->batch, counter->fd);
        close_fd(&counter->fd);
        free_pointer(&counter->metering);
        tally_restart(&counter->tally);
        counter->is_on = false;
        counter->is_distrusted = false;
        counter->error = error;
    }
}

static void dissolve(struct counted_event *leader)
{
    ARRAY_FOREACH (counter, leader->counters, leader->n_counters)
        close_group(leader, counter->cpu, 0);
    for (struct counted_event *member = leader; member; member = take_pointer(&member->next)) {
        member->leader = member;
        free_pointer(&member->group);
    }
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

    if (!plan || !text_equal(event->group, plan->group) ||
        memcmp(event->attr.words, plan->event.attr.words, sizeof(event->attr.words)) != 0) {
        dissolve(event->leader);
        return;
    }
    ARRAY_FOREACH (counter, event->counters, event->n_counters)
        if (!cpuset_has(&plan->cpus, counter->cpu) || counter->is_distrusted ||
            (counter->fd >= 0 && (counter->error != 0 || tally_is_starved(&counter->tally))) ||
            (counter->metering && !metering_uses(counter->metering, meter_on(plan, counter->cpu))))
            close_group(event->leader, counter->cpu, 0);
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

/* A perf group opens switched off. A meter cannot be. */
static int open_counter(const struct counted_event *event, struct counter *counter)
{
    const struct meter *meter = meter_on(event->plan, counter->cpu);
    union perf_attr attr = event->attr;
    int r;

    if (meter) {
        r = metering_start(meter, event->is_gauge, &counter->metering);
        counter->is_on = r == 0;
        return r;
    }
    if (event->leader == event && event->next)
        attr.fields.read_format = PERF_FORMAT_GROUP;
    r = perf_open(&attr, (struct perf_target){PERF_MACHINE, .cpu = counter->cpu},
                  event->leader == event ? -1 : counted_event_on(event->leader, counter->cpu)->fd);
    if (r < 0)
        return r;
    counter->fd = r;
    counter->opened_at = clock_now();
    batch_add(event->batch, counter->fd);
    return 0;
}

static int open_group(struct counted_event *leader, int cpu)
{
    GROUP_FOREACH (member, leader) {
        struct counter *counter = counted_event_on(member, cpu);

        counter->error = open_counter(member, counter);
        if (counter->error < 0) {
            leader->culprit = member;
            close_group(leader, cpu, counter->error);
            return counter->error;
        }
    }
    return 0;
}

static void form_group(struct counted_event *leader, const struct map *events)
{
    leader->culprit = NULL;
    GROUP_FOREACH (member, leader) {
        const struct plan_event *plan = member->plan;

        member->leader = leader;
        member->next = plan->next ? map_get(events, plan->next->name) : NULL;
        if (plan->group && !member->group)
            member->group = xstrdup(plan->group);
        member->attr = plan->event.attr;
        member->is_gauge = plan->event.is_gauge;
        member->is_filled = true;
        add_counters(member, &plan->cpus);
    }
}

void counted_event_fill(struct counted_event *leader, const struct map *events)
{
    const struct cpuset *cpus = &leader->plan->cpus;
    bool had_any = false;
    int r = 0;

    form_group(leader, events);
    ARRAY_FOREACH (counter, leader->counters, leader->n_counters)
        had_any |= is_open(counter);
    CPUSET_FOREACH (cpu, cpus) {
        if (is_open(counted_event_on(leader, cpu)))
            continue;
        if (r == -EMFILE)
            close_group(leader, cpu, r);
        else
            r = open_group(leader, cpu);
    }

    /* An event on the few CPUs that happened to fit would be summed as if it were whole. */
    if (r == -EMFILE && !had_any)
        CPUSET_FOREACH (cpu, cpus)
            close_group(leader, cpu, r);
}

void counted_event_switch(struct counted_event *leader, bool on)
{
    ARRAY_FOREACH (counter, leader->counters, leader->n_counters) {
        int r;

        if (counter->fd < 0 || counter->is_on == on)
            continue;
        r = perf_enable(counter->fd, on);

        /* One that will not stop is closed, since a pause is a promise. */
        if (r < 0) {
            close_group(leader, counter->cpu, r);
            continue;
        }
        /* Reading it after it has stopped gives the very last count, and interrupts no CPU. */
        read_group(leader, counter);
        GROUP_FOREACH (member, leader)
            counted_event_on(member, counter->cpu)->is_on = on;
    }
}

void counted_event_free(struct counted_event *event)
{
    ARRAY_FOREACH (counter, event->counters, event->n_counters) {
        close_fd(&counter->fd);
        free(counter->metering);
    }
    free(event->counters);
    free(event->group);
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

struct cpuset open_cpus_of(const struct plan_event *planned, const struct map *events)
{
    struct cpuset cpus = {0};

    if (events)
        return counted_event_open_cpus(map_get(events, planned->name));
    cpuset_add_all(&cpus, &planned->cpus);
    return cpus;
}

bool counter_is_live(const struct counter *counter)
{
    return is_open(counter) && counter->error == 0;
}

bool counter_value(const struct counted_event *event, const struct counter *counter, uint64_t *ret)
{
    if (!counter_is_live(counter) || !tally_is_known(&counter->tally))
        return false;
    *ret = tally_count(&counter->tally);

    /* A gauge that is off is out of date. The msr PMU's reads -1 when its sensor has no value. */
    return !event->is_gauge || (counter->is_on && *ret != UINT64_MAX);
}
