// SPDX-License-Identifier: GPL-2.0-or-later
/* A group's counters, whatever the method: opening, switching, reading and closing them. */
#include "engine/internal.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int) CONFIG_MAX_MEMBERS <= (int) PERF_MAX_GROUP, "a group is read at once");

static const struct method *method_for(const struct engine *engine, const struct plan_group *plan)
{
    if (plan->scope == SCOPE_CGROUP)
        return engine->share_method;
    if (engine->options.is_dry_run)
        return &dry_run_method;
    if (plan->scope == SCOPE_TASK)
        return engine->options.n_threads > 0 ? &threads_method : &task_method;
    return plan->n_meters > 0 ? &meter_method : &cpu_method;
}

struct group *group_new(struct engine *engine, const struct plan_group *plan)
{
    struct group *group = xcalloc(1, sizeof(*group) + plan->n_members * sizeof(void *));

    *group = (struct group){.max_gap = NEVER,
                            .engine = engine,
                            .method = method_for(engine, plan),
                            .plan = plan,
                            .scope = plan->scope,
                            .is_core = plan_group_is_core(plan, engine->plan->host)};
    ARRAY_FOREACH (member, plan->members, plan->n_members) {
        const struct encoding *encoding = &(*member)->encoding;

        /* A software event may lead a group of uncore ones. */
        if (encoding_is_uncore(encoding) && !engine->options.is_dry_run) {
            group->is_uncore = true;
            group->driver = encoding->pmu ? encoding->pmu->driver : NULL;
        }
        group->gauges |= (uint64_t) encoding->is_gauge << group->n_members;
        group->members[group->n_members++] =
            engine_find(engine, plan->scope, SERIES_EVENT, (*member)->name);
    }
    if (group->driver && group->driver->poll_gap > 0)
        group->max_gap = group->driver->poll_gap;
    return group;
}

bool group_suits(const struct group *group, const struct plan_group *plan)
{
    if (strcmp(group->plan->key, plan->key) != 0)
        return false;
    for (size_t i = 0; i < plan->n_members; i++) {
        const struct plan_event *old = group->plan->members[i], *new = plan->members[i];

        if (!encoding_equal(&old->encoding, &new->encoding) ||
            old->encoding.is_gauge != new->encoding.is_gauge ||
            (new->source &&strcmp(old->source->name, new->source->name) != 0))
            return false;
    }
    return true;
}

void group_free(struct group *group)
{
    ARRAY_FOREACH (counter, group->counters, group->n_counters)
        counter_release(group, counter);
    free(group->counters);
    free(group);
}

struct counter *group_counter(const struct group *group, int instance)
{
    return keyed_find(group->counters, group->n_counters, sizeof(struct counter), instance);
}

struct group *group_source(const struct group *group)
{
    return group->scope == SCOPE_CGROUP && group->plan ? group->members[0]->source->group : NULL;
}

bool group_is_whole(const struct group *group)
{
    const struct group *source = group_source(group);

    if (!source)
        return group->plan != NULL;
    CPUSET_FOREACH (cpu, &source->plan->cpus)
        if (!series_tally(source->members[0], cpu))
            return false;
    return group->mirror_error == 0;
}

bool group_lacks_room(const struct group *group, unsigned n_outer)
{
    return group->method->makes_copies && group->plan && n_outer >= group->plan->n_copies;
}

/* The plan leaves room for the jobs' copies, so only something that it cannot see makes one wait.
 */
static bool may_be_crowded(const struct group *group)
{
    const struct engine *engine = group->engine;

    return group->is_core && engine->plan->cgroups.has_core_copies &&
           engine->share_method->makes_copies;
}

static void set_live(const struct group *group, const struct counter *counter, bool is_live)
{
    ARRAY_FOREACH (member, group->members, group->n_members)
        series_total(*member, counter->instance)->is_live = is_live;
}

