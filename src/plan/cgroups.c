// SPDX-License-Identifier: GPL-2.0-or-later
/* What to count for each cgroup. Each such event takes its share of a source: an ordinary event. */
#include "plan/planner.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "config/presets.h"
#include "host/cgroups.h"

void cgroups_plan_paths(struct plan *plan, const struct config *config, enum bpf_lack lack)
{
    const char *mount = plan->host->cgroup_mount;
    struct plan_cgroups *cgroups = &plan->cgroups;

    cgroups->mount = mount ? xasprintf("%s%s", plan->host->root->prefix, mount) : NULL;
    cgroups->presets = config->cgroups.presets;
    cgroups->max = config->cgroups.max;
    cgroups->keep = config->cgroups.keep * SECOND;

    /* People copy a path from their shell, mount point and all. */
    ARRAY_FOREACH (glob, config->cgroups.globs.items, config->cgroups.globs.count) {
        const char *rest = mount ? text_after(*glob, mount) : NULL;

        if (!rest)
            rest = text_after(*glob, "/sys/fs/cgroup");
        if (!rest || !strchr("/", rest[0]))
            rest = *glob;
        strings_take(&cgroups->globs, xstrdup(rest[0] != '\0' ? rest : "/"));
    }
    cgroups->has_own_paths = cgroups->globs.count > 0;
    cgroups->shares_cheaply = lack == BPF_LACKS_NOTHING;
    ARRAY_FOREACH (name, config->cgroups.cheap_presets.items, config->cgroups.cheap_presets.count)
        if (mount && lack != BPF_LACKS_ALL)
            presets_add(*name, &cgroups->presets, &cgroups->globs, NULL);
}

bool plan_is_rootless(const char *path)
{
    return text_after(path, "/user.slice/") && text_equal(presets_find_kind(path), "containers");
}

bool plan_may_meet_v1(const struct plan *plan)
{
    return plan->cgroups.presets != 0 && text_equal(plan->host->cgroup_mount, CGROUP_HYBRID_MOUNT);
}

static bool is_in_v2(const struct host *host, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", host->cgroup_mount, name);

    return sysroot_enter(host->root, path) != -ENOENT;
}

char *plan_explain_v1(const struct plan *plan)
{
    static const char *const hierarchies[] = {"freezer", "cpuset", "memory", "cpuacct"};

    if (!plan_may_meet_v1(plan))
        return NULL;
    ARRAY_FOREACH (hierarchy, hierarchies, ARRAY_SIZE(hierarchies)) {
        AUTO(strings_clear) struct strings names = {0};

        sysroot_list(plan->host->root, &names, "/sys/fs/cgroup/%s", *hierarchy);
        ARRAY_FOREACH (name, names.items, names.count) {
            const struct v1_tree *tree = presets_find_v1_tree(plan->cgroups.presets, *name);

            if (tree && !(tree->may_use_both && is_in_v2(plan->host, *name)))
                return xasprintf(
                    "%s has its jobs in cgroup v1, under /sys/fs/cgroup/%s, where they "
                    "cannot be followed; boot with systemd.unified_cgroup_hierarchy=1%s",
                    tree->scheduler, *hierarchy, tree->advice);
        }
    }
    return NULL;
}

/* Whether `a` can stand in for `b`, as a pinned counter can for one that is not. */
static bool count_alike(const struct plan_event *a, const struct plan_event *b)
{
    struct encoding unpinned = a->encoding;

    if (!b->encoding.attr.fields.pinned)
        unpinned.attr.fields.pinned = 0;
    return a->verdict == PLAN_COUNT && cpuset_equal(&a->group->cpus, &b->group->cpus) &&
           encoding_equal(&unpinned, &b->encoding);
}

/* A lone event that the file counts already, by that name or another, needs no second counter. */
static const struct plan_event *find_counted(const struct plan *plan,
                                             const struct plan_event *event)
{
    const struct plan_event *named = map_get(&plan->events.by_name, event->name);

    if (event->group->n_members > 1 || event->verdict == PLAN_INVALID)
        return NULL;
    if (named && (named->was_named || text_equal(named->alias, event->name)) && !event->was_named)
        return named;
    if (named)
        return count_alike(named, event) ? named : NULL;
    ARRAY_FOREACH (other, plan->events.items, plan->events.count)
        if (count_alike(*other, event))
            return *other;
    return NULL;
}

/* As in the rest of planning, -EINVAL means that the line is wrong. */
static int check_member(const struct plan_event *source, char **why)
{
    const struct encoding *encoding = &source->encoding;

    if (source->verdict != PLAN_COUNT)
        return fail(why, source->verdict == PLAN_INVALID ? -EINVAL : -ENODEV, "%s", source->reason);
    if (encoding->is_gauge || encoding_is_uncore(encoding))
        return fail(why, -ENODEV,
                    "it measures %s, which no cgroup has to itself; move it to [dynamic], and see "
                    "perfevent.resctrl for a job's energy and memory traffic",
                    encoding->is_gauge ? "a level" : "an uncore unit or a whole package");
    return 0;
}

