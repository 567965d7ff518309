// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/remarks.h"

#include "base/spell.h"
#include "plan/place.h"

void remark_on_header(const struct config_section *section, struct diags *diags)
{
    static char dynamic[] = "dynamic", cgroup[] = "cgroup", options[] = "options";
    char *keywords[] = {dynamic, cgroup, options};

    ARRAY_FOREACH (name, section->names.items, section->names.count) {
        const char *meant = spell_nearest(*name, &(struct strings){keywords, ARRAY_SIZE(keywords)});

        if (meant)
            diag_add(diags, DIAG_WARNING, section->number,
                     "'%s' is taken as the name of a PMU, so the section is not used; did you mean "
                     "[%s]?",
                     *name, meant);
    }
}

static void remark_on_repeats(const struct plan *plan, const struct plan_event *event,
                              struct diags *diags)
{
    const struct pmu *pmu = event->event.pmu;
    AUTO_FREE char *cpumask = NULL;

    if (!pmu || !place_has_repeats(plan, event))
        return;
    cpumask = cpuset_format(&pmu->cpus);
    diag_add(diags, DIAG_WARNING, event->line,
             "%s: the event is package-wide, so several CPUs show the same count and their sum is "
             "too high; place it with 'package', or on %s",
             event->event.spelling, cpumask);
}

static void remark_on_shared_meters(const struct plan_event *event, struct diags *diags)
{
    ARRAY_FOREACH (meter, event->meters, event->n_meters) {
        const struct meter *first = place_first_alike(event, meter);

        if (first == meter)
            continue;
        diag_add(diags, DIAG_WARNING, event->line,
                 "%s: CPUs %d and %d read the same meter, so a sum over CPUs is too high; "
                 "place it on one CPU for each, as 'package' does",
                 event->event.spelling, first->cpu, meter->cpu);
        return;
    }
}

static void remark_on_isolation(const struct plan *plan, struct diags *diags)
{
    ARRAY_FOREACH (event, plan->events, plan->n_events) {
        AUTO(cpuset_clear)
        struct cpuset disturbed = cpuset_common(&(*event)->cpus, &plan->host->topology.isolated);
        AUTO_FREE char *list = NULL;

        if (disturbed.n_ranges == 0)
            continue;
        list = cpuset_format(&disturbed);
        diag_add(diags, DIAG_NOTE, (*event)->line,
                 "CPU %s is isolated, and each fetch interrupts it; to leave it alone, put "
                 "skip_cpus=isolated under [options]",
                 list);
        return;
    }
}

void remark_on_events(const struct plan *plan, struct diags *diags)
{
    const struct host *host = plan->host;
    const struct plan_event *first_core = NULL;

    ARRAY_FOREACH (item, plan->events, plan->n_events) {
        const struct plan_event *event = *item;

        if (event->verdict != PLAN_COUNT)
            continue;
        remark_on_repeats(plan, event, diags);
        if (!event->event.is_gauge)
            remark_on_shared_meters(event, diags);
        if (!first_core && host_is_core_type(host, event->event.attr.fields.type))
            first_core = event;
    }
    remark_on_isolation(plan, diags);
    if (first_core && host->cpu.is_virtual && host->has_core_pmu)
        diag_add(diags, DIAG_NOTE, first_core->line,
                 "this is a virtual machine, and a virtual PMU may be costly or count wrongly; "
                 "measure a known workload before relying on it");
}
