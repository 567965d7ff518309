// SPDX-License-Identifier: GPL-2.0-or-later
#include "counter/sum.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* The alternatives whose faults a reason spells out. */
enum {
    MOST_REASONS = 8
};

static int compare_cpus(const void *a, const void *b)
{
    return COMPARE(((const struct sum_cpu *) a)->cpu, ((const struct sum_cpu *) b)->cpu);
}

static struct sum_cpu *sum_on(const struct sum *sum, int cpu)
{
    return array_search(&(struct sum_cpu){.cpu = cpu}, sum->cpus, sum->n_cpus, sizeof(*sum->cpus),
                        compare_cpus);
}

static uint64_t count_of(const struct sum_member *member, int cpu)
{
    if (!cpuset_has(&member->cpus, cpu))
        return 0;
    return tally_count(&counted_event_on(member->event, cpu)->tally);
}

void sum_update(struct sum *sum)
{
    ARRAY_FOREACH (slot, sum->cpus, sum->n_cpus) {
        for (size_t i = 0; slot->seen && i < sum->n_members; i++) {
            uint64_t count = count_of(&sum->members[i], slot->cpu);

            /* The unsigned difference is right across a wrap, which scaling first would hide. */
            slot->total += (double) (count - slot->seen[i]) * sum->members[i].scale;
            slot->seen[i] = count;
        }
    }
}

bool sum_value(const struct sum *sum, int cpu, double *ret)
{
    const struct sum_cpu *slot = sum_on(sum, cpu);
    uint64_t count;

    if (!slot || !slot->seen)
        return false;
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        if (cpuset_has(&member->cpus, cpu) &&
            !counter_value(member->event, counted_event_on(member->event, cpu), &count))
            return false;
    *ret = slot->total;
    return isfinite(*ret);
}

/* The CPUs of one line's members, from `*next` on. A pattern's PMUs may each have their own. */
static int check_line(const struct plan_alternative *alternative, const struct map *events,
                      size_t *next, struct cpuset *cpus, char **why)
{
    const struct plan_member *member;

    do {
        AUTO(cpuset_clear) struct cpuset open = {0};

        member = &alternative->members[(*next)++];
        open = open_cpus_of(member->event, events);
        if (open.n_ranges == 0 ||
            (member->is_one_of_many && !cpuset_equal(&open, &member->event->cpus)))
            return fail(why, -ENOENT, "%s is not counting; see its own reason",
                        member->event->name);
        cpuset_add_all(cpus, &open);
    } while (*next < alternative->n_members && member->is_one_of_many &&
             member[1].line == member->line);
    return 0;
}

/* The CPUs on which every line is open, provided that none is open on any other. */
static int check_alternative(const struct plan_alternative *alternative, const struct map *events,
                             struct cpuset *cpus, char **why)
{
    if (alternative->flaw)
        return fail(why, -ENOENT, "%s", alternative->flaw);
    for (size_t next = 0; next < alternative->n_members;) {
        const char *name = alternative->members[next].event->name;
        AUTO(cpuset_clear) struct cpuset open = {0};

        if (check_line(alternative, events, &next, &open, why) < 0)
            return -ENOENT;
        if (cpus->n_ranges == 0)
            cpuset_add_all(cpus, &open);
        if (!cpuset_equal(cpus, &open)) {
            AUTO_FREE char *first_cpus = cpuset_format(cpus);
            AUTO_FREE char *these_cpus = cpuset_format(&open);

            return fail(why, -EXDEV,
                        "CPU mismatch: %s counts on CPU %s, but %s on CPU %s; give the events the "
                        "same placement",
                        alternative->members[0].event->name, first_cpus, name, these_cpus);
        }
    }
    return 0;
}

static void use_cpu(struct sum *sum, int cpu)
{
    struct sum_cpu *slot = sum_on(sum, cpu);
    uint64_t *seen = xcalloc(sum->n_members, sizeof(*seen));

    /* A new total starts where its members did. An old one takes only what they gain from now. */
    if (slot) {
        for (size_t i = 0; i < sum->n_members; i++)
            seen[i] = count_of(&sum->members[i], cpu);
        slot->seen = seen;
    } else {
        *ARRAY_APPEND(sum->cpus, sum->n_cpus) = (struct sum_cpu){.cpu = cpu, .seen = seen};
        array_sort(sum->cpus, sum->n_cpus, sizeof(*sum->cpus), compare_cpus);
    }
}

static void use_alternative(struct sum *sum, const struct plan_alternative *alternative,
                            const struct map *events, const struct cpuset *cpus)
{
    ARRAY_FOREACH (member, alternative->members, alternative->n_members) {
        struct counted_event *event = map_get(events, member->event->name);

        *ARRAY_APPEND(sum->members, sum->n_members) =
            (struct sum_member){event, member->scale, counted_event_open_cpus(event)};
    }
    CPUSET_FOREACH (cpu, cpus)
        use_cpu(sum, cpu);
}

static void unbind(struct sum *sum)
{
    ARRAY_FOREACH (slot, sum->cpus, sum->n_cpus)
        free_pointer(&slot->seen);
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        cpuset_clear(&member->cpus);
    free_pointer(&sum->members);
    sum->n_members = 0;
    free_pointer(&sum->reason);
}

const struct plan_alternative *sum_choose(const struct plan_derived *derived,
                                          const struct map *events, struct cpuset *ret_cpus,
                                          char **why)
{
    AUTO_FREE char *reasons = NULL;

    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives) {
        AUTO_FREE char *flaw = NULL;

        if (check_alternative(alternative, events, ret_cpus, &flaw) == 0)
            return alternative;
        cpuset_clear(ret_cpus);
        if (alternative - derived->alternatives < MOST_REASONS)
            text_append(&reasons, " || ", "%s", flaw);
    }
    fail(why, 0, "%s", reasons ? reasons : "it has no members; list them under its header");
    return NULL;
}

void sum_bind(struct sum *sum, const struct map *events)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};
    const struct plan_alternative *alternative;

    sum_update(sum);
    unbind(sum);
    alternative = sum->plan ? sum_choose(sum->plan, events, &cpus, &sum->reason) : NULL;
    if (alternative)
        use_alternative(sum, alternative, events, &cpus);
}

void sum_free(struct sum *sum)
{
    unbind(sum);
    free(sum->cpus);
    free(sum->name);
    free(sum);
}
