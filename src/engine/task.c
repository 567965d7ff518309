// SPDX-License-Identifier: GPL-2.0-or-later
/* The methods that count a command or a running process, with the children that it starts. */
#include "engine/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A task's counter follows it on one kind of core only, so a generic group needs one for each. */
struct task_counter {
    struct perf_group **groups; /* For each thread in turn, one for each kind. */
    size_t count;
    size_t n_kinds;
};

bool attr_leave_out_kernel(union perf_attr *attr)
{
    struct perf_event_attr *fields = &attr->fields;
    bool is_scheduler =
        fields->type == PERF_TYPE_SOFTWARE && (fields->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                               fields->config == PERF_COUNT_SW_CPU_MIGRATIONS);

    if (fields->exclude_user || is_scheduler || fields->type == PERF_TYPE_TRACEPOINT)
        return false;
    fields->exclude_kernel = fields->exclude_hv = 1;
    return true;
}

static bool serves_only_some(const struct host *host, const struct pmu *pmu)
{
    AUTO(cpuset_clear) struct cpuset others = {0};

    if (!pmu || pmu->reach != PMU_CORE || pmu->cpus.n_ranges == 0)
        return false;
    others = cpuset_without(&host->topology.online, &pmu->cpus);
    return others.n_ranges > 0;
}

/* `core` is the kind of core that it is to count on, or NULL if there is only one kind. */
static int open_on(struct group *group, struct task_counter *task, pid_t thread,
                   const struct pmu *core, bool is_user_only)
{
    struct perf_target target = {PERF_TASK, thread, -1};
    union perf_attr attrs[PERF_MAX_GROUP];
    struct perf_group *perf;
    int r;

    group_attrs(group, attrs);
    for (size_t i = 0; i < group->n_members; i++) {
        struct perf_event_attr *attr = &attrs[i].fields;

        if (core && perf_attr_is_generic(&attrs[i]))
            attr->config = (uint64_t) core->type << PMU_TYPE_SHIFT | (uint32_t) attr->config;
        group->members[i]->is_user_only = is_user_only && !attr->exclude_kernel;
        group->failed_member = i;
        if (is_user_only && !attr_leave_out_kernel(&attrs[i]))
            return -EACCES;
    }
    r = perf_group_open(attrs, group->n_members, target, &perf, &group->failed_member);
    if (r == 0)
        *ARRAY_APPEND(task->groups, task->count) = perf;
    return r;
}

static void task_close(struct group *group, struct counter *counter)
{
    struct task_counter *task = take_pointer(&counter->handle);

    (void) group;
    ARRAY_FOREACH (perf, task->groups, task->count)
        perf_group_close(*perf);
    free(task->groups);
    free(task);
}

/* `own_core` is the one kind of core that can count the group, or NULL. */
static int open_thread(struct group *group, struct task_counter *task, pid_t thread,
                       const struct pmu *own_core, bool is_user_only)
{
    const struct host *host = group->engine->plan->host;
    size_t before = task->count;
    bool has_generic = false;
    int r = 0;

    ARRAY_FOREACH (member, group->plan->members, group->n_members)
        has_generic |= perf_attr_is_generic(&(*member)->encoding.attr);
    if (has_generic && !own_core)
        ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
            if (r == 0 && serves_only_some(host, pmu))
                r = open_on(group, task, thread, pmu, is_user_only);
    if (r == 0 && task->count == before)
        r = open_on(group, task, thread, own_core, is_user_only);
    if (r == 0)
        task->n_kinds = task->count - before;
    while (r < 0 && task->count > before)
        perf_group_close(task->groups[--task->count]);
    return r;
}

static int open_threads(struct group *group, struct counter *counter, bool is_user_only)
{
    const struct engine_options *options = &group->engine->options;
    struct task_counter *task = counter->handle = xcalloc(1, sizeof(*task));
    const struct pmu *own_core = NULL;
    int r = 0;

    ARRAY_FOREACH (member, group->plan->members, group->n_members)
        if (serves_only_some(group->engine->plan->host, (*member)->encoding.pmu))
            own_core = (*member)->encoding.pmu;

    if (options->n_threads == 0)
        r = open_thread(group, task, options->task, own_core, is_user_only);

    /* A thread that has ended has nothing more to count. */
    ARRAY_FOREACH (thread, options->threads, options->n_threads)
        if (r == 0 || r == -ESRCH)
            r = open_thread(group, task, *thread, own_core, is_user_only);
    if (r == -ESRCH && task->count > 0)
        r = 0;

    ARRAY_FOREACH (member, group->members, group->n_members) {
        (*member)->is_partial = r == 0 && own_core;
        if (r < 0)
            (*member)->is_user_only = false;
    }
    if (r < 0)
        task_close(group, counter);
    return r;
}

/* An ordinary user may count only user mode. */
static int task_open(struct group *group, struct counter *counter)
{
    int r = open_threads(group, counter, false);

    if (!perf_is_denial(r))
        return r;
    r = open_threads(group, counter, true);

    /* Some PMUs cannot tell the modes apart. */
    if (r == -EINVAL && !encoding_is_core(&group->plan->members[group->failed_member]->encoding,
                                          group->engine->plan->host))
        return -EACCES;
    return r;
}

/* Each kind of core's counter was enabled throughout, and ran while its thread was on that kind. */
static int task_read(struct group *group, struct counter *counter, struct perf_reading *ret)
{
    const struct task_counter *task = counter->handle;
    uint64_t enabled = 0; /* Of the thread in hand. */

    memset(ret, 0, group->n_members * sizeof(*ret));
    for (size_t index = 0; index < task->count; index++) {
        struct perf_reading more[PERF_MAX_GROUP];
        int r = perf_group_read(task->groups[index], more);

        if (r < 0)
            return r;
        enabled = MAX(enabled, more[0].enabled);
        for (size_t i = 0; i < group->n_members; i++) {
            more[i].enabled = (index + 1) % task->n_kinds == 0 ? enabled : 0;
            perf_reading_add(&ret[i], &more[i]);
        }
        if ((index + 1) % task->n_kinds == 0)
            enabled = 0;
    }
    return 0;
}

static int threads_enable(struct counter *counter, bool on)
{
    const struct task_counter *task = counter->handle;
    int r = 0;

    ARRAY_FOREACH (perf, task->groups, task->count)
        if (r == 0)
            r = perf_enable((*perf)->fds[0], on);
    return r;
}

const struct method task_method = {task_open, task_read, task_close};
const struct method threads_method = {task_open, task_read, task_close, threads_enable};
