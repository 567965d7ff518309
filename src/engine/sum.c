// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sums of the scaled growth of events' totals: the derived events, and the totals of each package
 * and of the host. A total that would miss a unit has no value.
 */
#include "engine/internal.h"

#include <math.h>

/* The alternatives whose faults a reason spells out. */
enum {
    MAX_REASONS = 8
};

bool sum_update(const struct series *sum, struct result *result)
{
    bool is_known = result->n_addends > 0 && !sum->lacks_cpus;

    ARRAY_FOREACH (addend, result->addends, result->n_addends) {
        uint64_t count;

        if (!series_count(addend->event, addend->instance, &count))
            is_known = false;

        /* The unsigned difference is right across a wrap, which scaling first would hide. */
        result->value += (double) (count - addend->seen) * addend->scale;
        result->count += count - addend->seen;
        addend->seen = count;
    }
    return is_known;
}

/* Adds the members' scaled counts for one cgroup to *weight. False unless every one is known. */
static bool weigh(const struct series_member *members, size_t n_members, int instance,
                  double *weight)
{
    bool is_known = n_members > 0;

    ARRAY_FOREACH (member, members, n_members) {
        uint64_t count;

        if (!series_count(member->event, instance, &count))
            is_known = false;
        *weight += (double) count * member->scale;
    }
    return is_known;
}

/*
 * Cgroups times derived events can be millions, so a cgroup has no addends: its value is worked out
 * from the members. It has a result only if those have changed, and that holds the difference.
 */
bool series_sum(const struct series *derived, int instance, double *ret)
{
    struct result *result = series_result(derived, instance);
    double weight = 0;
    bool is_known;

    if (derived->scope == SCOPE_CGROUP)
        is_known = weigh(derived->members, derived->n_members, instance, &weight);
    else
        is_known = result && sum_update(derived, result);
    *ret = (result ? result->value : 0) + weight;
    return is_known && isfinite(*ret);
}

/* A total that has had addends takes only what a new one gains, or a new CPU since it opened. */
static void add_addend(struct series *sum, int instance, struct addend addend, bool is_new_cpu)
{
    struct result *result = series_add_result(sum, instance);
    const struct total *part = series_total(addend.event, addend.instance);

    if (result->had_addends && part)
        addend.seen = is_new_cpu ? part->tally.earlier : tally_count(&part->tally);
    *ARRAY_APPEND(result->addends, result->n_addends) = addend;
}

static void add_cpu_addends(struct series *sum)
{
    ARRAY_FOREACH (member, sum->members, sum->n_members) {
        AUTO(cpuset_clear) struct cpuset cpus = series_cpus(member->event);

        CPUSET_FOREACH (cpu, &cpus)
            add_addend(sum, cpu, (struct addend){member->event, cpu, member->scale}, false);
    }
}

static bool has_members(const struct series *sum, const struct series_member *members, size_t count)
{
    if (count != sum->n_members)
        return false;
    for (size_t i = 0; i < count; i++)
        if (members[i].event != sum->members[i].event || members[i].scale != sum->members[i].scale)
            return false;
    return true;
}

/* Each cgroup keeps what the old members counted, and takes only what the new ones gain. */
static void carry_over(const struct engine *engine, struct series *sum,
                       const struct series_member *old, size_t n_old)
{
    for (int instance = 0; (size_t) instance < engine->n_shares; instance++) {
        const struct result *result = series_result(sum, instance);
        double before = 0, after = 0;

        if (!engine->shares[instance] || (n_old == 0 && (!result || result->value == 0)))
            continue;
        weigh(old, n_old, instance, &before);
        weigh(sum->members, sum->n_members, instance, &after);
        series_add_result(sum, instance)->value += before - after;
    }
}

struct series *series_of_event(const struct engine *engine, enum scope scope,
                               const struct plan_event *event)
{
    const struct plan_events *for_cgroups = &engine->plan->cgroup_events;

    if (scope != SCOPE_CGROUP)
        return engine_find(engine, event->group->scope, SERIES_EVENT, event->name);
    ARRAY_FOREACH (other, for_cgroups->items, for_cgroups->count)
        if ((*other)->source == event)
            return engine_find(engine, scope, SERIES_EVENT, (*other)->name);
    return NULL;
}

/* Adds one line's members, and their CPUs. A pattern's PMUs may each have their own. */
static int add_line(const struct engine *engine, struct series *sum,
                    const struct plan_alternative *alternative, struct cpuset *cpus, char **why)
{
    do {
        const struct plan_member *member = &alternative->members[sum->n_members];
        struct series *event = series_of_event(engine, sum->scope, member->event);
        AUTO(cpuset_clear) struct cpuset open = {0};

        if (!event)
            return fail(why, -ENOENT, "[cgroup] must list and count each member");
        open = series_cpus(event);
        if (open.n_ranges == 0 ||
            (member->is_from_pattern && !cpuset_equal(&open, &member->event->group->cpus)))
            return fail(why, -ENOENT, "%s is not counting; see its own reason", event->name);
        cpuset_add_all(cpus, &open);
        *ARRAY_APPEND(sum->members, sum->n_members) = (struct series_member){event, member->scale};
    } while (sum->n_members < alternative->n_members &&
             !alternative->members[sum->n_members].starts_line);
    return 0;
}

