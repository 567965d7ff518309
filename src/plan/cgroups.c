// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/cgroups.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "plan/merge.h"

void plan_cgroups_start(struct plan *plan, const struct config *config)
{
    const char *mount = plan->host->cgroup_mount;
    struct plan_cgroups *cgroups = &plan->cgroups;

    cgroups->mount = mount ? xasprintf("%s%s", plan->host->root->prefix, mount) : NULL;
    cgroups->most = config->cgroups.most;
    cgroups->keep = config->cgroups.keep * SECOND;

    /* People copy a path from their shell, mount point and all. */
    ARRAY_FOREACH (glob, config->cgroups.globs.items, config->cgroups.globs.count) {
        const char *rest = mount ? text_after(*glob, mount) : NULL;

        if (!rest)
            rest = text_after(*glob, "/sys/fs/cgroup");
        strings_take(&cgroups->globs, xstrdup(rest && strchr("/", rest[0]) ? rest : *glob));
    }
}

void plan_cgroups_clear(struct plan_cgroups *cgroups)
{
    ARRAY_FOREACH (event, cgroups->events, cgroups->n_events) {
        free(event->name);
        free(event->reason);
    }
    free(cgroups->events);
    strings_clear(&cgroups->globs);
    free(cgroups->mount);
}

const struct plan_cgroup_event *plan_cgroup_event_named(const struct plan *plan, const char *name)
{
    ARRAY_FOREACH (event, plan->cgroups.events, plan->cgroups.n_events)
        if (strcmp(event->name, name) == 0)
            return event;
    return NULL;
}

const struct plan_cgroup_event *plan_cgroup_event_of(const struct plan *plan,
                                                     const struct plan_event *source)
{
    ARRAY_FOREACH (event, plan->cgroups.events, plan->cgroups.n_events)
        if (event->source == source)
            return event;
    return NULL;
}

/* Whether `a` can stand in for `b`, as a pinned counter can for one that is not. */
static bool count_alike(const struct plan_event *a, const struct plan_event *b)
{
    union perf_attr attr = a->event.attr;

    attr.fields.pinned &= b->event.attr.fields.pinned;
    return a->verdict == PLAN_COUNT && cpuset_equal(&a->cpus, &b->cpus) &&
           memcmp(attr.words, b->event.attr.words, sizeof(attr.words)) == 0;
}

/* A lone event that the file counts already, by that name or another, needs no second counter. */
static const struct plan_event *find_twin(const struct plan *plan, const struct plan_event *event)
{
    const struct plan_event *named = map_get(&plan->by_name, event->name);

    if (event->next || event->verdict == PLAN_INVALID)
        return NULL;
    if (named && named->was_named && !event->was_named)
        return named;
    if (named)
        return count_alike(named, event) ? named : NULL;
    ARRAY_FOREACH (other, plan->events, plan->n_events)
        if (count_alike(*other, event))
            return *other;
    return NULL;
}

static int check_member(const struct plan_event *source, char **why)
{
    const struct event *event = &source->event;

    if (source->verdict != PLAN_COUNT)
        return fail(why, source->verdict == PLAN_INVALID ? -EINVAL : -ENODEV, "%s", source->reason);
    if (event->is_gauge || event_is_package_wide(event))
        return fail(why, -ENODEV,
                    "it measures %s, which no cgroup has to itself; move it to [dynamic], and see "
                    "perfevent.resctrl for a job's energy and memory traffic",
                    event->is_gauge ? "a level" : "an uncore unit or a whole package");
    return 0;
}

/* A group is on the CPUs that each of its members' PMUs serves. */
static int check_sources(const struct plan *plan, const struct plan_event *source, char **why)
{
    AUTO(cpuset_clear) struct cpuset served = {0};

    cpuset_add_all(&served, &plan->usable);
    for (const struct plan_event *member = source->leader; member; member = member->next) {
        const struct pmu *pmu = member->event.pmu;
        AUTO(cpuset_clear) struct cpuset before = served;
        int r = check_member(member, why);

        served = cpuset_common(&before, pmu && pmu->reach == PMU_CORE ? &pmu->cpus : &before);
        if (r < 0)
            return r;
    }
    if (!cpuset_equal(&source->cpus, &served))
        return fail(why, -ENODEV, "line %u counts it on only some CPUs; remove that placement",
                    source->line);
    if (!plan->cgroups.mount)
        return fail(why, -ENODEV,
                    "this host has no cgroup v2 at /sys/fs/cgroup or /sys/fs/cgroup/unified; mount "
                    "it, or boot with systemd.unified_cgroup_hierarchy=1");
    if (plan->cgroups.globs.count == 0)
        return fail(why, -ENODEV,
                    "[cgroup] names no cgroups; add a line such as /system.slice/*.service");
    return 0;
}

static int check_room(const struct plan *plan, const struct plan_event *leader, char **why)
{
    size_t count = plan->cgroups.n_events;

    for (const struct plan_event *member = leader; member; member = member->next)
        count += !plan_cgroup_event_named(plan, member->name);
    if (count > CONFIG_MAX_CGROUP_EVENTS)
        return fail(why, -EINVAL, "this would pass the limit of %d events in [cgroup]",
                    CONFIG_MAX_CGROUP_EVENTS);
    return 0;
}

static void free_group(struct plan_event *leader)
{
    for (struct plan_event *member = leader, *next; member; member = next) {
        next = member->next;
        plan_event_free(member);
    }
}

void plan_cgroups_add(struct plan *plan, struct plan_event *leader, struct diags *diags)
{
    const struct plan_event *twin = find_twin(plan, leader);
    struct plan_cgroups *cgroups = &plan->cgroups;
    size_t first = cgroups->n_events;
    AUTO_FREE char *why = NULL;
    int r;

    if (check_room(plan, leader, &why) < 0) {
        diag_add(diags, DIAG_ERROR, leader->line, "%s: %s", leader->event.spelling, why);
        free_group(leader);
        return;
    }
    r = check_sources(plan, twin ? twin : leader, &why);
    for (const struct plan_event *member = leader; member; member = member->next)
        if (!plan_cgroup_event_named(plan, member->name))
            *ARRAY_APPEND(cgroups->events, cgroups->n_events) =
                (struct plan_cgroup_event){xstrdup(member->name), member->line};

    /* A line that the parser refused has been reported. */
    if (r < 0 && !leader->is_misread)
        diag_add(diags, r == -EINVAL ? DIAG_ERROR : DIAG_UNAVAILABLE, leader->line, "%s: %s",
                 leader->event.spelling, why);
    if (r < 0 || twin)
        free_group(leader);
    else if (!plan_merge(plan, leader, diags))
        r = fail(&why, -EINVAL, "another event has its name; give one another with name=");

    for (size_t i = first; i < cgroups->n_events; i++) {
        struct plan_cgroup_event *event = &cgroups->events[i];

        event->is_invalid = r == -EINVAL;
        if (r < 0)
            event->reason = xstrdup(why);
        else
            event->source = twin ? twin : map_get(&plan->by_name, event->name);
    }
}