static void take_readings(struct group *group, struct counter *counter)
{
    struct perf_reading readings[PERF_MAX_GROUP];
    uint64_t stopped = 0;

    counter->error = group->method->read(group, counter, readings);
    if (counter->error != 0)
        return;
    for (size_t i = 0; i < group->n_members; i++) {
        struct series *member = group->members[i];
        struct tally *tally = &series_total(member, counter->instance)->tally;

        /* With the leader's times, all are scaled alike and keep their exact ratios. */
        struct perf_reading reading = {readings[i].value, readings[0].enabled, readings[0].running};
        struct gap gap;

        if (group->is_uncore && i == 0)
            stopped = counter_time_stopped(counter, reading.enabled);
        if (group->gauges >> i & 1) {
            tally_add_gauge(tally, &reading);
            continue;
        }
        if (group->is_uncore)
            series_add_gap(group->engine, member,
                           repair_reading(group->driver, stopped, tally, &reading));
        tally->may_be_crowded = may_be_crowded(group);
        gap = tally_add(tally, &reading);
        if (gap.cause != GAP_NONE && group->scope == SCOPE_CGROUP)
            group->engine->shares[counter->instance]->has_gap = true;
        else if (gap.cause != GAP_NONE)
            series_add_gap(group->engine, member, gap);
    }
}

/* A counter that is off holds the count that it reached. */
static void counter_read(struct group *group, struct counter *counter, bool is_whole)
{
    const struct group *source = group_source(group);

    if (!counter->is_open)
        return;
    if (counter->is_on)
        take_readings(group, counter);
    set_live(group, counter,
             counter->error == 0 && is_whole &&
                 (!source || counter->open_serial >= source->change_serial));
}

void group_want(struct group *group)
{
    struct scope_state *state = &group->engine->scopes[group->scope];

    if (!group->is_wanted)
        state->wanted[state->n_wanted++] = group;
    group->is_wanted = true;
}

void group_read(struct group *group)
{
    bool is_whole = group_is_whole(group);

    ARRAY_FOREACH (counter, group->counters, group->n_counters) {
        counter_read(group, counter, is_whole);

        /* A pinned event that loses its counter is stopped for good too. */
        if (counter->is_open && (counter->error == -ESTALE || counter->error == -ENODATA))
            group->engine->has_stopped = true;
    }
}

void counter_update(struct group *group, struct counter *counter)
{
    counter_read(group, counter, group_is_whole(group));
}

void counter_finish(struct group *group, struct counter *counter)
{
    counter_update(group, counter);
    ARRAY_FOREACH (member, group->members, group->n_members) {
        struct tally *tally = &series_total(*member, counter->instance)->tally;

        /* No later reading will make up for a last one that was not believed. */
        if (tally->is_doubtful && group->scope == SCOPE_CGROUP)
            group->engine->shares[counter->instance]->has_gap = true;
        tally_finish(tally);
    }
}

void counter_release(struct group *group, struct counter *counter)
{
    if (counter->is_open) {
        if (group->method->close)
            group->method->close(group, counter);
        ARRAY_FOREACH (member, group->members, group->n_members)
            tally_restart(&series_total(*member, counter->instance)->tally);
        group->change_serial = ++group->engine->n_changes;
    }
    *counter = (struct counter){counter->instance};
}

static uint64_t time_stopped(const struct group *group, struct counter *counter)
{
    if (group->scope != SCOPE_CPU || group->engine->options.is_dry_run)
        return 0;
    return counter_time_stopped(
        counter, series_total(group->members[0], counter->instance)->tally.last.enabled);
}

/* A counter may have died long before it is closed. A thread that is offline has missed nothing. */
static void note_silence(struct group *group, struct counter *counter)
{
    bool is_needed =
        group->is_uncore || (group->plan && cpuset_has(&group->plan->cpus, counter->instance));
    uint64_t length = counter->is_on && is_needed ? time_stopped(group, counter) : 0;

    for (size_t i = 0; i < group->n_members; i++)
        if (length > 0 && !(group->gauges >> i & 1))
            series_add_gap(group->engine, group->members[i], (struct gap){GAP_STOPPED, length});
}

/* The totals get the counter's last reading, and then have no value until it opens again. */
static void counter_close(struct group *group, struct counter *counter, int error)
{
    const struct engine *engine = group->engine;

    if (engine->follower)
        engine->follower_calls->before_closing(engine->follower, group, counter->instance);
    counter_read(group, counter, false);
    note_silence(group, counter);
    counter_release(group, counter);
    counter->error = error;
}

static void counter_switch(struct group *group, struct counter *counter, bool on)
{
    int r = group->method->enable(counter, on);

    /* A counter that will not stop is closed, since perfalloc's client expects a free PMU. */
    if (r < 0) {
        counter_close(group, counter, r);
        return;
    }

    /* Reading it after it has stopped gives the very last count, and interrupts no CPU. */
    if (!on)
        counter_update(group, counter);
    else
        (void) time_stopped(group, counter); /* Its time off is no gap. */
    counter->is_on = on;
    counter->on_since = clock_now();
}