/* For a sum on each CPU, every line must be open on the same CPUs. */
static int try_alternative(const struct engine *engine, struct series *sum,
                           const struct plan_alternative *alternative, char **why)
{
    AUTO(cpuset_clear) struct cpuset first = {0};

    if (alternative->flaw)
        return fail(why, -ENOENT, "%s", alternative->flaw);
    while (sum->n_members < alternative->n_members) {
        const char *name = alternative->members[sum->n_members].event->name;
        AUTO(cpuset_clear) struct cpuset cpus = {0};

        if (add_line(engine, sum, alternative, &cpus, why) < 0)
            return -ENOENT;
        if (first.n_ranges == 0)
            first = cpuset_copy(&cpus);
        if (sum->scope == SCOPE_CPU && !cpuset_equal(&first, &cpus)) {
            AUTO_FREE char *first_cpus = cpuset_format(&first);
            AUTO_FREE char *these_cpus = cpuset_format(&cpus);

            return fail(why, -EXDEV,
                        "CPU mismatch: %s counts on CPU %s, but %s on CPU %s; give the events the "
                        "same placement",
                        alternative->members[0].event->name, first_cpus, name, these_cpus);
        }
    }
    return 0;
}

static void bind_derived(const struct engine *engine, struct series *sum)
{
    const struct plan_derived *derived = sum->derived;

    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives) {
        AUTO_FREE char *flaw = NULL;

        if (try_alternative(engine, sum, alternative, &flaw) == 0) {
            free_pointer(&sum->why_unusable);
            sum->is_on_some_cpus = alternative->is_partial;
            return;
        }
        sum->n_members = 0;
        if (alternative - derived->alternatives < MAX_REASONS)
            text_append(&sum->why_unusable, " || ", "%s", flaw);
    }
    if (!sum->why_unusable)
        sum->why_unusable = xstrdup("it has no members; list them under its header");
}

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
    const struct scope_state *of_cpus = &engine->scopes[SCOPE_CPU];
    AUTO(cpuset_clear) struct cpuset packages = engine_instances(engine, SCOPE_PACKAGE);
    AUTO(cpuset_clear) struct cpuset offline = cpuset_without(&engine->packages, &packages);

    engine->offline_package = cpuset_next(&offline, -1);
    cpuset_add_all(&engine->packages, &packages);
    for (enum scope scope = SCOPE_PACKAGE; scope <= SCOPE_HOST; scope++) {
        ARRAY_FOREACH (item, of_cpus->series, of_cpus->n_series) {
            struct series *series = *item, *sum;

            if (!series->derived && (!series->group || series->event->encoding.is_gauge))
                continue;
            sum = series_named(engine, scope, series->kind, series->name);
            sum->per_cpu = series;
            sum->lacks_cpus = !cpuset_has_all(&sum->usable, &engine->plan->usable);
        }
    }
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
    if (scope == SCOPE_HOST && encoding_is_uncore(&event->encoding) && engine->offline_package >= 0)
        return fail(why, -ENODEV, "every CPU of package %d is offline, so its part cannot be read",
                    engine->offline_package);
    return 0;
}

/* A CPU that is planned and did not open is an addend too, so that the total is then unknown. */
static void bind_total(const struct engine *engine, struct series *sum,
                       const struct cpu_domain *domain)
{
    int instance = sum->scope == SCOPE_HOST ? 0 : domain->id;
    char **why = sum->why_unusable ? NULL : &sum->why_unusable; /* The first reason stays. */

    ARRAY_FOREACH (member, sum->members, sum->n_members) {
        if (check_member(engine, sum->scope, &domain->cpus, member->event->event, why) < 0) {
            /* What its members count meanwhile must not arrive later as one jump. */
            series_add_result(sum, instance)->had_addends = true;
            return;
        }
    }
    ARRAY_FOREACH (member, sum->members, sum->n_members) {
        const struct plan_event *event = member->event->event;
        AUTO(cpuset_clear)
        struct cpuset cpus = cpuset_common(&event->coverage.distinct, &domain->cpus);

        CPUSET_FOREACH (cpu, &cpus)
            add_addend(sum, instance, (struct addend){member->event, cpu, member->scale},
                       sum->usable.n_ranges > 0 && !cpuset_has(&sum->usable, cpu) &&
                           !plan_has_repeats(event));
    }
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
    ARRAY_FOREACH (result, sum->results, sum->n_results) {
        if (result->is_interrupted && result->n_addends > 0)
            series_add_gap(engine, sum, (struct gap){GAP_STOPPED});
        result->is_interrupted = result->had_addends && result->n_addends == 0;
    }
}

/* Adds each physical unit once, to the totals for which none is missing. */
static void bind_aggregate(struct engine *engine, struct series *sum)
{
    const struct plan *plan = engine->plan;
    const struct cpu_domains *domains =
        &plan->host->topology.units[sum->scope == SCOPE_HOST ? UNIT_HOST : UNIT_PACKAGE];

    take_members(sum);
    ARRAY_FOREACH (domain, domains->items, domains->count)
        bind_total(engine, sum, domain);
    note_interruptions(engine, sum);
    cpuset_clear(&sum->usable);
    sum->usable = cpuset_copy(&plan->usable);
    sum->lacks_cpus = false;
}

void sum_bind(struct engine *engine, struct series *sum)
{
    AUTO_FREE struct series_member *old = take_pointer(&sum->members);
    size_t n_old = sum->n_members;

    ARRAY_FOREACH (result, sum->results, sum->n_results) {
        sum_update(sum, result);
        if (result->n_addends > 0)
            result->had_addends = true;
        free_pointer(&result->addends);
        result->n_addends = 0;
    }
    sum->n_members = 0;
    free_pointer(&sum->why_unusable);
    if (sum->per_cpu)
        bind_aggregate(engine, sum);
    else if (sum->derived)
        bind_derived(engine, sum);
    if (sum->scope == SCOPE_CPU)
        add_cpu_addends(sum);
    else if (sum->scope == SCOPE_CGROUP && !has_members(sum, old, n_old))
        carry_over(engine, sum, old, n_old);
}
