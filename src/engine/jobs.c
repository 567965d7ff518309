// SPDX-License-Identifier: GPL-2.0-or-later
/* One cgroup's counters, and the record of what they missed. Whatever is in doubt is marked. */
#include "engine/internal.h"

#include <stdlib.h>

int cgroup_open_directory(const struct engine *engine, const struct cgroup *cgroup)
{
    const char *mount = engine->plan->cgroups.mount;
    AUTO_FREE char *path =
        mount && !cgroup->gone_by ? xasprintf("%s%s", mount, cgroup->path) : NULL;

    return path ? perf_open_cgroup(path, cgroup->id) : -ESTALE;
}

void cgroups_flush(struct engine *engine)
{
    engine->cgroups.flushed_at = clock_now();
    engine->cgroup_method->flush(engine);
    engine_read_scope(engine, SCOPE_CPU);
}

/* One flush serves all that came before it, so an agent that is far behind catches up cheaply. */
static void flush_after(struct engine *engine, uint64_t time)
{
    if (time >= engine->cgroups.flushed_at)
        cgroups_flush(engine);
}

bool job_check_usage(const struct engine *engine, struct cgroup *cgroup)
{
    AUTO_CLOSE int directory = cgroup_open_directory(engine, cgroup);
    struct job *job = &cgroup->job;
    uint64_t seen = job->cputime + job->missed - job->time_before;
    uint64_t usage;

    if (directory < 0 || cgroup_read_number(directory, "cpu.stat", "usage_usec ", &usage) < 0)
        return true;
    usage *= 1000;
    if (usage > seen)
        job->missed += usage - seen;
    job->is_missed_unknown = job->was_missed_unknown;

    /* cpu.stat lags by up to a timer tick, but the counters see a task that is running. */
    return usage > 0 || seen > 0;
}

/* A job that had gone before an event was added has no value for it, and lacks nothing. */
static bool came_after(const struct slot *slot, const struct cgroup *cgroup)
{
    return slot->since != NEVER && cgroup->gone_by > 0 && cgroup->gone_by < slot->since;
}

bool jobs_require(const struct plan_event *event)
{
    return !event->is_for_formula && !event->origin.is_optional;
}

void job_account(struct engine *engine, struct cgroup *cgroup)
{
    const struct plan_events *events = &engine->plan->cgroup_events;

    engine->cgroup_method->account(engine, cgroup);
    if (cgroup->job.first_ran_at == 0)
        return;

    ARRAY_FOREACH (event, events->items, events->count)
        if ((*event)->verdict != PLAN_COUNT && jobs_require(*event))
            job_mark(cgroup, JOB_LOST);
    ARRAY_FOREACH (slot, engine->slots + 0, CGROUP_BPF_SLOTS) {
        if (!slot->series || cgroup->job.first_ran_at >= slot->since || came_after(slot, cgroup))
            continue;
        if (slot->since != NEVER)
            job_mark(cgroup, JOB_RELOAD);
        else if (!slot->series->event || jobs_require(slot->series->event))
            job_mark(cgroup, JOB_LOST);
    }
}

static void read_counters(struct engine *engine, struct cgroup *cgroup,
                          void (*read)(struct group *, struct counter *))
{
    const struct scope_state *state = &engine->scopes[SCOPE_CGROUP];

    ARRAY_FOREACH (group, state->groups, state->n_groups)
        if (group_counter(*group, cgroup->instance))
            read(*group, group_counter(*group, cgroup->instance));
    job_account(engine, cgroup);
}

/* The kernel's own events may not show a running task's time until it leaves the CPU. */
static bool has_tasks(const struct engine *engine, const struct cgroup *cgroup)
{
    AUTO_CLOSE int directory = cgroup_open_directory(engine, cgroup);
    uint64_t is_populated = 0;

    cgroup_read_number(directory, "cgroup.events", "populated ", &is_populated);
    return is_populated != 0;
}

/* Some of its counters began at joined_at. If it has run at all, it may have run before then. */
static void check_joining(struct engine *engine, struct cgroup *cgroup, enum job_gap gap)
{
    bool may_be_running = !engine->cgroup_bpf && has_tasks(engine, cgroup);

    flush_after(engine, cgroup->joined_at);
    read_counters(engine, cgroup, counter_update);
    cgroup->job.is_missed_unknown = true;
    if (job_check_usage(engine, cgroup) || may_be_running)
        job_mark(cgroup, gap);
    else
        cgroup->idle_until = cgroup->joined_at;
    cgroup->joined_at = 0;
}

int job_open(struct engine *engine, struct cgroup *cgroup)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CGROUP];
    AUTO_CLOSE int directory = cgroup_open_directory(engine, cgroup);
    bool is_first = cgroup->last_plan == 0;

    cgroup->directory = directory;
    if (is_first)
        cgroup->idle_until = clock_now();
    cgroup->last_plan = engine->n_plans;
    ARRAY_FOREACH (group, state->groups, state->n_groups) {
        int r = came_after(&engine->slots[(*group)->members[0]->slot], cgroup)
                    ? 0
                    : counter_open(*group, cgroup->instance);

        if (r == -EMFILE || r == -ENFILE)
            return r;
    }
    cgroup->n_joins += is_first || cgroup->joined_at > 0;
    if (cgroup->joined_at > 0)
        check_joining(engine, cgroup, is_first ? JOB_LATE : JOB_RELOAD);
    return 0;
}

void job_close(struct engine *engine, struct cgroup *cgroup)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CGROUP];

    flush_after(engine, cgroup->gone_by > 0 ? cgroup->gone_by : NEVER);
    read_counters(engine, cgroup, counter_finish);
    ARRAY_FOREACH (item, state->groups, state->n_groups) {
        struct group *group = *item;
        struct counter *counter = group_counter(group, cgroup->instance);

        /* The last total is served even if some CPU is not counting now, since the gaps say so. */
        ARRAY_FOREACH (member, group->members, counter ? group->n_members : 0) {
            struct total *total = series_total(*member, cgroup->instance);

            total->is_live =
                cgroup->gone_by > 0 && (counter->is_open || total->tally.raw.enabled > 0);
        }
        if (counter)
            counter_release(group, counter);
    }
    cgroup->last_plan = 0;
}
