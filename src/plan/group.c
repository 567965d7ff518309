// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/group.h"

#include <errno.h>
#include <string.h>

/* Intel's event 0 with these unit masks is read from one register, which the slots counter owns. */
enum {
    SLOTS_CONFIG = 0x400,
    FIRST_TOPDOWN_CONFIG = 0x8000,
    LAST_TOPDOWN_CONFIG = 0x8700,
};

bool event_needs_slots(const struct event *event)
{
    uint64_t config = event->attr.fields.config;

    return config % 0x100 == 0 && config >= FIRST_TOPDOWN_CONFIG && config <= LAST_TOPDOWN_CONFIG &&
           event->pmu && pmu_find_event(event->pmu, "slots");
}

static int check_topdown(const struct plan_event *member, char **why)
{
    const struct event *event = &member->event;
    const struct perf_event_attr *leader = &member->leader->event.attr.fields;

    if (!event_needs_slots(event) ||
        (leader->type == event->attr.fields.type && leader->config == SLOTS_CONFIG))
        return 0;
    return fail(why, -ENODEV, "it counts only in a group that slots leads; write {%s.slots,%s}",
                event->pmu->name, event->spelling);
}

/* `cpus` starts as the leader's, and ends as those that all so far can use. */
static int check_member(const struct plan_event *member, struct cpuset *cpus, char **why)
{
    const struct plan_event *leader = member->leader;
    AUTO(cpuset_clear) struct cpuset before = *cpus;

    *cpus = cpuset_common(&before, &member->cpus);
    if (member->verdict != PLAN_COUNT)
        return fail(why, member->verdict == PLAN_INVALID ? -EINVAL : -ENODEV, "%s", member->reason);
    if (leader->next && member->event.attr.fields.type == EVENT_TYPE_RAPL)
        return fail(why, -EINVAL, "a RAPL event cannot be in a group; give it a line of its own");
    if (member != leader && member->event.attr.fields.pinned)
        return fail(why, -EINVAL, "only a whole group can be pinned; write :D after the }");
    if (cpus->n_ranges == 0)
        return fail(why, -ENODEV, "it shares no CPU with the members before it; group it apart");
    return check_topdown(member, why);
}

static const struct plan_event *find_repeat(const struct plan_event *leader)
{
    for (const struct plan_event *member = leader; member; member = member->next)
        for (const struct plan_event *other = leader; other != member; other = other->next)
            if (strcmp(other->name, member->name) == 0)
                return member;
    return NULL;
}

const struct plan_event *group_settle(struct plan_event *leader)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    AUTO_FREE char *names = NULL;
    AUTO_FREE char *why = NULL;
    const struct plan_event *culprit = find_repeat(leader);
    bool is_partial = leader->reason != NULL; /* With no culprit, it had to leave CPUs out. */
    int r = 0;

    if (culprit)
        r = fail(&why, -EINVAL, "it is in the group twice; give one another name with name=");
    cpuset_add_all(&cpus, &leader->cpus);
    for (const struct plan_event *member = leader; member; member = member->next) {
        text_append(&names, " ", "%s", member->name);
        if (r == 0 && (r = check_member(member, &cpus, &why)) < 0)
            culprit = member;
    }

    for (struct plan_event *member = leader; member; member = member->next) {
        member->group = leader->next ? xstrdup(names) : NULL;
        cpuset_clear(&member->cpus);
        if (!culprit) {
            cpuset_add_all(&member->cpus, &cpus);
            continue;
        }
        member->verdict = r == -EINVAL ? PLAN_INVALID : PLAN_UNAVAILABLE;
        if (member == culprit)
            fail(&member->reason, r, "%s", why);
        else
            fail(&member->reason, r, "its group's member %s cannot count: %s",
                 culprit->event.spelling, why);
    }

    return !culprit && is_partial ? leader : culprit;
}
