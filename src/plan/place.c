// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the CPUs that an event is counted on. */
#include "plan/planner.h"

#include <errno.h>

#include "host/drivers.h"

struct cpuset place_by_pmu(const struct plan *plan, const struct encoding *encoding)
{
    const struct pmu *pmu = encoding->pmu;
    AUTO(domains_clear) struct cpu_domains units = units_of(plan->host, encoding);
    AUTO(cpuset_clear)
    struct cpuset served = cpuset_common(
        &plan->usable, !pmu || pmu->reach == PMU_ANY_CPU ? &plan->usable : &pmu->cpus);

    return encoding_is_uncore(encoding) ? domains_pick(&units, &served, 0) : cpuset_copy(&served);
}

/*
 * Whichever CPU is named, the kernel may run an uncore event on its unit's CPU in `cpumask`. So
 * this gives all the CPUs of each unit that has only skipped ones there.
 */
static struct cpuset find_barred(const struct plan *plan, const struct encoding *encoding)
{
    const struct pmu *pmu = encoding->pmu;
    AUTO(domains_clear) struct cpu_domains units = {0};
    struct cpuset barred = {0};

    if (pmu && pmu->reach == PMU_UNCORE && plan->skipped.n_ranges > 0)
        units = units_of(plan->host, encoding);
    ARRAY_FOREACH (unit, units.items, units.count) {
        AUTO(cpuset_clear) struct cpuset masked = cpuset_common(&unit->cpus, &pmu->cpus);

        if (masked.n_ranges > 0 && cpuset_has_all(&plan->skipped, &masked))
            cpuset_add_all(&barred, &unit->cpus);
    }
    return barred;
}

static struct cpuset choose(const struct plan *plan, const struct encoding *encoding,
                            const struct config_line *line, const struct cpuset *allowed,
                            unsigned position)
{
    const struct topology *topology = &plan->host->topology;
    struct cpuset cpus = {0};

    switch (line->placement) {
    case PLACE_DEFAULT:
        if (encoding->pmu && encoding->follows_pmu)
            return place_by_pmu(plan, encoding);
        return cpuset_copy(allowed);
    case PLACE_NODE:
        return domains_pick(&topology->nodes, allowed, 0);
    case PLACE_NODE_RR:
        return domains_pick(&topology->nodes, allowed, position);
    case PLACE_PACKAGE:
        return domains_pick(&topology->units[UNIT_PACKAGE], allowed, 0);
    case PLACE_CPU_RR:
        if (allowed->n_ranges > 0)
            cpuset_add(&cpus, cpuset_nth(allowed, position));
        break;
    case PLACE_LIST:
        return cpuset_common(&line->cpus, allowed);
    }
    return cpus;
}

/* Fails if skip_cpus costs the event a whole uncore unit, or a CPU that its line lists. */
static int check_skipped(const struct plan *plan, const struct encoding *encoding,
                         const struct config_line *line, const struct cpuset *barred, char **why)
{
    AUTO(cpuset_clear)
    struct cpuset needed =
        encoding->pmu ? cpuset_common(&encoding->pmu->cpus, barred) : (struct cpuset){0};
    AUTO(cpuset_clear) struct cpuset lost = {0};

    if (line->placement == PLACE_LIST)
        cpuset_add_all(&needed, &line->cpus);
    lost = cpuset_common(&needed, &plan->skipped);
    if (lost.n_ranges == 0)
        return 0;
    return fail(why, -ENODEV,
                "it needs CPU %s, which is in skip_cpus; take that out to count there",
                CPU_LIST(&lost));
}

