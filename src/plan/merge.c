// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/merge.h"

#include <stdlib.h>
#include <string.h>

#include "base/spell.h"

void plan_event_free(struct plan_event *event)
{
    event_clear(&event->event);
    cpuset_clear(&event->cpus);
    free(event->meters);
    free(event->reason);
    free(event->group);
    free(event->name);
    free(event);
}

static bool have_one_encoding(const struct plan_event *a, const struct plan_event *b)
{
    return a->is_resolved && b->is_resolved &&
           memcmp(a->event.attr.words, b->event.attr.words, sizeof(a->event.attr.words)) == 0;
}

/* Two spellings that differ in punctuation clash only where the host knows both. */
static bool clash(const struct plan_event *held, const struct plan_event *added)
{
    if (!text_equal(held->group, added->group))
        return true;
    if (held->is_resolved && added->is_resolved)
        return !have_one_encoding(held, added);
    if (held->group && held->is_resolved != added->is_resolved)
        return true;
    return added->was_named && !spelled_alike(held->event.spelling, added->event.spelling);
}

static bool report_clash(const struct plan *plan, const struct plan_event *leader,
                         struct diags *diags)
{
    for (const struct plan_event *added = leader; added; added = added->next) {
        const struct plan_event *held = map_get(&plan->by_name, added->name);

        if (held && clash(held, added)) {
            diag_add(diags, DIAG_ERROR, added->line,
                     "%s: the name %s is taken by %s at line %u; give one another with name=",
                     added->event.spelling, held->name, held->event.spelling, held->line);
            return true;
        }
    }
    return false;
}

/* Leaves in `added` what is to be freed. */
static void combine(struct plan_event *held, struct plan_event *added)
{
    if (have_one_encoding(held, added)) {
        cpuset_add_all(&held->cpus, &added->cpus);
        if (added->verdict == PLAN_COUNT)
            held->verdict = PLAN_COUNT;
        if (!held->reason)
            held->reason = take_pointer(&added->reason);
    } else if (added->is_resolved) {
        struct plan_event loser = *held;

        /* Neither is in a group. The map's key is the name that came first. */
        *held = *added;
        held->name = loser.name;
        held->leader = held;
        loser.name = added->name;
        *added = loser;
    }
    if (added->verdict == PLAN_INVALID && !held->reason)
        fail(&held->reason, 0, "line %u is left out: %s", added->line, added->reason);
}

bool plan_merge(struct plan *plan, struct plan_event *leader, struct diags *diags)
{
    bool is_refused = report_clash(plan, leader, diags);

    for (struct plan_event *added = leader, *next; added; added = next) {
        struct plan_event *held = map_get(&plan->by_name, added->name);

        next = added->next;

        /* A group that will not count needs no links, and may lose a member that it has twice. */
        if (added->verdict == PLAN_INVALID) {
            added->leader = added;
            added->next = NULL;
        }
        if (!held && !is_refused) {
            *ARRAY_APPEND(plan->events, plan->n_events) = added;
            map_add(&plan->by_name, added->name, added);
            continue;
        }
        if (!is_refused)
            combine(held, added);
        plan_event_free(added);
    }
    return !is_refused;
}
