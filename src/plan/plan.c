// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the sections, and merges their lines into events. */
#include "plan/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/spell.h"
#include "plan/derive.h"
#include "plan/energy.h"
#include "plan/place.h"
#include "plan/remarks.h"
#include "plan/spares.h"

static void plan_event_free(struct plan_event *event)
{
    event_clear(&event->event);
    cpuset_clear(&event->cpus);
    free(event->meters);
    free(event->reason);
    free(event->name);
    free(event);
}

static void report(const struct plan_event *event, struct diags *diags)
{
    diag_add(diags, event->verdict == PLAN_INVALID ? DIAG_ERROR : DIAG_UNAVAILABLE, event->line,
             "%s: %s", event->event.spelling, event->reason);
}

static struct plan_event *plan_line(const struct plan *plan, struct resolver *resolver,
                                    const struct config_line *line, bool sysfs_first, unsigned turn)
{
    struct plan_event *event = xcalloc(1, sizeof(*event));
    AUTO_FREE char *why = NULL;
    int r = event_resolve(resolver, line, sysfs_first, &event->event, &why);

    event->line = line->number;
    event->name = name_from(line->name ? line->name : event->event.spelling, plan->naming);
    if (line->error) {
        event->verdict = PLAN_INVALID;
        event->reason = xstrdup(line->error);
        return event;
    }

    if ((r == 0 || line->name) && name_check(event->name, &why) < 0)
        r = -EINVAL;
    event->is_resolved = r == 0;
    if (event->is_resolved)
        r = place_event(plan->host, &event->event, line, turn, &event->cpus, &why);
    if (event->cpus.n_ranges == 0)
        event->verdict = r == -EINVAL ? PLAN_INVALID : PLAN_UNAVAILABLE;
    if (r < 0) {
        event->reason = take_pointer(&why);
        report(event, resolver->diags);
    }
    return event;
}

static bool have_one_encoding(const struct plan_event *a, const struct plan_event *b)
{
    return a->is_resolved && b->is_resolved &&
           memcmp(a->event.attr.words, b->event.attr.words, sizeof(a->event.attr.words)) == 0;
}

/* Two spellings that differ in punctuation clash only where the host knows both. */
static bool clash(const struct plan_event *held, const struct plan_event *added, bool was_named)
{
    if (held->is_resolved && added->is_resolved)
        return !have_one_encoding(held, added);
    return was_named && !spelled_alike(held->event.spelling, added->event.spelling);
}

static void merge(struct plan *plan, struct plan_event *added, bool was_named, struct diags *diags)
{
    struct plan_event *held = map_get(&plan->by_name, added->name);

    if (!held) {
        *ARRAY_APPEND(plan->events, plan->n_events) = added;
        map_add(&plan->by_name, added->name, added);
        return;
    }

    if (clash(held, added, was_named)) {
        diag_add(diags, DIAG_ERROR, added->line,
                 "%s: the name %s is taken by %s at line %u; give one another with name=",
                 added->event.spelling, held->name, held->event.spelling, held->line);
    } else if (have_one_encoding(held, added)) {
        cpuset_add_all(&held->cpus, &added->cpus);
        if (added->verdict == PLAN_COUNT)
            held->verdict = PLAN_COUNT;
        if (!held->reason)
            held->reason = take_pointer(&added->reason);
    } else if (added->is_resolved) {
        struct plan_event loser = *held;

        /* The map's key is the name that came first. */
        *held = *added;
        held->name = loser.name;
        loser.name = added->name;
        *added = loser;
    }
    if (added->verdict == PLAN_INVALID && !held->reason)
        fail(&held->reason, 0, "line %u is left out: %s", added->line, added->reason);
    plan_event_free(added);
}

/* Turns are dealt from the last line upwards, whether or not a line's event exists. */
static void plan_section(struct plan *plan, struct resolver *resolver,
                         const struct config_section *section)
{
    unsigned lines_left[PLACE_LIST + 1] = {0};

    ARRAY_FOREACH (line, section->lines, section->n_lines)
        lines_left[line->placement]++;
    ARRAY_FOREACH (line, section->lines, section->n_lines) {
        unsigned turn = --lines_left[line->placement];

        merge(plan, plan_line(plan, resolver, line, section->kind == SECTION_DYNAMIC, turn),
              line->name != NULL, resolver->diags);
    }
}

