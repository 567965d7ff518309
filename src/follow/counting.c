// SPDX-License-Identifier: GPL-2.0-or-later
/* One life's counters, and the record of what they missed. Whatever is in doubt is marked. */
#include "follow/internal.h"

#include <string.h>

void life_mark(struct life *life, unsigned gaps)
{
    if (gaps & ~life->facts.gaps.number)
        life->share.n_breaks++;
    life->facts.gaps.number |= gaps;
}

void life_add_missed(struct life *life, uint64_t time)
{
    if (time > 0)
        life->share.n_breaks++;
    life->facts.missed.number += time;
}

int life_open_directory(const struct follower *follower, const struct life *life)
{
    const char *mount = follower->engine->plan->cgroups.mount;
    AUTO_FREE char *path = NULL;

    if (!mount || life->share.gone_by > 0)
        return -ESTALE;
    path = xasprintf("%s%s", mount, life->path);
    return perf_open_cgroup(path, life->share.id);
}

void lives_flush(struct follower *follower)
{
    follower->flushed_at = clock_now();
    if (follower->bpf)
        bpf_flush(follower);
    if (counts_by_kernel(follower))
        kernel_flush(follower);
    engine_read_scope(follower->engine, SCOPE_CPU);
}

void lives_flush_all(struct follower *follower)
{
    if (follower->followed.count == 0)
        return;
    lives_flush(follower);
    if (follower->bpf)
        bpf_read_ahead(follower);
}

/* One flush serves all that came before it, so an agent that is far behind catches up cheaply. */
static void flush_after(struct follower *follower, uint64_t time)
{
    if (time >= follower->flushed_at)
        lives_flush(follower);
}

bool life_check_usage(const struct follower *follower, struct life *life)
{
    AUTO_CLOSE int directory = life_open_directory(follower, life);
    uint64_t seen = life->facts.cputime.number + life->facts.missed.number;
    uint64_t usage;

    if (directory < 0 || cgroup_read_number(directory, "cpu.stat", "usage_usec ", &usage) < 0)
        return true;
    usage *= 1000;
    if (usage > seen)
        life_add_missed(life, usage - seen);
    life->facts.missed.is_known = true;

    /* cpu.stat lags by up to a timer tick, but the counters see a task that is running. */
    return usage > 0 || seen > 0;
}

/* A life that had ended before an event was added has no value for it, and lacks nothing. */
static bool came_after(const struct slot *slot, const struct life *life)
{
    return slot->since != NEVER && life->share.gone_by > 0 && life->share.gone_by < slot->since;
}

bool jobs_require(const struct plan_event *event)
{
    return !event->is_for_formula && !event->origin.is_optional;
}

/* Marks a life, or the sum of those before it, for the events that did not count when it ran. */
static void mark_absent_events(const struct follower *follower, const struct life *latest,
                               struct life *life)
{
    const struct plan_events *events = &follower->engine->plan->cgroup_events;

    if (life->share.first_ran_at == 0)
        return;
    ARRAY_FOREACH (event, events->items, events->count)
        if ((*event)->verdict != PLAN_COUNT && jobs_require(*event))
            life_mark(life, 1U << JOB_LOST);
    ARRAY_FOREACH (slot, follower->slots + 0, CGROUP_BPF_SLOTS) {
        if (!slot->series || life->share.first_ran_at >= slot->since || came_after(slot, latest))
            continue;
        if (slot->since != NEVER)
            life_mark(life, 1U << JOB_RELOAD);
        else if (!slot->series->event || jobs_require(slot->series->event))
            life_mark(life, 1U << JOB_LOST);
    }
}

/* Comes after a flush, and a read of the life's counters. */
static void account(struct follower *follower, struct life *life, unsigned needs)
{
    const struct cgroup_entry *entry = NULL;

    if (life->share.has_gap)
        life_mark(life, 1U << JOB_LOST);
    if (counts_by_kernel(follower))
        kernel_account(follower, life);
    if (follower->bpf)
        entry = bpf_account(follower, life);
    else if (needs & NEEDS_CHILD)
        life_seek_child(follower, life);
    if (needs & (NEEDS_ACCOUNT | NEEDS_LISTS))
        account_update(follower, life, entry);
    if (needs & NEEDS_ANON)
        account_update_anon(follower, life);
    if (entry && (needs & NEEDS_LISTS))
        lists_update(follower, life);
    mark_absent_events(follower, life, life);
    if (life->earlier)
        mark_absent_events(follower, life, life->earlier);
}

void follow_read(struct follower *follower, unsigned needs)
{
    visits_settle(follower);
    if (follower->bpf && follower->followed.count > 0 && (needs & NEEDS_ACCOUNT))
        cgroup_bpf_charge_blocks(follower->bpf);
    engine_want_all(follower->engine, SCOPE_CGROUP);
    if (follower->events->n_wanted == 0) /* Otherwise the engine asks for it. */
        lives_flush_all(follower);
    engine_read(follower->engine);
    ARRAY_FOREACH (life, follower->followed.items, follower->followed.count)
        account(follower, *life, needs);
}

