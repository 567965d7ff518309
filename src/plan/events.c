// SPDX-License-Identifier: GPL-2.0-or-later
/* From a line to a group of events, and from groups to the plan's list of names. */
#include "plan/planner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/spell.h"

/* A line's one event or, if it is a sound group, its members. */
static const struct config_line *members_of(const struct config_line *line, size_t *ret_count)
{
    bool is_group = line->n_members > 0 && !line->error;

    *ret_count = is_group ? line->n_members : 1;
    return is_group ? line->members : line;
}

const struct pmu_list *line_pmus(struct planner *planner, const struct config_line *line)
{
    const struct pmu_list *pmus = pattern_match(&planner->resolver, "");
    size_t n_members;
    const struct config_line *members = members_of(line, &n_members);

    ARRAY_FOREACH (member, members, n_members)
        if (pmus->count == 0 && !line->error)
            pmus = pattern_match(&planner->resolver, member->event);
    return pmus;
}

static bool stands_for(struct planner *planner, const char *spelling, const struct pmu *pmu)
{
    const struct pmu_list *matches = pattern_match(&planner->resolver, spelling);

    for (size_t i = 0; i < matches->count; i++)
        if (matches->items[i] == pmu)
            return true;
    return false;
}

/* For a pattern that matches `pmu`, name=N becomes N.PMU. */
static struct plan_event *event_from(struct planner *planner, struct lookup lookup,
                                     const struct pmu *pmu)
{
    const struct config_line *line = lookup.line;
    struct plan_event *event = xcalloc(1, sizeof(*event));
    AUTO_FREE char *spelling = NULL;
    AUTO_FREE char *given = NULL;

    event->origin = line->origin;
    event->has_syntax_error = line->error != NULL;
    event->was_named = line->name != NULL;
    event->is_from_pattern = pmu && stands_for(planner, line->event, pmu);
    spelling = event->is_from_pattern ? pattern_expand(line->event, pmu) : xstrdup(line->event);
    lookup.spelling = spelling;
    if (line->name)
        given = event->is_from_pattern ? xasprintf("%s.%s", line->name, pmu->name)
                                       : xstrdup(line->name);

    event->resolution = resolve(&lookup, &event->encoding, &event->reason);
    event->name = name_from(given ? given : event->encoding.spelling, planner->options->naming);
    if (line->alias && !line->error)
        event->alias = name_from(line->alias, planner->options->naming);
    if (event->resolution == RESOLVE_FOUND)
        free_pointer(&event->reason);
    return event;
}

static void event_free(struct plan_event *event)
{
    encoding_clear(&event->encoding);
    coverage_clear(&event->coverage);
    free(event->reason);
    free(event->alias);
    free(event->name);
    free(event);
}

void event_report(const struct plan_event *event, struct diags *diags)
{
    diag_add(diags, event->verdict == PLAN_INVALID ? DIAG_ERROR : DIAG_UNAVAILABLE, event->origin,
             "%s: %s", event->encoding.spelling, event->reason);
}

bool event_is_part_of(const struct plan_event *event, const char *name)
{
    return event->is_from_pattern && event->was_named &&
           strncmp(event->name, name, strlen(name)) == 0 && event->name[strlen(name)] == '.';
}

struct plan_group *plan_group_new(enum scope scope)
{
    struct plan_group *group = xcalloc(1, sizeof(*group));

    group->scope = scope;
    return group;
}

void plan_group_append(struct plan_group *group, struct plan_event *event)
{
    *ARRAY_APPEND(group->members, group->n_members) = event;
    text_append(&group->key, " ", "%s", event->name);
}

void plan_group_add(const struct plan *plan, struct plan_group *group, struct plan_event *event,
                    const struct config_line *line, unsigned position)
{
    AUTO(cpuset_clear) struct cpuset before = group->cpus;
    AUTO(cpuset_clear) struct cpuset own = {0};

    event->group = group;
    event->was_placed = line->placement != PLACE_DEFAULT;
    event->has_cpu_list = line->placement == PLACE_LIST;
    if (event->resolution == RESOLVE_FOUND)
        place_event(plan, &event->encoding, line, position, &own, &event->reason);
    if (own.n_ranges == 0)
        event->verdict = event->resolution == RESOLVE_INVALID ? PLAN_INVALID : PLAN_UNAVAILABLE;

    group->cpus = cpuset_common(group->n_members > 0 ? &before : &own, &own);
    if (event->verdict == PLAN_COUNT && group->cpus.n_ranges == 0 && before.n_ranges > 0) {
        event->verdict = PLAN_UNAVAILABLE;
        set_reason(&event->reason, "it shares no CPU with the members before it; group it apart");
    }
    plan_group_append(group, event);
}

