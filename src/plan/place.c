// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/place.h"

#include <errno.h>

struct cpuset place_by_pmu(const struct plan *plan, const struct pmu *pmu, bool per_package)
{
    AUTO(cpuset_clear)
    struct cpuset served =
        cpuset_common(&plan->usable, pmu->reach == PMU_ANY_CPU ? &plan->usable : &pmu->cpus);

    if (per_package)
        return domains_pick(&plan->host->topology.packages, &served, 0);
    return cpuset_common(&plan->usable, &served);
}

/* Whichever CPU is named, the kernel runs an uncore event on its package's CPU in `cpumask`. */
static struct cpuset find_able(const struct plan *plan, const struct pmu *pmu)
{
    const struct cpu_domains *packages = &plan->host->topology.packages;
    AUTO(cpuset_clear) struct cpuset barred = {0};

    if (pmu && pmu->reach == PMU_CORE)
        return cpuset_common(&plan->usable, &pmu->cpus);
    if (pmu && pmu->reach == PMU_UNCORE) {
        AUTO(cpuset_clear) struct cpuset skipped = cpuset_common(&pmu->cpus, &plan->skipped);

        ARRAY_FOREACH (package, packages->items, packages->count)
            CPUSET_FOREACH (cpu, &skipped)
                if (cpuset_has(&package->cpus, cpu))
                    cpuset_add_all(&barred, &package->cpus);
    }
    return cpuset_without(&plan->usable, &barred);
}

static struct cpuset choose(const struct plan *plan, const struct event *event,
                            const struct config_line *line, const struct cpuset *able,
                            unsigned turn)
{
    const struct topology *topology = &plan->host->topology;
    struct cpuset cpus = {0};

    switch (line->placement) {
    case PLACE_DEFAULT:
        if (event->pmu && event->follows_pmu)
            return place_by_pmu(plan, event->pmu, event->listed && event->listed->per_package);
        cpuset_add_all(&cpus, able);
        break;
    case PLACE_NODE:
        return domains_pick(&topology->nodes, able, 0);
    case PLACE_NODE_RR:
        return domains_pick(&topology->nodes, able, turn);
    case PLACE_PACKAGE:
        return domains_pick(&topology->packages, able, 0);
    case PLACE_CPU_RR:
        if (able->n_ranges > 0)
            cpuset_add(&cpus, cpuset_in_turn(able, turn));
        break;
    case PLACE_LIST:
        cpus = cpuset_common(&line->cpus, able);
        break;
    }
    return cpus;
}

/* Skipping a core's own counters is the point. Losing a whole package's must be said. */
static int check_skipped(const struct plan *plan, const struct event *event,
                         const struct config_line *line, char **why)
{
    AUTO(cpuset_clear) struct cpuset needed = {0};
    AUTO(cpuset_clear) struct cpuset lost = {0};
    AUTO_FREE char *list = NULL;

    if (line->placement == PLACE_LIST)
        cpuset_add_all(&needed, &line->cpus);
    if (event->pmu && event->pmu->reach == PMU_UNCORE)
        cpuset_add_all(&needed, &event->pmu->cpus);
    lost = cpuset_common(&needed, &plan->skipped);
    if (lost.n_ranges == 0)
        return 0;
    list = cpuset_format(&lost);
    return fail(why, -ENODEV,
                "it needs CPU %s, which is in skip_cpus; take that out to count there", list);
}

int place_event(const struct plan *plan, const struct event *event, const struct config_line *line,
                unsigned turn, struct cpuset *ret, char **why)
{
    AUTO(cpuset_clear) struct cpuset able = find_able(plan, event->pmu);
    AUTO(cpuset_clear) struct cpuset absent = {0};
    AUTO_FREE char *absent_text = NULL;
    AUTO_FREE char *able_text = NULL;

    *ret = choose(plan, event, line, &able, turn);
    if (check_skipped(plan, event, line, why) < 0)
        return -ENODEV;
    if (line->placement == PLACE_LIST)
        absent = cpuset_without(&line->cpus, &able);
    if (absent.n_ranges == 0 && ret->n_ranges == 0)
        return fail(why, -ENODEV, "each of its PMU's CPUs is offline or in skip_cpus");
    if (absent.n_ranges == 0)
        return 0;

    absent_text = cpuset_format(&absent);
    able_text = cpuset_format(&able);
    if (event->pmu && event->pmu->reach == PMU_CORE)
        return fail(why, -ENODEV, "PMU %s has no CPU %s online; choose from %s", event->pmu->name,
                    absent_text, able_text);
    return fail(why, -ENODEV, "there is no CPU %s online; choose from %s", absent_text, able_text);
}

const struct meter *place_first_alike(const struct plan_event *event, const struct meter *meter)
{
    const struct meter *first = event->meters;

    while (first->scope != meter->scope)
        first++;
    return first;
}

bool place_has_repeats(const struct plan *plan, const struct plan_event *event)
{
    const struct cpu_domains *packages = &plan->host->topology.packages;
    const struct pmu *pmu = event->event.pmu;

    ARRAY_FOREACH (meter, event->meters, event->n_meters)
        if (place_first_alike(event, meter) != meter)
            return true;
    if (!pmu || pmu->reach != PMU_UNCORE)
        return false;
    ARRAY_FOREACH (package, packages->items, packages->count) {
        AUTO(cpuset_clear) struct cpuset used = cpuset_common(&package->cpus, &event->cpus);
        AUTO(cpuset_clear) struct cpuset units = cpuset_common(&package->cpus, &pmu->cpus);

        if (cpuset_count(&used) > 1 && cpuset_count(&used) > cpuset_count(&units))
            return true;
    }
    return cpuset_count(&event->cpus) > cpuset_count(&pmu->cpus);
}
