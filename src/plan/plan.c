// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the sections, and takes their lines through each step of planning. */
#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "plan/cgroups.h"
#include "plan/derive.h"
#include "plan/energy.h"
#include "plan/lines.h"
#include "plan/merge.h"
#include "plan/remarks.h"
#include "plan/spares.h"
#include "plan/standard.h"

void plan_report(const struct plan_event *event, struct diags *diags)
{
    diag_add(diags, event->verdict == PLAN_INVALID ? DIAG_ERROR : DIAG_UNAVAILABLE, event->line,
             "%s: %s", event->event.spelling, event->reason);
}

void plan_report_derived(const struct plan_derived *derived, const char *why, struct diags *diags)
{
    if (!derived_is_built_in(derived))
        diag_add(diags, DIAG_UNAVAILABLE, derived->line, "derived.%s: %s", derived->name, why);
}

/* Turns are dealt from the last line upwards, whether or not a line's event exists. */
static void plan_section(struct plan *plan, struct resolver *resolver,
                         const struct config_section *section)
{
    unsigned lines_left[PLACE_LIST + 1] = {0};

    ARRAY_FOREACH (line, section->lines, section->n_lines)
        lines_left[line->placement]++;
    ARRAY_FOREACH (line, section->lines, section->n_lines)
        plan_add_line(plan, resolver, line, section->kind, --lines_left[line->placement]);
}

/* These come last, so that they find the counters that they can share. */
static void plan_cgroup_sections(struct plan *plan, struct resolver *resolver,
                                 const struct config *config)
{
    unsigned header = 0;

    plan_cgroups_start(plan, config);
    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        if (section->kind != SECTION_CGROUP)
            continue;
        plan_section(plan, resolver, section);
        header = section->number;
    }
    if (header > 0 && plan->cgroups.n_events == 0)
        diag_add(resolver->diags, DIAG_WARNING, header,
                 "[cgroup] has no events; list those to count for each cgroup");
}

static const char *find_present_pmu(const struct config_section *section, const struct host *host)
{
    ARRAY_FOREACH (name, section->names.items, section->names.count)
        ARRAY_FOREACH (present, host->libpfm_pmus.items, host->libpfm_pmus.count)
            if (strcasecmp(*name, *present) == 0)
                return *present;
    return NULL;
}

static void choose_section(struct plan *plan, const struct config *config, struct diags *diags)
{
    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        const char *pmu;

        if (section->kind != SECTION_PMU)
            continue;
        pmu = find_present_pmu(section, plan->host);
        if (!pmu) {
            remark_on_header(section, diags);
        } else if (plan->section_pmu) {
            diag_add(diags, DIAG_NOTE, section->number,
                     "this section also matches, but only the first is used (line %u); [dynamic] "
                     "can hold the events of both",
                     plan->section_line);
        } else {
            plan->section_pmu = pmu;
            plan->section_line = section->number;
        }
    }
}

static char *explain_emptiness(const struct plan *plan, const struct config *config)
{
    const struct host *host = plan->host;
    AUTO_FREE char *present = NULL;

    if (config->refusal)
        return xstrdup(config->refusal);
    if (plan->section_pmu)
        return xasprintf("the section for this host, at line %u, has no events; add some",
                         plan->section_line);
    ARRAY_FOREACH (name, host->libpfm_pmus.items, host->libpfm_pmus.count)
        text_append(&present, ", ", "%s", *name);
    return xasprintf("no section has events for this host; add them under [dynamic], or under one "
                     "of its PMUs: %s",
                     present ? present : "libpfm4 finds none");
}

struct plan *plan_build_bare(const struct config *config, const struct host *host,
                             enum naming naming, struct diags *diags)
{
    AUTO(resolver_clear) struct resolver resolver = {.host = host, .diags = diags};
    struct plan *plan = xcalloc(1, sizeof(*plan));

    plan->host = host;
    plan->naming = naming;
    cpuset_add_all(&plan->skipped, &config->skipped_cpus);
    if (config->skips_isolated)
        cpuset_add_all(&plan->skipped, &host->topology.isolated);
    plan->usable = cpuset_without(&host->topology.online, &plan->skipped);
    choose_section(plan, config, diags);
    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        if (section->number == plan->section_line || section->kind == SECTION_DYNAMIC)
            plan_section(plan, &resolver, section);
        plan->has_dynamic |= section->kind == SECTION_DYNAMIC;
    }
    plan_cgroup_sections(plan, &resolver, config);
    ARRAY_FOREACH (event, plan->events, plan->n_events)
        if ((*event)->event.attr.fields.type == EVENT_TYPE_RAPL)
            energy_locate(host, *event, diags);
    return plan;
}

struct plan *plan_build(const struct config *config, const struct host *host, enum naming naming,
                        struct diags *diags)
{
    struct plan *plan = plan_build_bare(config, host, naming, diags);

    derive_all(plan, config, diags);
    standard_add(plan, diags);
    if (plan->has_dynamic)
        spares_add(plan);
    remark_on_events(plan, diags);

    if (plan->n_events == 0 && plan->cgroups.n_events == 0) {
        plan->why_empty = explain_emptiness(plan, config);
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
    plan_cgroups_clear(&plan->cgroups);
    map_clear(&plan->by_name);
    ARRAY_FOREACH (event, plan->events, plan->n_events)
        plan_event_free(*event);
    free(plan->events);
    cpuset_clear(&plan->skipped);
    cpuset_clear(&plan->usable);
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
    return cpuset_equal(&event->cpus, &plan->usable);
}

void plan_withdraw(struct plan_event *event, const char *why, struct diags *diags)
{
    for (struct plan_event *member = event->leader; member; member = member->next) {
        member->verdict = PLAN_UNAVAILABLE;
        cpuset_clear(&member->cpus);
        if (member == event)
            fail(&member->reason, 0, "%s", why);
        else
            fail(&member->reason, 0, "its group's member %s cannot count", event->name);
    }
    plan_report(event, diags);
}
