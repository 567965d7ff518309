// SPDX-License-Identifier: GPL-2.0-or-later
/* The totals of each package and of the host. One that would miss a unit has no value. */
#include "engine/internal.h"

#include <errno.h>

struct cpuset engine_instances(const struct engine *engine, enum scope scope)
{
    const struct cpu_domains *packages = &engine->plan->host->topology.units[UNIT_PACKAGE];
    struct cpuset instances = {0};

    if (scope == SCOPE_CPU)
        return cpuset_copy(&engine->plan->usable);
    ARRAY_FOREACH (package, packages->items, packages->count)
        cpuset_add(&instances, scope == SCOPE_PACKAGE ? package->id : 0);
    return instances;
}

void aggregates_adopt(struct engine *engine)
{
    const struct plan *plan = engine->plan;
    const struct scope_state *of_cpus = &engine->scopes[SCOPE_CPU];
    AUTO(cpuset_clear) struct cpuset packages = engine_instances(engine, SCOPE_PACKAGE);

    cpuset_add_all(&engine->packages, &packages);
    for (enum scope scope = SCOPE_PACKAGE; scope <= SCOPE_HOST; scope++) {
        ARRAY_FOREACH (sum, engine->scopes[scope].series, engine->scopes[scope].n_series)
            (*sum)->per_cpu = NULL;
        ARRAY_FOREACH (item, of_cpus->series, of_cpus->n_series) {
            struct series *series = *item, *sum;
            AUTO(cpuset_clear) struct cpuset new_cpus = {0};

            if (!series->derived && (!series->group || series->event->encoding.is_gauge))
                continue;
            sum = series_named(engine, scope, series->kind, series->name);
            sum->per_cpu = series;
            new_cpus = cpuset_without(&plan->usable, &sum->usable);
            sum->lacks_cpus = new_cpus.n_ranges > 0;
        }
    }
}

int engine_offline_package(const struct engine *engine)
{
    AUTO(cpuset_clear) struct cpuset online = engine_instances(engine, SCOPE_PACKAGE);
    AUTO(cpuset_clear) struct cpuset offline = cpuset_without(&engine->packages, &online);

    return cpuset_next(&offline, -1);
}

static int check_member(const struct engine *engine, enum scope scope, const struct cpuset *cpus,
                        const struct plan_event *event, char **why)
{
    AUTO(cpuset_clear) struct cpuset missed = cpuset_common(&event->coverage.missed, cpus);
    AUTO_FREE char *list = cpuset_format(&missed);

    if (missed.n_ranges > 0)
        return fail(why, -ENOENT, "%s does not cover CPU %s; see its placement on %s", event->name,
                    list, LINE_WORDS(event->origin));
    if (scope == SCOPE_PACKAGE && event->coverage.spans_packages)
        return fail(why, -ENOENT, "%s has one count for several packages", event->name);

    /* A package goes on using energy and memory while all its CPUs are offline. */
    if (scope == SCOPE_HOST && encoding_is_uncore(&event->encoding) &&
        engine_offline_package(engine) >= 0)
        return fail(why, -ENODEV, "every CPU of package %d is offline, so its part cannot be read",
                    engine_offline_package(engine));
    return 0;
}

/* A CPU that is planned and did not open is an addend too, so that the total is then unknown. */
static int bind_total(const struct engine *engine, struct series *sum,
                      const struct cpu_domain *domain, char **why)
{
    int instance = sum->scope == SCOPE_HOST ? 0 : domain->id;

    ARRAY_FOREACH (member, sum->members, sum->n_members) {
        if (check_member(engine, sum->scope, &domain->cpus, member->event->event, why) < 0) {
            /* What its members count meanwhile must not arrive later as one jump. */
            series_add_total(sum, instance)->had_addends = true;
            return -ENOENT;
        }
    }
    ARRAY_FOREACH (member, sum->members, sum->n_members) {
        const struct plan_event *event = member->event->event;
        AUTO(cpuset_clear)
        struct cpuset cpus = cpuset_common(&event->coverage.distinct, &domain->cpus);

        CPUSET_FOREACH (cpu, &cpus)
            sum_add_addend(sum, instance, (struct addend){member->event, cpu, member->scale},
                           sum->usable.n_ranges > 0 && !cpuset_has(&sum->usable, cpu) &&
                               !plan_has_repeats(event));
    }
    return 0;
}

static void take_members(struct series *sum)
{
    struct series *per_cpu = sum->per_cpu;

    if (per_cpu->kind == SERIES_EVENT)
        *ARRAY_APPEND(sum->members, sum->n_members) = (struct series_member){per_cpu, 1};
    else if (per_cpu->why_unusable)
        sum->why_unusable = xstrdup(per_cpu->why_unusable);
    else if (per_cpu->is_on_some_cpus)
        sum->why_unusable = xstrdup("its events are counted on only some CPUs; place them on all");
    else
        ARRAY_FOREACH (member, per_cpu->members, per_cpu->n_members)
            *ARRAY_APPEND(sum->members, sum->n_members) = *member;
}

/* A client that did not fetch while a total was absent would see only a low rate. */
static void note_interruptions(struct engine *engine, struct series *sum)
{
    ARRAY_FOREACH (total, sum->totals, sum->n_totals) {
        if (total->is_interrupted && total->n_addends > 0)
            series_add_gap(engine, sum, (struct gap){GAP_STOPPED});
        total->is_interrupted = total->had_addends && total->n_addends == 0;
    }
}

void aggregate_bind(struct engine *engine, struct series *sum)
{
    const struct plan *plan = engine->plan;
    const struct cpu_domains *domains =
        &plan->host->topology.units[sum->scope == SCOPE_HOST ? UNIT_HOST : UNIT_PACKAGE];

    take_members(sum);
    ARRAY_FOREACH (domain, domains->items, domains->count) {
        AUTO_FREE char *why = NULL;

        if (bind_total(engine, sum, domain, &why) < 0 && !sum->why_unusable)
            sum->why_unusable = take_pointer(&why);
    }
    note_interruptions(engine, sum);
    cpuset_clear(&sum->usable);
    sum->usable = cpuset_copy(&plan->usable);
    sum->lacks_cpus = false;
}
