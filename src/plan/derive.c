// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/derive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "plan/cgroups.h"
#include "plan/pattern.h"
#include "plan/place.h"

struct derivation {
    const struct plan *plan;
    struct diags *diags;
    bool is_built_in;
};

static bool counts_all_modes(const struct plan_event *event)
{
    const struct perf_event_attr *attr = &event->event.attr.fields;

    return !attr->exclude_user && !attr->exclude_kernel && !attr->exclude_host;
}

static bool have_one_code(union perf_attr a, union perf_attr b)
{
    for (unsigned n = 0; n < PERF_CONFIG_WORDS; n++)
        if (*perf_attr_config(&a, n) != *perf_attr_config(&b, n))
            return false;
    return a.fields.type == b.fields.type;
}

/* One that the cgroups share serves them too, and is on every CPU. */
static size_t reach_of(const struct plan *plan, const struct plan_event *event)
{
    return event ? cpuset_count(&event->cpus) + (plan_cgroup_event_of(plan, event) != NULL) : 0;
}

static const struct plan_event *find_by_code(const struct plan *plan, const struct event *event)
{
    const struct plan_event *best = NULL;

    ARRAY_FOREACH (item, plan->events, plan->n_events)
        if (counts_all_modes(*item) && have_one_code((*item)->event.attr, event->attr) &&
            reach_of(plan, *item) > reach_of(plan, best))
            best = *item;
    return best;
}

static const struct plan_event *find_event(const struct derivation *derivation,
                                           const struct config_line *line)
{
    const struct plan *plan = derivation->plan;
    struct resolver resolver = {.host = plan->host}; /* Any notes were made once already. */
    AUTO(event_clear) struct event event = {0};
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *why = NULL;
    const struct plan_event *found = NULL;

    if (event_resolve(&resolver, line, true, &event, &why) == 0 && derivation->is_built_in)
        found = find_by_code(plan, &event);
    name = name_from(line->name ? line->name : event.spelling, plan->naming);
    if (!found)
        found = map_get(&plan->by_name, name);
    if (!found && plan_cgroup_event_named(plan, name))
        found = plan_cgroup_event_named(plan, name)->source;
    if (found)
        return found;

    /* It may have been given another name. */
    ARRAY_FOREACH (item, plan->events, plan->n_events)
        if (strcmp((*item)->event.spelling, event.spelling) == 0)
            return *item;
    return NULL;
}

static void add_member(struct plan_alternative *alternative, const struct plan_event *event,
                       const struct config_line *line, bool is_one_of_many)
{
    *ARRAY_APPEND(alternative->members, alternative->n_members) = (struct plan_member){
        .event = event, .line = line->number, .is_one_of_many = is_one_of_many};
}

/* The events of a pattern that was given name=N are called N.PMU, and N stands for them all. */
static bool add_family(const struct plan *plan, const struct config_line *line,
                       struct plan_alternative *alternative)
{
    AUTO_FREE char *name = name_from(line->event, plan->naming);
    size_t n_before = alternative->n_members;
    size_t length = strlen(name);

    ARRAY_FOREACH (item, plan->events, plan->n_events)
        if ((*item)->is_from_pattern && (*item)->was_named &&
            strncmp((*item)->name, name, length) == 0 && (*item)->name[length] == '.')
            add_member(alternative, *item, line, true);
    return alternative->n_members > n_before;
}

/* A pattern means every PMU that it matches, so each of their events must be configured. */
static int add_members(const struct derivation *derivation, const struct config_line *line,
                       struct plan_alternative *alternative, char **why)
{
    const struct plan *plan = derivation->plan;
    AUTO(pmu_list_clear) struct pmu_list pmus = pattern_match(&plan->host->pmus, line->event);

    for (size_t i = 0; i == 0 || i < pmus.count; i++) {
        AUTO(instance_clear) struct instance instance = {0};
        const struct plan_event *event;

        instance_make(&instance, line, pmus.count > 0 ? pmus.items[i] : NULL);
        event = find_event(derivation, &instance.line);
        if (event)
            add_member(alternative, event, line, pmus.count > 0);
        else if (pmus.count > 0 || !add_family(plan, line, alternative))
            return fail(why, -ENOENT,
                        "%s is not configured; add it to [dynamic] or to this host's section",
                        pmus.count > 0 ? instance.line.event : "it");
    }
    return 0;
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

static int check_member(const struct derivation *derivation, const struct config_line *line,
                        struct plan_member *member, char **why)
{
    const struct plan_event *event = member->event;