/* -EINVAL means that the line is wrong, and any other error that this host cannot count it. */
static int check_member(const struct plan_event *member, char **why)
{
    const struct plan_group *group = member->group;
    const struct encoding *encoding = &member->encoding;
    const struct encoding *leader = &group->members[0]->encoding;

    if (member->verdict != PLAN_COUNT)
        return fail(why, member->verdict == PLAN_INVALID ? -EINVAL : -ENODEV, "%s", member->reason);
    if (group->n_members > 1 && encoding->kind == ENCODING_RAPL)
        return fail(why, -EINVAL, "a RAPL event cannot be in a group; give it a line of its own");
    if (member != group->members[0] && encoding->attr.fields.pinned)
        return fail(why, -EINVAL, "only a whole group can be pinned; write :D after the }");
    if (encoding_needs_slots(encoding) &&
        (leader->attr.fields.type != encoding->attr.fields.type || !encoding_is_slots(leader)))
        return fail(why, -ENODEV, "it counts only in a group that slots leads; write {%s.slots,%s}",
                    encoding->pmu->name, encoding->spelling);
    return 0;
}

void plan_group_withdraw(struct plan_event *failed_member, enum verdict verdict, const char *why)
{
    struct plan_group *group = failed_member->group;

    ARRAY_FOREACH (member, group->members, group->n_members) {
        (*member)->verdict = verdict;
        coverage_clear(&(*member)->coverage);
        if (*member == failed_member)
            set_reason(&(*member)->reason, "%s", why);
        else
            set_reason(&(*member)->reason, "its group's member %s cannot count: %s",
                       failed_member->encoding.spelling, why);
    }
    cpuset_clear(&group->cpus);
    free_pointer(&group->meters);
    group->n_meters = 0;
}

const struct plan_event *plan_group_settle(struct plan_group *group)
{
    ARRAY_FOREACH (member, group->members, group->n_members) {
        AUTO_FREE char *why = NULL;
        int r = check_member(*member, &why);

        if (r < 0) {
            plan_group_withdraw(*member, r == -EINVAL ? PLAN_INVALID : PLAN_UNAVAILABLE, why);
            return *member;
        }
    }

    /* A group that counts has a reason if it had to leave CPUs out. */
    return group->members[0]->reason ? group->members[0] : NULL;
}

struct plan_event *plan_group_member(const struct plan_group *group, const char *name)
{
    ARRAY_FOREACH (member, group->members, group->n_members)
        if (strcmp((*member)->name, name) == 0)
            return *member;
    return NULL;
}

/* Fails if a member's name cannot be a metric's. An unknown event's own reason says more. */
static int check_names(const struct plan_group *group, struct diags *diags)
{
    ARRAY_FOREACH (item, group->members, group->n_members) {
        const struct plan_event *member = *item;
        bool is_unknown = member->resolution != RESOLVE_FOUND && !member->was_named;
        AUTO_FREE char *why = NULL;

        if (name_check(member->name, &why) == 0)
            continue;
        if (!member->has_syntax_error)
            diag_add(diags, DIAG_ERROR, member->origin, "%s: %s", member->encoding.spelling,
                     is_unknown ? member->reason : why);
        return -EINVAL;
    }
    return 0;
}

struct plan_group *plan_group_from_line(struct planner *planner, const struct config_line *line,
                                        enum section_kind section, unsigned position,
                                        const struct pmu *pmu)
{
    struct lookup lookup = {&planner->resolver, .prefers_sysfs = section == SECTION_DYNAMIC,
                            .notes = planner->diags};
    struct plan_group *group = plan_group_new(planner->options->scope);
    struct plan_event *repeated = NULL;
    const struct plan_event *to_report;
    size_t n_members;
    const struct config_line *members = members_of(line, &n_members);

    for (size_t i = 0; i < n_members; i++) {
        struct plan_event *event;

        lookup.line = &members[i];
        event = event_from(planner, lookup, pmu);
        if (plan_group_member(group, event->name)) {
            text_append(&group->key, " ", "%s", event->name);
            repeated = plan_group_member(group, event->name);
            event_free(event);
            continue;
        }
        plan_group_add(planner->plan, group, event, line, position);
        lookup.leader_pmu = group->members[0]->encoding.pmu;
    }

    /* A lone event of [cgroup] shares the counter that the file has already. */
    if (section != SECTION_CGROUP || group->n_members > 1)
        repeats_rename(planner, group, line->stands_alone);
    if (check_names(group, planner->diags) < 0) {
        plan_group_free(group);
        return NULL;
    }
    if (line->error)
        return group;
    if (repeated)
        plan_group_withdraw(repeated, PLAN_INVALID,
                            "it is in the group twice; give one another name with name=");
    to_report = repeated ? repeated : plan_group_settle(group);
    if (to_report && section != SECTION_CGROUP)
        event_report(to_report, planner->diags);
    return group;
}

void plan_group_free(struct plan_group *group)
{
    ARRAY_FOREACH (member, group->members, group->n_members)
        event_free(*member);
    free(group->members);
    cpuset_clear(&group->cpus);
    free(group->meters);
    free(group->written_key);
    free(group->key);
    free(group);
}

