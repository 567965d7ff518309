// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Puts formulas' events in groups, so that a ratio's operands count at the same time. It shares
 * what is counted already, since each further group takes time from all the others.
 */
#include "plan/formulas/formulas.h"

#include <stdlib.h>
#include <string.h>

#include "plan/counters.h"

/* Parts that count different things, on the same counters. A leader comes first. */
struct set {
    struct part **items;
    size_t count;
    struct origin origin;
};

struct grouper {
    struct planner *planner;
    const struct plan *plan;
    const struct draft *drafts;
    size_t n_drafts;
    struct set *groups; /* The new ones, which may still grow. */
    size_t n_groups;
};

static void set_clear(struct set *set)
{
    free(set->items);
}

/* Two PMUs of a hybrid CPU give a generic event the same attributes. */
static bool count_alike(const struct encoding *a, const struct encoding *b, bool ignores_guests)
{
    struct encoding masked = *a;

    masked.attr.fields.pinned = b->attr.fields.pinned;
    masked.attr.fields.exclude_hv = b->attr.fields.exclude_hv;
    if (ignores_guests)
        masked.attr.fields.exclude_guest = b->attr.fields.exclude_guest;
    return encoding_equal(&masked, b) &&
           (a->pmu == b->pmu || !a->pmu || !b->pmu || a->pmu->reach != PMU_CORE);
}

static struct part *set_find(const struct set *set, const struct encoding *encoding)
{
    ARRAY_FOREACH (part, set->items, set->count)
        if (count_alike(&(*part)->encoding, encoding, false))
            return *part;
    return NULL;
}

static void set_add(struct set *set, struct part *part)
{
    *ARRAY_APPEND(set->items, set->count) = part;
    if (encoding_is_slots(&part->encoding)) {
        memmove(set->items + 1, set->items, (set->count - 1) * sizeof(*set->items));
        set->items[0] = part;
    }
}

/* Adds the part, unless the set has one that can count for it. */
static void set_join(struct set *set, struct part *part)
{
    part->same_as = set_find(set, &part->encoding);
    if (!part->same_as)
        set_add(set, part);
}

static struct set set_union(const struct set *a, const struct set *b)
{
    struct set both = {array_copy(a->items, a->count, sizeof(*a->items)), a->count};

    ARRAY_FOREACH (part, b->items, b->count)
        if (!set_find(a, &(*part)->encoding))
            set_add(&both, *part);
    return both;
}

static bool fits(const struct grouper *grouper, const struct set *set)
{
    AUTO(cpuset_clear) struct cpuset cpus = place_by_pmu(grouper->plan, &set->items[0]->encoding);
    AUTO(load_clear) struct load load = {0};

    ARRAY_FOREACH (part, set->items, set->count)
        load_add(&load, &(*part)->encoding);
    return set->count < CONFIG_MAX_MEMBERS &&
           counters_can_group(grouper->plan, &load, cpuset_next(&cpus, -1));
}

static const struct plan_event *find_member(const struct grouper *grouper,
                                            const struct plan_group *group, const struct part *part,
                                            bool ignores_guests)
{
    ARRAY_FOREACH (member, group->members, group->n_members) {
        AUTO(cpuset_clear) struct cpuset all = {0};

        if ((*member)->verdict != PLAN_COUNT ||
            !count_alike(&(*member)->encoding, &part->encoding, ignores_guests))
            continue;
        all = place_by_pmu(grouper->plan, &part->encoding);
        if (cpuset_equal(&all, &group->cpus))
            return *member;
    }
    return NULL;
}

static bool share_group(const struct grouper *grouper, const struct plan_group *group,
                        const struct set *set, bool ignores_guests)
{
    ARRAY_FOREACH (part, set->items, set->count)
        if (!find_member(grouper, group, *part, ignores_guests))
            return false;
    ARRAY_FOREACH (part, set->items, set->count)
        (*part)->event = find_member(grouper, group, *part, ignores_guests);
    return true;
}

/* Counts the set by a group of the file's that has all its parts, preferring the one named. */
static bool share(const struct grouper *grouper, const struct set *set, bool ignores_guests)
{
    const struct plan_events *events = &grouper->plan->events;
    const struct plan_event *named = map_get(&events->by_name, set->items[0]->name);

    if (named && share_group(grouper, named->group, set, ignores_guests))
        return true;
    ARRAY_FOREACH (group, events->groups, events->n_groups)
        if (share_group(grouper, *group, set, ignores_guests))
            return true;
    return false;
}

/* Unless a group of the file's will do, joins the new one that has the most of the set, and room.
 */
static void place(struct grouper *grouper, const struct set *set)
{
    struct set *best = NULL;
    size_t max_common = 0;

    if (share(grouper, set, false))
        return;
    ARRAY_FOREACH (group, grouper->groups, grouper->n_groups) {
        AUTO(set_clear) struct set both = set_union(group, set);
        size_t n_common = group->count + set->count - both.count;

        if (n_common > max_common && (both.count == group->count || fits(grouper, &both))) {
            best = group;
            max_common = n_common;
        }
    }
    if (!best) {
        best = ARRAY_APPEND(grouper->groups, grouper->n_groups);
        best->origin = set->origin;
    }
    ARRAY_FOREACH (part, set->items, set->count)
        set_join(best, *part);
}

static bool is_tied_to_slots(const struct part *part)
{
    return encoding_is_slots(&part->encoding) || encoding_needs_slots(&part->encoding);
}