    /* A PMU that lost a CPU would leave the others' sum on that CPU short. */
    if (event->verdict != PLAN_COUNT || (member->is_one_of_many && event->reason))
        return fail(why, -ENOENT, "%s", event->reason);
    if (event->event.is_gauge)
        return fail(why, -EINVAL, "it is a gauge, and a derived event adds up counters only");
    if (derivation->is_built_in && !counts_all_modes(event))
        return fail(why, -ENOENT, "line %u leaves out user mode, the kernel or the host",
                    event->line);
    if (derivation->is_built_in && place_has_repeats(derivation->plan, event))
        return fail(why, -ENOENT,
                    "line %u puts a package's count on several CPUs; place it with 'package'",
                    event->line);
    if (check_placement(line, event, derivation->diags, why) < 0)
        return -EINVAL;
    return find_scale(line, &event->event, &member->scale, why);
}

static int plan_members(const struct derivation *derivation, const struct config_line *line,
                        struct plan_alternative *alternative, char **why)
{
    size_t next = alternative->n_members;
    int r;

    if (line->error)
        return fail(why, -EINVAL, "%s", line->error);
    r = add_members(derivation, line, alternative, why);
    while (r == 0 && next < alternative->n_members)
        r = check_member(derivation, line, &alternative->members[next++], why);
    return r;
}

/* Of the built-in ones that the file has no member of, the first is advice enough. */
static void drop_if_remote(struct plan_derived *derived)
{
    struct plan_alternative *last = &derived->alternatives[derived->n_alternatives - 1];

    if (derived_is_built_in(derived) && derived->n_alternatives > 1 && last->n_members == 0) {
        free(last->flaw);
        derived->n_alternatives--;
    }
}

void derive_section(const struct plan *plan, const struct config_section *section,
                    struct diags *diags, struct plan_derived *derived)
{
    const struct derivation derivation = {plan, diags, derived_is_built_in(derived)};
    struct plan_alternative *alternative = NULL;

    ARRAY_FOREACH (line, section->lines, section->n_lines) {
        AUTO_FREE char *why = NULL;
        int r;

        if (!alternative)
            alternative = ARRAY_APPEND(derived->alternatives, derived->n_alternatives);
        r = plan_members(&derivation, line, alternative, &why);
        if (r < 0 && !alternative->flaw && derivation.is_built_in)
            fail(&alternative->flaw, r, "%s: %s", line->event, why);
        if (r < 0 && !alternative->flaw)
            fail(&alternative->flaw, r, "%s (line %u): %s", line->event, line->number, why);
        if (r == -EINVAL && !line->error)
            diag_add(diags, DIAG_ERROR, line->number, "%s: %s", line->event, why);
        derived->has_error |= r == -EINVAL;
        if (line + 1 == section->lines + section->n_lines ||
            line[1].alternative != line->alternative) {
            drop_if_remote(derived);
            alternative = NULL;
        }
    }
}

static bool suits_cgroups(const struct plan *plan, const struct plan_derived *derived)
{
    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives) {
        bool suits = !alternative->flaw;

        ARRAY_FOREACH (member, alternative->members, alternative->n_members)
            suits &= plan_cgroup_event_of(plan, member->event) != NULL;
        if (suits)
            return true;
    }
    return false;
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

struct plan_derived *derived_named(struct plan *plan, const char *name, unsigned line)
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

void derive_all(struct plan *plan, const struct config *config, struct diags *diags)
{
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
        /* A second section of the same name gives further alternatives, as it does in stock. */
        derived = derived_named(plan, name, section->number);
        if (derived->line != section->number)
            diag_add(diags, DIAG_NOTE, section->number,
                     "derived.%s is defined at line %u too; this is used only if that cannot be",
                     name, derived->line);
        derive_section(plan, section, diags, derived);
        derived->is_per_cgroup = suits_cgroups(plan, derived);
    }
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
