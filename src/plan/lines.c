// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "plan/cgroups.h"
#include "plan/group.h"
#include "plan/merge.h"
#include "plan/pattern.h"
#include "plan/place.h"

struct draft {
    struct plan *plan;
    struct resolver *resolver;
    const struct config_line *line;
    enum section_kind section;
    unsigned turn;
};

/* `member` is the line itself, or one of its group. */
static struct plan_event *plan_event(const struct draft *draft, const struct config_line *member)
{
    struct plan_event *event = xcalloc(1, sizeof(*event));
    AUTO_FREE char *why = NULL;
    int r = event_resolve(draft->resolver, member, draft->section == SECTION_DYNAMIC, &event->event,
                          &why);

    event->line = member->number;
    event->name =
        name_from(member->name ? member->name : event->event.spelling, draft->plan->naming);
    event->is_misread = member->error != NULL;
    event->was_named = member->name != NULL;
    event->was_placed = draft->line->placement != PLACE_DEFAULT;
    event->leader = event;
    if (!member->error && (r == 0 || member->name) && name_check(event->name, &why) < 0)
        r = -EINVAL;
    event->is_resolved = r == 0;
    event->was_denied = r == -EACCES;
    if (event->is_resolved)
        r = place_event(draft->plan, &event->event, draft->line, draft->turn, &event->cpus, &why);
    if (event->cpus.n_ranges == 0)
        event->verdict = r == -EINVAL ? PLAN_INVALID : PLAN_UNAVAILABLE;
    if (r < 0)
        event->reason = take_pointer(&why);
    return event;
}

/* A lone event is a group of one. With a PMU, that stands in for the members' patterns. */
static void add_group(const struct draft *draft, const struct config_line *members,
                      size_t n_members, const struct pmu *pmu)
{
    struct plan_event *leader = NULL, *last = NULL;
    const struct plan_event *troubled = NULL;

    ARRAY_FOREACH (member, members, n_members) {
        AUTO(pmu_list_clear) struct pmu_list matches = {0};
        AUTO(instance_clear) struct instance instance = {0};
        const struct pmu *matched = NULL;
        struct plan_event *event;

        if (pmu)
            matches = pattern_match(&draft->plan->host->pmus, member->event);
        ARRAY_FOREACH (match, matches.items, matches.count)
            matched = *match == pmu ? pmu : matched;
        instance_make(&instance, member, matched);
        event = plan_event(draft, &instance.line);
        event->is_from_pattern = matched != NULL;
        if (last)
            last->next = event;
        leader = leader ? leader : event;
        event->leader = leader;
        last = event;
        draft->resolver->leader_pmu = leader->event.pmu;
    }
    draft->resolver->leader_pmu = NULL;
    if (!leader)
        return;

    if (!leader->is_misread)
        troubled = group_settle(leader);
    if (draft->section == SECTION_CGROUP) {
        plan_cgroups_add(draft->plan, leader, draft->resolver->diags);
        return;
    }
    if (troubled)
        plan_report(troubled, draft->resolver->diags);
    plan_merge(draft->plan, leader, draft->resolver->diags);
}

void plan_add_line(struct plan *plan, struct resolver *resolver, const struct config_line *line,
                   enum section_kind section, unsigned turn)
{
    const struct draft draft = {plan, resolver, line, section, turn};
    bool is_group = line->n_members > 0 && !line->error;
    const struct config_line *members = is_group ? line->members : line;
    size_t n_members = is_group ? line->n_members : 1;
    AUTO(pmu_list_clear) struct pmu_list pmus = {0};

    ARRAY_FOREACH (member, members, n_members)
        if (pmus.count == 0 && !line->error)
            pmus = pattern_match(&plan->host->pmus, member->event);

    if (plan->n_events + n_members * pmus.count > CONFIG_MAX_LINES ||
        plan->n_events + n_members > CONFIG_MAX_LINES)
        diag_add(resolver->diags, DIAG_ERROR, line->number,
                 "%s: this would pass the limit of %d events", line->event, CONFIG_MAX_LINES);
    else if (pmus.count == 0)
        add_group(&draft, members, n_members, NULL);
    else
        ARRAY_FOREACH (pmu, pmus.items, pmus.count)
            add_group(&draft, members, n_members, *pmu);
}