int place_event(const struct plan *plan, const struct encoding *encoding,
                const struct config_line *line, unsigned position, struct cpuset *ret, char **why)
{
    bool is_core_pmu = encoding->pmu && encoding->pmu->reach == PMU_CORE;
    AUTO(cpuset_clear) struct cpuset barred = find_barred(plan, encoding);
    AUTO(cpuset_clear)
    struct cpuset allowed = is_core_pmu ? cpuset_common(&plan->usable, &encoding->pmu->cpus)
                                        : cpuset_without(&plan->usable, &barred);
    AUTO(cpuset_clear) struct cpuset absent = {0};
    const char *miscount =
        driver_miscounts(plan->host, encoding->pmu, encoding->attr.fields.config);

    if (miscount)
        return fail(why, -ENODEV, "%s", miscount);
    if (encoding->kind == ENCODING_RAPL &&
        rapl_unit(&plan->host->cpu, encoding->rapl) == UNIT_CORE &&
        (line->placement == PLACE_NODE || line->placement == PLACE_PACKAGE))
        return fail(
            why, -ENODEV,
            "on AMD this is the energy of one core, not of the package's cores; place it on "
            "one CPU of each core, or use RAPL:PACKAGE_ENERGY");
    *ret = choose(plan, encoding, line, &allowed, position);
    if (check_skipped(plan, encoding, line, &barred, why) < 0)
        return -ENODEV;
    if (line->placement == PLACE_LIST)
        absent = cpuset_without(&line->cpus, &allowed);
    if (absent.n_ranges == 0 && ret->n_ranges == 0)
        return fail(why, -ENODEV, "each of its PMU's CPUs is offline or in skip_cpus");
    if (absent.n_ranges == 0)
        return 0;
    if (is_core_pmu)
        return fail(why, -ENODEV, "PMU %s has no CPU %s online; choose from %s",
                    encoding->pmu->name, CPU_LIST(&absent), CPU_LIST(&allowed));
    return fail(why, -ENODEV, "there is no CPU %s online; choose from %s", CPU_LIST(&absent),
                CPU_LIST(&allowed));
}

/* Finds a meter for each of a RAPL event's CPUs, and drops those that have none. */
static void locate_meters(struct planner *planner, struct plan_group *group)
{
    struct plan_event *event = group->members[0];
    AUTO(cpuset_clear) struct cpuset asked = group->cpus;
    AUTO(cpuset_clear) struct cpuset failed = {0};
    AUTO_FREE char *why = NULL;

    group->cpus = (struct cpuset){0};
    CPUSET_FOREACH (cpu, &asked) {
        struct meter meter;
        int r = rapl_locate(planner->plan->host, event->encoding.rapl, cpu, &meter, &why);

        cpuset_add(r < 0 ? &failed : &group->cpus, cpu);
        if (r == 0)
            *ARRAY_APPEND(group->meters, group->n_meters) = meter;
    }
    if (failed.n_ranges == 0)
        return;
    if (group->n_meters == 0) {
        plan_group_withdraw(event, PLAN_UNAVAILABLE, why);
        event_report(event, planner->diags);
        return;
    }
    text_append(&event->reason, "; ", "on CPU %s, %s", CPU_LIST(&failed), why);
    diag_add(planner->diags, DIAG_UNAVAILABLE, event->origin, "%s: on CPU %s, %s",
             event->encoding.spelling, CPU_LIST(&failed), why);
}

static void cover_members(const struct plan *plan, const struct plan_group *group)
{
    ARRAY_FOREACH (member, group->members, group->n_members)
        if (group->cpus.n_ranges > 0)
            units_cover(plan, *member);
}

void place_finish(struct planner *planner, struct plan_group *group)
{
    if (group->members[0]->encoding.kind == ENCODING_RAPL)
        locate_meters(planner, group);
    cover_members(planner->plan, group);
    ARRAY_FOREACH (item, group->members, group->n_members) {
        const struct plan_event *member = *item;

        if ((planner->options->avoids_repeats || member->is_for_formula) && !member->was_placed &&
            plan_has_repeats(member)) {
            cpuset_clear(&group->cpus);
            group->cpus = cpuset_copy(&member->coverage.distinct);
            cover_members(planner->plan, group);
        }
        advise_on_coverage(planner->plan, member, planner->diags);
    }
}