static void read_counters(struct follower *follower, struct life *life,
                          void (*read)(struct group *, struct counter *), unsigned needs)
{
    ARRAY_FOREACH (group, follower->events->groups, follower->events->n_groups)
        if (group_counter(*group, life->share.instance))
            read(*group, group_counter(*group, life->share.instance));
    account(follower, life, needs);
}

/* The kernel's own events may not show a running task's time until it leaves the CPU. */
static bool has_tasks(const struct follower *follower, const struct life *life)
{
    AUTO_CLOSE int directory = life_open_directory(follower, life);
    uint64_t is_populated = 0;

    cgroup_read_number(directory, "cgroup.events", "populated ", &is_populated);
    return is_populated != 0;
}

bool life_may_have_run(struct follower *follower, struct life *life, uint64_t time)
{
    bool may_be_running = counts_by_kernel(follower) && has_tasks(follower, life);

    flush_after(follower, time);
    read_counters(follower, life, counter_update, 0);
    life->facts.missed.is_known = false;
    return life_check_usage(follower, life) || may_be_running;
}

/*
 * Some of the life's counters began at joined_at. If it has run at all, it may have run before.
 * Counters that were open already have seen even the shortest visit.
 */
static void check_joining(struct follower *follower, struct life *life, enum job_gap gap,
                          bool had_counters)
{
    if (life_may_have_run(follower, life, life->joined_at)) {
        life_mark(life, 1U << gap);
    } else {
        life->idle_until = life->joined_at;
        if (!had_counters)
            visits_suspect(follower, life, gap);
    }
    life->joined_at = 0;
}

static bool has_counters(const struct follower *follower, const struct life *life)
{
    ARRAY_FOREACH (group, follower->events->groups, follower->events->n_groups) {
        const struct counter *counter = group_counter(*group, life->share.instance);

        if (counter && counter->is_open)
            return true;
    }
    return false;
}

static unsigned count_outer(const struct follower *follower, const struct life *life)
{
    AUTO_FREE char *path = xstrdup(life->path);
    unsigned count = 0;

    while (path[1] != '\0') {
        char *slash = strrchr(path, '/');

        slash[slash == path ? 1 : 0] = '\0';
        count += finder_matches(&follower->finder, path);
    }
    return count;
}

int life_open(struct follower *follower, struct life *life)
{
    AUTO_CLOSE int directory = life_open_directory(follower, life);
    bool is_first = life->last_plan == 0;
    bool is_new = life->share.instance < 0;
    bool had_counters = has_counters(follower, life);

    if (is_new)
        engine_add_share(follower->engine, &life->share);
    if (is_first)
        life->idle_until = clock_now();
    life->directory = directory;
    life->last_plan = follower->engine->n_plans;
    if (!follower->bpf_counts)
        life->n_outer = count_outer(follower, life);
    ARRAY_FOREACH (group, follower->events->groups, follower->events->n_groups) {
        int r = 0;

        if (!came_after(&follower->slots[(*group)->members[0]->slot], life) &&
            (*group)->mirror_error != -ETIME)
            r = counter_open(*group, life->share.instance);
        if (r == -EMFILE || r == -ENFILE)
            return r;
    }
    if (!is_new && (is_first || life->joined_at > 0))
        life->share.n_breaks++;
    if (life->joined_at > 0)
        check_joining(follower, life, is_first ? JOB_LATE : JOB_RELOAD, had_counters);
    return 0;
}

/* Whether the event has counted for this life, or for an earlier one of its path. */
static bool was_counted(const struct series *event, const struct life *life)
{
    struct perf_reading own, earlier = {0};

    series_times(event, life->share.instance, &own);
    if (life->earlier)
        series_times(event, life->earlier->share.instance, &earlier);
    return own.enabled + earlier.enabled > 0;
}

void life_close(struct follower *follower, struct life *life)
{
    bool has_gone = life->share.gone_by > 0;

    life_mark(life, life->suspicion.gaps);
    life->suspicion.gaps = 0;
    flush_after(follower, has_gone ? life->share.gone_by : NEVER);
    read_counters(follower, life, counter_finish, NEEDS_ACCOUNT | NEEDS_LISTS | NEEDS_ANON);
    ARRAY_FOREACH (group, follower->events->groups, follower->events->n_groups) {
        struct counter *counter = group_counter(*group, life->share.instance);

        if (!counter)
            continue;

        /* The last total is served even if some CPU is not counting now, since the gaps say so. */
        ARRAY_FOREACH (member, (*group)->members, (*group)->n_members)
            series_total(*member, counter->instance)->is_live =
                has_gone && (counter->is_open || was_counted(*member, life));
        counter_release(*group, counter);
    }
    kernel_counter_free(take_pointer(&life->timers));
    life->last_plan = 0;
}