static bool should_be_on(const struct group *group, const struct counter *counter)
{
    const struct engine *engine = group->engine;

    /* A meter takes no counter that a profiler could want. */
    if (group->driver && group->driver->is_energy && !engine->options.is_probe)
        return true;
    if (group->is_uncore)
        return !cpuset_is_whole_machine(&engine->paused);
    return !cpuset_has(&engine->paused, counter->instance);
}

bool group_switch(struct group *group, uint64_t deadline)
{
    if (!group->method->enable)
        return true;
    ARRAY_FOREACH (counter, group->counters, group->n_counters) {
        bool on = should_be_on(group, counter);

        if (!counter->is_open || counter->is_on == on)
            continue;
        counter_switch(group, counter, on);
        if (clock_now() >= deadline)
            return false;
    }
    return true;
}

static struct counter *add_counter(struct group *group, int instance)
{
    ARRAY_FOREACH (member, group->members, group->n_members)
        series_add_total(*member, instance);
    return keyed_add(&group->counters, &group->n_counters, sizeof(struct counter), instance);
}

int counter_open(struct group *group, int instance)
{
    struct engine *engine = group->engine;
    struct counter *counter = add_counter(group, instance);
    int r;

    if (counter->error < 0)
        counter_close(group, counter, 0);
    r = group->method->open(group, counter);
    if (r < 0) {
        counter_close(group, counter, r);
        set_live(group, counter, false);
        return r;
    }
    if (!counter->is_open) {
        group->change_serial = ++engine->n_changes;
        counter->is_open = true;
        counter->is_on = !group->method->enable;
        counter->on_since = clock_now();
        (void) time_stopped(group, counter);
        set_live(group, counter, true);
    }
    counter->open_serial = engine->n_changes;
    return counter->error;
}

void group_open(struct group *group)
{
    const struct cpuset one_task = CPUSET_OF(0);
    const struct cpuset *instances = group->scope == SCOPE_TASK ? &one_task : &group->plan->cpus;
    bool had_any = false;
    int r = 0;

    ARRAY_FOREACH (counter, group->counters, group->n_counters)
        had_any |= counter->is_open;
    CPUSET_FOREACH (instance, instances) {
        struct counter *counter = add_counter(group, instance);

        if (!counter->is_open && r == -EMFILE)
            counter->error = r;
        else if (!counter->is_open)
            r = counter_open(group, instance);
    }

    /* An event on the few CPUs that happened to fit would be summed as if it were whole. */
    if (r == -EMFILE && !had_any)
        CPUSET_FOREACH (instance, instances)
            counter_close(group, group_counter(group, instance), r);
    group_switch(group, NEVER);
}

static bool is_nearly_full(const struct group *group, const struct counter *counter)
{
    ARRAY_FOREACH (member, group->members, group->n_members)
        if (series_total(*member, counter->instance)->tally.last.value >= group->driver->reopen_at)
            return true;
    return false;
}

void group_renew(struct group *group)
{
    if (!group->plan || !group->driver || group->driver->reopen_at == 0)
        return;
    ARRAY_FOREACH (counter, group->counters, group->n_counters) {
        if (!counter->is_on || !is_nearly_full(group, counter))
            continue;
        counter_close(group, counter, 0);
        if (counter_open(group, counter->instance) == 0)
            counter_switch(group, counter, true);
        if (!counter->is_open)
            group->engine->has_stopped = true;
    }
}

static bool is_unwanted(const struct group *group, const struct counter *counter)
{
    if (!group->plan)
        return true;
    if (group->scope == SCOPE_CPU && !cpuset_has(&group->plan->cpus, counter->instance))
        return true;
    return counter->is_open && group->method->is_outdated &&
           group->method->is_outdated(group, counter);
}

bool group_trim(struct group *group, uint64_t deadline)
{
    ARRAY_FOREACH (counter, group->counters, group->n_counters) {
        bool was_open = counter->is_open;

        if (!is_unwanted(group, counter))
            continue;
        counter_close(group, counter, 0);
        if (was_open && clock_now() >= deadline)
            return false;
    }
    return true;
}