/* The source's group must be on every CPU that its members' PMUs all serve. */
static int check_source(const struct plan *plan, const struct plan_event *source, char **why)
{
    AUTO(cpuset_clear) struct cpuset served = cpuset_copy(&plan->usable);

    ARRAY_FOREACH (member, source->group->members, source->group->n_members) {
        const struct pmu *pmu = (*member)->encoding.pmu;
        AUTO(cpuset_clear) struct cpuset before = served;
        int r = check_member(*member, why);

        served = cpuset_common(&before, pmu && pmu->reach == PMU_CORE ? &pmu->cpus : &before);
        if (r < 0)
            return r;
    }
    if (!cpuset_equal(&source->group->cpus, &served))
        return fail(why, -ENODEV, "%s counts it on only some CPUs; remove that placement",
                    LINE_WORDS(source->origin));
    if (!plan->cgroups.mount)
        return fail(why, -ENODEV,
                    "this host has no cgroup v2 at /sys/fs/cgroup or /sys/fs/cgroup/unified; mount "
                    "it, or boot with systemd.unified_cgroup_hierarchy=1");
    if (plan->cgroups.globs.count == 0)
        return fail(why, -ENODEV,
                    "[cgroup] names no cgroups; add preset=slurm, or a path such as "
                    "/system.slice/*.service");
    return 0;
}

/* In perfevent.event.state, the cgroups' event E is the instance cgroup.E. */
static const char *find_taken_instance(const struct plan *plan, const struct plan_group *group,
                                       const struct plan_event *event)
{
    AUTO_FREE char *instance = xasprintf("cgroup.%s", event->name);
    const struct plan_event *other = map_get(&plan->events.by_name, instance);

    if (!other)
        other = plan_group_member(group, instance);
    if (other)
        return other->name;
    if (strncmp(event->name, "cgroup.", strlen("cgroup.")) == 0 &&
        map_get(&plan->cgroup_events.by_name, event->name + strlen("cgroup.")))
        return event->name;
    return NULL;
}

static int check_names(const struct plan *plan, const struct plan_group *group, char **why)
{
    size_t count = plan->cgroup_events.count;

    ARRAY_FOREACH (member, group->members, group->n_members) {
        const char *taken = find_taken_instance(plan, group, *member);

        if (taken)
            return fail(why, -EINVAL,
                        "%s would name both an event and an event of [cgroup]; give one another "
                        "name with name=",
                        taken);
        if (!map_get(&plan->cgroup_events.by_name, (*member)->name))
            count++;
    }
    if (count > CONFIG_MAX_CGROUP_EVENTS)
        return fail(why, -EINVAL, "this would pass the limit of %d events in [cgroup]",
                    CONFIG_MAX_CGROUP_EVENTS);
    return 0;
}

static struct plan_event *add_event(struct plan *plan, const struct plan_event *written)
{
    struct plan_group *group = plan_group_new(SCOPE_CGROUP);
    struct plan_event *event = xcalloc(1, sizeof(*event));

    *event = (struct plan_event){xstrdup(written->name), .origin = written->origin, .group = group,
                                 .encoding.spelling = xstrdup(written->encoding.spelling)};
    plan_group_append(group, event);
    events_add(&plan->cgroup_events, group);
    return event;
}

void cgroups_plan_group(struct planner *planner, struct plan_group *group)
{
    struct plan *plan = planner->plan;
    const struct plan_event *leader = group->members[0];
    const struct plan_event *counted = find_counted(plan, leader);
    size_t first = plan->cgroup_events.count;
    AUTO_FREE char *why = NULL;
    int r = check_names(plan, group, &why);

    if (r == 0) {
        ARRAY_FOREACH (member, group->members, group->n_members)
            if (!map_get(&plan->cgroup_events.by_name, (*member)->name))
                add_event(plan, *member);
        r = check_source(plan, counted ? counted : leader, &why);
    }
    if (r < 0 && !leader->has_syntax_error)
        diag_add(planner->diags, r == -EINVAL ? DIAG_ERROR : DIAG_UNAVAILABLE, leader->origin,
                 "%s: %s", leader->encoding.spelling, why);
    if (r < 0 || counted)
        plan_group_free(group);
    else if (!events_merge(&plan->events, group, planner->diags))
        r = fail(&why, -EINVAL, "another event has its name; give one another with name=");

    for (size_t i = first; i < plan->cgroup_events.count; i++) {
        struct plan_event *event = plan->cgroup_events.items[i];

        if (r < 0)
            plan_group_withdraw(event, r == -EINVAL ? PLAN_INVALID : PLAN_UNAVAILABLE, why);
        else
            event->source = counted ? counted : map_get(&plan->events.by_name, event->name);
    }
}

static struct plan_event *first_with_source(const struct plan_events *events,
                                            const struct plan_event *source)
{
    ARRAY_FOREACH (event, events->items, events->count)
        if ((*event)->source == source)
            return *event;
    return NULL;
}

