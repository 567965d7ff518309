// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The piece of hardware that one counter of an event measures. cpumask alone does not tell: some
 * drivers list a unit twice, and some list every CPU.
 */
#include "plan/planner.h"

#include <string.h>

#include "host/drivers.h"

/* Copies the domains or, with a mask, those that have a CPU in it. */
static struct cpu_domains copy_domains(const struct cpu_domains *domains, const struct cpuset *mask)
{
    struct cpu_domains copy = {0};

    ARRAY_FOREACH (domain, domains->items, domains->count)
        if (!mask || cpuset_count_common(&domain->cpus, mask) > 0)
            *ARRAY_APPEND(copy.items, copy.count) =
                (struct cpu_domain){domain->id, domain->key, cpuset_copy(&domain->cpus)};
    return copy;
}

static bool separates(const struct cpu_domains *domains, const struct cpuset *mask)
{
    ARRAY_FOREACH (domain, domains->items, domains->count)
        if (cpuset_count_common(&domain->cpus, mask) > 1)
            return false;
    return domains->count > 0;
}

/*
 * For a driver that we do not know, each CPU of the mask stands for a unit: the largest that holds
 * no other. Intel's uncore PMUs have at most a die, and a die may lack one of them.
 */
static struct cpu_domains infer_units(const struct topology *topology, const struct pmu *pmu)
{
    bool is_intel = text_after(pmu->name, "uncore_") != NULL;
    const struct cpu_domains *packages = &topology->units[UNIT_PACKAGE];
    struct cpu_domains units = {0};

    for (int unit = is_intel ? UNIT_DIE : UNIT_HOST; unit >= 0 && units.count == 0; unit--)
        if (separates(&topology->units[unit], &pmu->cpus))
            units = copy_domains(&topology->units[unit], &pmu->cpus);
    if (units.count == 0)
        CPUSET_FOREACH (cpu, &pmu->cpus)
            domains_add(&units, (uint64_t) cpu, cpu);

    if (is_intel || units.count <= 1)
        return units;

    /* A package that lacks a unit while there are several suggests a mask that is out of date. */
    ARRAY_FOREACH (package, packages->items, packages->count)
        if (cpuset_count_common(&package->cpus, &pmu->cpus) == 0)
            ARRAY_APPEND(units.items, units.count)->cpus = cpuset_copy(&package->cpus);
    return units;
}

struct cpu_domains units_of(const struct host *host, const struct encoding *encoding)
{
    const struct cpu_domains *units = host->topology.units;
    const struct pmu *pmu = encoding->pmu;
    const struct driver *driver = pmu ? pmu->driver : NULL;

    if (encoding->kind == ENCODING_RAPL)
        return copy_domains(&units[rapl_unit(&host->cpu, encoding->rapl)], NULL);
    if (!pmu || !encoding_is_uncore(encoding))
        return (struct cpu_domains){0};
    if (encoding->named && encoding->named->per_package)
        return copy_domains(&units[UNIT_PACKAGE], NULL);
    if (pmu_is(pmu, "power") && encoding->attr.fields.config == POWER_PSYS)
        return copy_domains(&units[UNIT_HOST], NULL);
    if (driver && driver->mask != MASK_IS_ALL_WE_KNOW && units[driver->unit].count > 0)
        return copy_domains(&units[driver->unit],
                            driver->mask == MASK_NAMES_ITS_UNITS ? &pmu->cpus : NULL);
    return infer_units(&host->topology, pmu);
}

static bool units_are_cores(const struct host *host, const struct encoding *encoding)
{
    if (encoding->kind == ENCODING_RAPL)
        return rapl_unit(&host->cpu, encoding->rapl) == UNIT_CORE;
    return encoding->pmu && encoding->pmu->driver && encoding->pmu->driver->unit == UNIT_CORE;
}

void coverage_clear(struct coverage *coverage)
{
    cpuset_clear(&coverage->distinct);
    cpuset_clear(&coverage->measured);
    cpuset_clear(&coverage->missed);
    coverage->spans_packages = false;
}