static bool names_a_present_pmu(const struct config_section *section, const struct host *host)
{
    ARRAY_FOREACH (name, section->names.items, section->names.count)
        ARRAY_FOREACH (present, host->libpfm_pmus.items, host->libpfm_pmus.count)
            if (strcasecmp(*name, *present) == 0)
                return true;
    return false;
}

static const struct config_section *choose_section(const struct config *config,
                                                   const struct host *host, struct diags *diags)
{
    const struct config_section *chosen = NULL;

    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        if (section->kind != SECTION_PMU)
            continue;
        if (!names_a_present_pmu(section, host))
            remark_on_header(section, diags);
        else if (!chosen)
            chosen = section;
        else
            diag_add(diags, DIAG_NOTE, section->number,
                     "this section also matches, but only the first is used (line %u); [dynamic] "
                     "can hold the events of both",
                     chosen->number);
    }
    return chosen;
}

static char *explain_emptiness(const struct config *config, const struct host *host,
                               const struct config_section *chosen)
{
    AUTO_FREE char *present = NULL;

    if (config->refusal)
        return xstrdup(config->refusal);
    if (chosen)
        return xasprintf("the section for this host, at line %u, has no events; add some",
                         chosen->number);
    ARRAY_FOREACH (name, host->libpfm_pmus.items, host->libpfm_pmus.count)
        text_append(&present, ", ", "%s", *name);
    return xasprintf("no section has events for this host; add them under [dynamic], or under one "
                     "of its PMUs: %s",
                     present ? present : "libpfm4 finds none");
}

struct plan *plan_build(const struct config *config, const struct host *host, enum naming naming,
                        struct diags *diags)
{
    AUTO(resolver_clear) struct resolver resolver = {.host = host, .diags = diags};
    const struct config_section *chosen = choose_section(config, host, diags);
    struct plan *plan = xcalloc(1, sizeof(*plan));
    bool has_dynamic = false;

    plan->host = host;
    plan->naming = naming;
    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        if (section == chosen || section->kind == SECTION_DYNAMIC)
            plan_section(plan, &resolver, section);
        has_dynamic |= section->kind == SECTION_DYNAMIC;
    }
    ARRAY_FOREACH (event, plan->events, plan->n_events)
        if ((*event)->event.attr.fields.type == EVENT_TYPE_RAPL)
            energy_locate(host, *event, diags);
    derive_all(plan, config, &resolver);
    if (has_dynamic)
        spares_add(plan);
    remark_on_events(plan, diags);

    if (plan->n_events == 0) {
        plan->why_empty = explain_emptiness(config, host, chosen);
        if (!config->refusal)
            diag_add(diags, DIAG_WARNING, 0, "%s", plan->why_empty);
    }
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    ARRAY_FOREACH (spare, plan->spares, plan->n_spares)
        free(spare->name);
    free(plan->spares);
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived)
        derived_clear(derived);
    free(plan->derived);
    map_clear(&plan->by_name);
    ARRAY_FOREACH (event, plan->events, plan->n_events)
        plan_event_free(*event);
    free(plan->events);
    free(plan->why_empty);
    free(plan);
}

size_t plan_count_counters(const struct plan *plan)
{
    size_t count = 0;

    ARRAY_FOREACH (event, plan->events, plan->n_events)
        count += cpuset_count(&(*event)->cpus) - (*event)->n_meters;
    return count;
}

bool plan_is_on_every_cpu(const struct plan *plan, const struct plan_event *event)
{
    return cpuset_equal(&event->cpus, &plan->host->topology.online);
}

void plan_withdraw(struct plan_event *event, const char *why, struct diags *diags)
{
    event->verdict = PLAN_UNAVAILABLE;
    cpuset_clear(&event->cpus);
    fail(&event->reason, 0, "%s", why);
    report(event, diags);
}
