// SPDX-License-Identifier: GPL-2.0-or-later
/* Sums of the scaled growth of events' totals, and the choice of a derived event's members. */
#include "engine/internal.h"

#include <math.h>
#include <stdlib.h>

/* The alternatives whose faults a reason spells out. */
enum {
    MAX_REASONS = 8
};

static uint64_t count_of(const struct addend *addend)
{
    const struct total *total = series_total(addend->event, addend->instance);

    return total ? tally_count(&total->tally) : 0;
}

void sum_update(struct series *sum)
{
    ARRAY_FOREACH (total, sum->totals, sum->n_totals) {
        ARRAY_FOREACH (addend, total->addends, total->n_addends) {
            uint64_t count = count_of(addend);

            /* The unsigned difference is right across a wrap, which scaling first would hide. */
            total->sum += (double) (count - addend->seen) * addend->scale;
            total->count += count - addend->seen;
            addend->seen = count;
        }
    }
}

bool sum_is_known(const struct series *sum, const struct total *total)
{
    uint64_t count;

    if (!total || total->n_addends == 0 || sum->lacks_cpus)
        return false;
    ARRAY_FOREACH (addend, total->addends, total->n_addends)
        if (!series_count(addend->event, addend->instance, &count))
            return false;
    return true;
}

static double weigh(const struct series_member *members, size_t count, int instance)
{
    double weight = 0;

    ARRAY_FOREACH (member, members, count)
        weight += (double) count_of(&(struct addend){member->event, instance}) * member->scale;
    return weight;
}

/*
 * Cgroups times derived events can be millions, so a cgroup has no addends: its value is worked out
 * when asked for. It has a total only if the members have changed, and that holds the difference.
 */
static bool sum_for_cgroup(const struct series *sum, int instance, double *ret)
{
    const struct total *total = series_total(sum, instance);
    uint64_t count;

    *ret = (total ? total->sum : 0) + weigh(sum->members, sum->n_members, instance);
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        if (!series_count(member->event, instance, &count))
            return false;
    return sum->n_members > 0 && isfinite(*ret);
}

bool series_sum(const struct series *derived, int instance, double *ret)
{
    const struct total *total = series_total(derived, instance);

    if (derived->scope == SCOPE_CGROUP)
        return sum_for_cgroup(derived, instance, ret);
    *ret = total ? total->sum : 0;
    return sum_is_known(derived, total) && isfinite(*ret);
}

void sum_add_addend(struct series *sum, int instance, struct addend addend, bool is_new_cpu)
{
    struct total *total = series_add_total(sum, instance);
    const struct total *part = series_total(addend.event, addend.instance);

    if (total->had_addends && part)
        addend.seen = is_new_cpu ? part->tally.earlier : tally_count(&part->tally);
    *ARRAY_APPEND(total->addends, total->n_addends) = addend;
}

static void add_cpu_addends(struct series *sum)
{
    ARRAY_FOREACH (member, sum->members, sum->n_members) {
        AUTO(cpuset_clear) struct cpuset cpus = series_cpus(member->event);

        CPUSET_FOREACH (cpu, &cpus)
            sum_add_addend(sum, cpu, (struct addend){member->event, cpu, member->scale}, false);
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
        const struct total *total = series_total(sum, instance);

        if (engine->shares[instance] && (n_old > 0 || (total && total->sum != 0)))
            series_add_total(sum, instance)->sum +=
                weigh(old, n_old, instance) - weigh(sum->members, sum->n_members, instance);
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

void sum_bind(struct engine *engine, struct series *sum)
{
    AUTO_FREE struct series_member *old = take_pointer(&sum->members);
    size_t n_old = sum->n_members;

    sum_update(sum);
    ARRAY_FOREACH (total, sum->totals, sum->n_totals) {
        if (total->n_addends > 0)
            total->had_addends = true;
        free_pointer(&total->addends);
        total->n_addends = 0;
    }
    sum->n_members = 0;
    free_pointer(&sum->why_unusable);
    if (sum->per_cpu)
        aggregate_bind(engine, sum);
    else if (sum->derived)
        bind_derived(engine, sum);
    if (sum->scope == SCOPE_CPU)
        add_cpu_addends(sum);
    else if (sum->scope == SCOPE_CGROUP && !has_members(sum, old, n_old))
        carry_over(engine, sum, old, n_old);
}