/* Powercap may have one zone for a package whose dies each have a register. */
static bool repeats_a_file(const struct plan_event *event, int cpu)
{
    const struct plan_group *group = event->group;
    const struct meter *own = NULL;

    ARRAY_FOREACH (meter, group->meters, group->n_meters)
        if (meter->cpu == cpu && meter->msr == 0)
            own = meter;
    ARRAY_FOREACH (meter, group->meters, group->n_meters)
        if (own && cpuset_has(&event->coverage.distinct, meter->cpu) &&
            strcmp(meter->file, own->file) == 0)
            return true;
    return false;
}

static void cover_unit(const struct plan *plan, struct plan_event *event, const struct cpuset *unit)
{
    const struct topology *topology = &plan->host->topology;
    struct coverage *coverage = &event->coverage;
    AUTO(cpuset_clear) struct cpuset counted = cpuset_common(unit, &event->group->cpus);
    int first = cpuset_next(&counted, -1);
    size_t n_packages = 0;

    ARRAY_FOREACH (package, topology->units[UNIT_PACKAGE].items,
                   topology->units[UNIT_PACKAGE].count)
        if (cpuset_count_common(&package->cpus, unit) > 0)
            n_packages++;
    if (n_packages > 1)
        coverage->spans_packages = true;
    if (first >= 0) {
        if (!repeats_a_file(event, first))
            cpuset_add(&coverage->distinct, first);
        cpuset_add_all(&coverage->measured, unit);
        return;
    }

    /* A core in skip_cpus is left out on purpose. A larger unit is more than its CPUs. */
    if (cpuset_count_common(unit, &plan->usable) > 0 ||
        !units_are_cores(plan->host, &event->encoding))
        cpuset_add_all(&coverage->missed, unit);
}

void units_cover(const struct plan *plan, struct plan_event *event)
{
    const struct topology *topology = &plan->host->topology;
    const struct pmu *pmu = event->encoding.pmu;
    AUTO(domains_clear) struct cpu_domains units = units_of(plan->host, &event->encoding);
    struct coverage *coverage = &event->coverage;

    coverage_clear(coverage);
    if (!encoding_is_uncore(&event->encoding)) {
        AUTO(cpuset_clear) struct cpuset served = place_by_pmu(plan, &event->encoding);

        coverage->distinct = cpuset_copy(&event->group->cpus);
        coverage->measured = cpuset_copy(&event->group->cpus);
        coverage->missed = cpuset_without(&served, &event->group->cpus);
        return;
    }
    ARRAY_FOREACH (unit, units.items, units.count)
        cover_unit(plan, event, &unit->cpus);

    /* A mask that names an offline CPU may hide a unit, and which one is not known. */
    if (pmu && !(pmu->driver && pmu->driver->mask == MASK_HAS_EVERY_UNIT) &&
        !cpuset_has_all(&topology->online, &pmu->cpus))
        cpuset_add_all(&coverage->missed, &topology->online);
}

bool plan_has_repeats(const struct plan_event *event)
{
    return !cpuset_equal(&event->group->cpus, &event->coverage.distinct);
}

char *units_advice(const struct plan *plan, const struct plan_event *event)
{
    const struct encoding *encoding = &event->encoding;
    AUTO(domains_clear) struct cpu_domains units = units_of(plan->host, encoding);
    AUTO(cpuset_clear) struct cpuset one_each = domains_pick(&units, &plan->usable, 0);
    AUTO(cpuset_clear)
    struct cpuset by_package =
        domains_pick(&plan->host->topology.units[UNIT_PACKAGE], &plan->usable, 0);

    if (encoding->follows_pmu && event->was_placed)
        return xstrdup("remove the placement");
    if (cpuset_equal(&one_each, &by_package) && !units_are_cores(plan->host, encoding))
        return xstrdup("place it with 'package'");
    return xasprintf("place it on %s", CPU_LIST(&one_each));
}
