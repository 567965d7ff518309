// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/derive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct plan_event *find_member(const struct plan *plan, struct resolver *resolver,
                                            const struct config_line *line)
{
    AUTO(event_clear) struct event event = {0};
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *why = NULL;
    const struct plan_event *found;

    event_resolve(resolver, line, true, &event, &why);
    name = name_from(event.spelling, plan->naming);
    found = map_get(&plan->by_name, name);
    if (found)
        return found;

    /* It may have been given another name. */
    ARRAY_FOREACH (item, plan->events, plan->n_events)
        if (strcmp((*item)->event.spelling, event.spelling) == 0)
            return *item;
    return NULL;
}

/* A placement selects nothing here, so a number in its place was most likely meant as a scale. */
static int check_placement(const struct config_line *line, const struct plan_event *event,
                           struct diags *diags, char **why)
{
    AUTO(cpuset_clear) struct cpuset others = {0};
    AUTO_FREE char *text = NULL;

    if (line->placement != PLACE_LIST)
        return 0;
    others = cpuset_without(&line->cpus, &event->cpus);
    text = cpuset_format(&line->cpus);
    if (cpuset_count(&line->cpus) > 1 && others.n_ranges > 0)
        return fail(why, -EINVAL,
                    "%s is read as a list of CPUs, and not the event's own; write a scale with a "
                    "point, as in 0.5",
                    text);
    if (cpuset_count(&line->cpus) == 1 && line->scaling == SCALE_NONE &&
        !cpuset_equal(&line->cpus, &event->cpus))
        diag_add(diags, DIAG_WARNING, line->number,
                 "%s is read as a CPU, which selects nothing here; remove it or, if you meant a "
                 "scale, write %s.0",
                 text, text);
    return 0;
}

static int find_scale(const struct config_line *line, const struct event *event, double *ret,
                      char **why)
{
    *ret = line->scaling == SCALE_NUMBER ? line->scale : 1;
    if (line->scaling != SCALE_SYSFS)
        return 0;

    *ret = event->scale;
    if (!event->listed && event->pmu)
        pmu_find_scale(event->pmu, &event->attr, ret);
    if (*ret > 0)
        return 0;
    return fail(why, -ENOENT, "sysfs has no scale for it; write a number in place of perf_scale");
}

static int plan_member(const struct plan *plan, struct resolver *resolver,
                       const struct config_line *line, struct diags *diags, struct plan_member *ret,
                       char **why)
{
    if (line->error)
        return fail(why, -EINVAL, "%s", line->error);
    ret->event = find_member(plan, resolver, line);
    if (!ret->event)
        return fail(why, -ENOENT,
                    "it is not configured; add it to [dynamic] or to this host's section");
    if (ret->event->verdict != PLAN_COUNT)
        return fail(why, -ENOENT, "%s", ret->event->reason);
    if (ret->event->event.is_gauge)
        return fail(why, -EINVAL, "it is a gauge, and a derived event adds up counters only");
    if (line->name)
        diag_add(diags, DIAG_NOTE, line->number, "name= is ignored on a member");
    if (check_placement(line, ret->event, diags, why) < 0)
        return -EINVAL;
    return find_scale(line, &ret->event->event, &ret->scale, why);
}

static void plan_alternatives(const struct plan *plan, struct resolver *resolver,
                              const struct config_section *section, struct diags *diags,
                              struct plan_derived *derived)
{
    struct plan_alternative *alternative = NULL;

    ARRAY_FOREACH (line, section->lines, section->n_lines) {
        struct plan_member member = {0};
        AUTO_FREE char *why = NULL;
        int r = plan_member(plan, resolver, line, diags, &member, &why);

        if (!alternative || line->alternative != line[-1].alternative)
            alternative = ARRAY_APPEND(derived->alternatives, derived->n_alternatives);
        if (member.event)
            *ARRAY_APPEND(alternative->members, alternative->n_members) = member;
        if (r < 0 && !alternative->flaw)
            fail(&alternative->flaw, r, "%s (line %u): %s", line->event, line->number, why);
        if (r == -EINVAL && !line->error)
            diag_add(diags, DIAG_ERROR, line->number, "%s: %s", line->event, why);
        derived->has_error |= r == -EINVAL;
    }
}

static int check_name(const struct plan *plan, const char *name, char **why)
{
    AUTO_FREE char *dotted = xasprintf("derived.%s.", name);
    AUTO_FREE char *as_event = xasprintf("derived.%s", name);

    if (strncmp(dotted, "derived.active.", strlen("derived.active.")) == 0)
        return fail(why, -EINVAL, "the name 'active' is taken by perfevent.derived.active");
    if (map_get(&plan->by_name, as_event))
        return fail(why, -EINVAL, "the name %s is taken already", as_event);
    return name_check(name, why);
}

/* A second section of the same name gives further alternatives, as it does in stock. */
static struct plan_derived *derived_named(struct plan *plan, const char *name, unsigned line)
{
    struct plan_derived *added;

    ARRAY_FOREACH (derived, plan->derived, plan->n_derived)
        if (strcmp(derived->name, name) == 0)
            return derived;
    added = ARRAY_APPEND(plan->derived, plan->n_derived);
    added->name = xstrdup(name);
    added->line = line;
    return added;
}

void derive_all(struct plan *plan, const struct config *config, struct resolver *resolver)
{
    struct diags *diags = take_pointer(&resolver->diags); /* Its notes were made once already. */

    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        AUTO_FREE char *name = NULL;
        AUTO_FREE char *why = NULL;
        struct plan_derived *derived;

        if (section->kind != SECTION_DERIVED)
            continue;
        name = name_from(section->names.items[0], plan->naming);
        if (check_name(plan, name, &why) < 0) {
            diag_add(diags, DIAG_ERROR, section->number, "%s; the section is skipped", why);
            continue;
        }
        derived = derived_named(plan, name, section->number);
        if (derived->line != section->number)
            diag_add(diags, DIAG_NOTE, section->number,
                     "derived.%s is defined at line %u too; this is used only if that cannot be",
                     name, derived->line);
        plan_alternatives(plan, resolver, section, diags, derived);
    }
    resolver->diags = diags;
}

void derived_clear(struct plan_derived *derived)
{
    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives) {
        free(alternative->members);
        free(alternative->flaw);
    }
    free(derived->alternatives);
    free(derived->name);
}