/* What is too much for one group goes into several, with neighbours in the formula together. */
static void split(struct grouper *grouper, const struct set *set, bool forbids_groups)
{
    AUTO(set_clear) struct set piece = {.origin = set->origin};

    ARRAY_FOREACH (part, set->items, set->count)
        if (is_tied_to_slots(*part))
            set_add(&piece, *part);
    ARRAY_FOREACH (part, set->items, set->count) {
        if (is_tied_to_slots(*part))
            continue;
        set_add(&piece, *part);
        if (piece.count == 1 || (!forbids_groups && fits(grouper, &piece)))
            continue;
        piece.count--;
        place(grouper, &piece);
        piece.count = 0;
        set_add(&piece, *part);
    }
    if (piece.count > 0)
        place(grouper, &piece);
}

static bool load_has(const struct load *load, const struct encoding *encoding)
{
    ARRAY_FOREACH (event, load->events, load->count)
        if (count_alike(*event, encoding, false))
            return true;
    return false;
}

/*
 * Adds what the file and the drafts want of the counters that `like` competes for. False if that is
 * more than any core has.
 */
static bool add_wanted(const struct plan *plan, const struct draft *drafts, size_t n_drafts,
                       const struct encoding *like, struct load *load)
{
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        if ((*event)->verdict == PLAN_COUNT &&
            counters_are_shared(plan->host, &(*event)->encoding, like))
            load_add(load, &(*event)->encoding);
    ARRAY_FOREACH (draft, drafts, n_drafts) {
        ARRAY_FOREACH (part, draft->parts.items, draft->parts.count) {
            if (load->count >= CONFIG_MAX_MEMBERS)
                return false;
            if (counters_are_shared(plan->host, &part->encoding, like) &&
                !load_has(load, &part->encoding))
                load_add(load, &part->encoding);
        }
    }
    return true;
}

bool drafts_spare_counters(const struct plan *plan, const struct draft *drafts, size_t n_drafts)
{
    const struct encoding core = {.attr.fields.type = PERF_TYPE_RAW};
    AUTO(load_clear) struct load load = {0};

    return add_wanted(plan, drafts, n_drafts, &core, &load) &&
           counters_can_spare(plan, &load, cpuset_next(&plan->usable, -1));
}

/* Whether all that the file and the formulas want of these counters can count all the time. */
static bool all_fit_at_once(const struct grouper *grouper, const struct encoding *like)
{
    AUTO(load_clear) struct load load = {0};

    return add_wanted(grouper->plan, grouper->drafts, grouper->n_drafts, like, &load) &&
           (load.count == 0 || counters_fit(grouper->plan, &load));
}

/* Events that never take turns count together without being a group. */
static void share_each_if_all_fit(const struct grouper *grouper, struct set *set)
{
    size_t n_left = 0;

    if (!all_fit_at_once(grouper, &set->items[0]->encoding))
        return;
    ARRAY_FOREACH (part, set->items, set->count)
        if (is_tied_to_slots(*part) || !share(grouper, &(struct set){part, 1}, false))
            set->items[n_left++] = *part;
    set->count = n_left;
}

/* Takes the first part, and the later ones that compete with it for counters. */
static void group_from(struct grouper *grouper, const struct draft *draft, struct part *first)
{
    AUTO(set_clear) struct set set = {.origin = draft->formula->origin};
    const struct parts *parts = &draft->parts;
    bool ignores_guests = true;

    set_add(&set, first);
    for (struct part *part = first + 1; part < parts->items + parts->count; part++) {
        if (part->event || part->is_placed ||
            !counters_are_shared(grouper->plan->host, &first->encoding, &part->encoding))
            continue;
        part->is_placed = true;
        set_join(&set, part);
    }

    /* Operands that come from one group agree on guests, whichever way that is. */
    ARRAY_FOREACH (part, set.items, set.count)
        if ((*part)->names_guests)
            ignores_guests = false;
    if (share(grouper, &set, ignores_guests))
        return;
    if (set.count > 1)
        share_each_if_all_fit(grouper, &set);
    split(grouper, &set, draft->forbids_groups);
}

static void open_group(struct planner *planner, const struct set *set)
{
    struct plan_group *group = plan_group_new(planner->options->scope);

    ARRAY_FOREACH (item, set->items, set->count) {
        struct part *part = *item;
        struct plan_event *event = xcalloc(1, sizeof(*event));
        AUTO_FREE char *stem = name_from(part->name, planner->options->naming);
        char *name = unused_name(planner, group, name_check(stem, NULL) == 0 ? stem : "operand",
                                 &(unsigned){0});

        *event =
            (struct plan_event){name, .origin = set->origin,
                                .encoding = encoding_copy(&part->encoding), .is_for_formula = true};
        plan_group_add(planner->plan, group, event, &(struct config_line){0}, 0);
        part->event = event;
    }
    plan_group_settle(group);
    events_add(&planner->plan->events, group);
}

void drafts_group(struct planner *planner, struct draft *drafts, size_t n_drafts)
{
    struct grouper grouper = {planner, planner->plan, drafts, n_drafts};

    ARRAY_FOREACH (draft, drafts, n_drafts)
        ARRAY_FOREACH (part, draft->parts.items, draft->parts.count)
            if (!part->event && !part->is_placed)
                group_from(&grouper, draft, part);
    ARRAY_FOREACH (group, grouper.groups, grouper.n_groups) {
        if (planner->plan->events.count + group->count <= PLAN_MAX_EVENTS)
            open_group(planner, group);
        set_clear(group);
    }
    free(grouper.groups);
    ARRAY_FOREACH (draft, drafts, n_drafts)
        ARRAY_FOREACH (part, draft->parts.items, draft->parts.count)
            for (const struct part *other = part; other && !part->event; other = other->same_as)
                part->event = other->event;
}