/* Such a line says nothing if it does not hold, since that is usual. */
void cgroups_plan_if_cheap(struct planner *planner, struct plan_group *group)
{
    struct plan *plan = planner->plan;
    const struct plan_event *written = group->members[0], *counted = find_counted(plan, written);

    if (plan->cgroups.shares_cheaply && counted && check_source(plan, counted, NULL) == 0 &&
        check_names(plan, group, NULL) == 0 && !first_with_source(&plan->cgroup_events, counted) &&
        !map_get(&plan->cgroup_events.by_name, written->name)) {
        struct plan_event *event = add_event(plan, written);

        event->source = counted;
        event->is_if_cheap = true;
    }
    plan_group_free(group);
}

/* The sources that a formula adds to those of [cgroup]. */
struct new_sources {
    const struct plan_event *items[CONFIG_MAX_CGROUP_EVENTS];
    size_t count;
};

static int add_source(const struct plan *plan, const struct plan_event *source,
                      struct new_sources *added, char **why)
{
    const struct plan_events *events = &plan->cgroup_events;

    if (first_with_source(events, source))
        return 0;
    ARRAY_FOREACH (other, added->items + 0, added->count)
        if (*other == source)
            return 0;
    if (check_source(plan, source, why) < 0)
        return -ENODEV;
    if (map_get(&events->by_name, source->name) || find_taken_instance(plan, source->group, source))
        return fail(why, -EEXIST, "another event of [cgroup] has the name %s", source->name);
    if (events->count + added->count == CONFIG_MAX_CGROUP_EVENTS)
        return fail(why, -E2BIG,
                    "its events would pass the limit of %d for cgroups; list it sooner",
                    CONFIG_MAX_CGROUP_EVENTS);
    added->items[added->count++] = source;
    return 0;
}

/* Each source's leader is added too, or the kernel's cgroup events could not be a group. */
int cgroups_plan_for_formula(struct plan *plan, const struct plan_event *const *sources,
                             size_t count, char **why)
{
    const struct plan_events *events = &plan->cgroup_events;
    struct new_sources added = {.count = 0};

    if (plan->cgroups.globs.count == 0 ||
        !(plan->cgroups.has_own_paths || plan->cgroups.shares_cheaply))
        return -ENOENT;
    ARRAY_FOREACH (source, sources, count)
        if (add_source(plan, (*source)->group->members[0], &added, why) < 0 ||
            add_source(plan, *source, &added, why) < 0)
            return -ENODEV;
    ARRAY_FOREACH (source, added.items + 0, added.count) {
        struct plan_event *event = add_event(plan, *source);

        event->source = *source;
        event->is_for_formula = true;
        event->is_if_cheap = !plan->cgroups.has_own_paths;
    }

    /* A formula's text names the source, and must hold for the cgroups' metrics too. */
    ARRAY_FOREACH (source, sources, count) {
        struct plan_event *event = first_with_source(events, *source);

        if (!event->alias && !map_get(&events->by_name, (*source)->name))
            event->alias = xstrdup((*source)->name);
    }
    return 0;
}

static void copy_source(struct planner *planner, struct plan_event *event)
{
    struct plan_event *source = map_get(&planner->plan->events.by_name, event->source->name);
    AUTO_FREE char *why = NULL;

    if (source->verdict != PLAN_COUNT) {
        plan_group_withdraw(event, source->verdict, source->reason);
    } else if (planner_reserve_id(planner, FAMILY_CGROUP_EVENT, event->name, &why) < 0) {
        plan_group_withdraw(event, PLAN_UNAVAILABLE, why);
        event_report(event, planner->diags);
    }
    if (event->verdict != PLAN_COUNT) {
        event->source = NULL;
        return;
    }
    source->is_source = true;
    encoding_clear(&event->encoding);
    event->encoding = encoding_copy(&source->encoding);
    event->group->cpus = cpuset_copy(&source->group->cpus);
}

/* Events whose sources share a group form one too, if the leader is among them. Else NULL. */
static const struct plan_event *leader_of(const struct plan_events *events,
                                          const struct plan_event *event)
{
    if (!event->source || first_with_source(events, event->source) != event)
        return NULL;
    return first_with_source(events, event->source->group->members[0]);
}

void cgroups_plan_finish(struct planner *planner)
{
    struct plan_events *events = &planner->plan->cgroup_events;
    struct plan_events *joined = &planner->plan->kernel_cgroup_events;

    ARRAY_FOREACH (event, events->items, events->count)
        if ((*event)->source)
            copy_source(planner, *event);
    ARRAY_FOREACH (event, events->items, events->count) {
        const struct plan_event *leader = leader_of(events, *event);
        struct plan_group *group;

        if (leader && leader != *event)
            continue;
        group = plan_group_new(SCOPE_CGROUP);
        group->cpus = cpuset_copy(&(*event)->group->cpus);
        *ARRAY_APPEND(joined->groups, joined->n_groups) = group;
        if (!leader) {
            plan_group_append(group, *event);
            continue;
        }
        ARRAY_FOREACH (source, leader->source->group->members, leader->source->group->n_members)
            if (first_with_source(events, *source))
                plan_group_append(group, first_with_source(events, *source));
    }
}