void events_add(struct plan_events *events, struct plan_group *group)
{
    *ARRAY_APPEND(events->groups, events->n_groups) = group;
    ARRAY_FOREACH (member, group->members, group->n_members) {
        *ARRAY_APPEND(events->items, events->count) = *member;
        map_add(&events->by_name, (*member)->name, *member);
    }
}

void events_clear(struct plan_events *events)
{
    map_clear(&events->by_name);
    ARRAY_FOREACH (group, events->groups, events->n_groups)
        plan_group_free(*group);
    free(events->groups);
    free(events->items);
}

static bool is_resolved(const struct plan_event *event)
{
    return event->resolution == RESOLVE_FOUND;
}

/* Two spellings that differ in punctuation clash only where the host knows both. */
static bool clash(const struct plan_event *held, const struct plan_event *added)
{
    if (strcmp(held->group->key, added->group->key) != 0)
        return true;
    if (is_resolved(held) && is_resolved(added))
        return !encoding_equal(&held->encoding, &added->encoding);
    if (held->group->n_members > 1 && is_resolved(held) != is_resolved(added))
        return true;
    return added->was_named && !spelled_alike(held->encoding.spelling, added->encoding.spelling);
}

/* Makes one event of two lines with the same name. What is to be freed is left in `added`. */
static void combine(struct plan_event *held, struct plan_event *added, struct diags *diags)
{
    if (held->origin.is_optional != added->origin.is_optional)
        held->origin.is_optional = added->origin.is_optional = false;
    if (is_resolved(held) && is_resolved(added)) {
        if (added->verdict == PLAN_COUNT)
            held->verdict = PLAN_COUNT;
        if (!held->reason)
            held->reason = take_pointer(&added->reason);
    } else if (is_resolved(added)) {
        struct plan_event unknown = *held;

        /* The map and the group point at the held event and its name. */
        *held = *added;
        held->name = unknown.name;
        held->group = unknown.group;
        unknown.name = added->name;
        *added = unknown;
    }
    if (!held->alias)
        held->alias = take_pointer(&added->alias);
    if (added->alias && strcmp(added->alias, held->alias) != 0)
        diag_add(diags, DIAG_ERROR, added->origin,
                 "alias=%s: %s has one already, and takes no more", added->alias, held->name);
    if (added->verdict == PLAN_INVALID && !held->reason)
        set_reason(&held->reason, "%s is left out: %s", LINE_WORDS(added->origin), added->reason);
}

bool events_merge(struct plan_events *events, struct plan_group *group, struct diags *diags)
{
    const struct plan_event *leader = map_get(&events->by_name, group->members[0]->name);

    ARRAY_FOREACH (member, group->members, group->n_members) {
        const struct plan_event *held = map_get(&events->by_name, (*member)->name);

        if (held && clash(held, *member)) {
            diag_add(diags, DIAG_ERROR, (*member)->origin,
                     "%s: the name %s is taken by %s at %s; give one another with name=",
                     (*member)->encoding.spelling, held->name, held->encoding.spelling,
                     LINE_WORDS(held->origin));
            plan_group_free(group);
            return false;
        }
    }
    if (!leader) {
        events_add(events, group);
        return true;
    }
    cpuset_add_all(&leader->group->cpus, &group->cpus);
    for (size_t i = 0; i < group->n_members; i++)
        combine(leader->group->members[i], group->members[i], diags);
    plan_group_free(group);
    return true;
}

static int check_alias(struct planner *planner, const struct plan_event *event, char **why)
{
    const struct ids *ids = planner->options->ids;
    const struct id *id = ids ? ids_in_family(ids, FAMILY_EVENT, event->alias) : NULL;

    if (event->is_from_pattern)
        return fail(why, -EINVAL, "a pattern stands for several events, which cannot share a name");
    if (map_get(&planner->plan->events.by_name, event->alias) ||
        text_after(event->alias, "derived.") || text_after(event->alias, "cgroup."))
        return fail(why, -EINVAL, "the name is taken; choose another");
    if (id && id->is_gauge != event->encoding.is_gauge)
        return fail(why, -EINVAL, "archives know it with other semantics; choose another");
    if (name_check(event->alias, why) < 0)
        return -EINVAL;
    return planner_reserve_id(planner, FAMILY_EVENT, event->alias, why);
}

void events_check_aliases(struct planner *planner)
{
    struct plan_events *events = &planner->plan->events;

    ARRAY_FOREACH (item, events->items, events->count) {
        struct plan_event *event = *item;
        AUTO_FREE char *why = NULL;

        if (event->alias && check_alias(planner, event, &why) < 0) {
            diag_add(planner->diags, DIAG_ERROR, event->origin, "alias=%s: %s", event->alias, why);
            free_pointer(&event->alias);
        }
        if (event->alias)
            map_add(&events->by_name, event->alias, event);
    }
}
