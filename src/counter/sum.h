// SPDX-License-Identifier: GPL-2.0-or-later
/* A derived event: for each CPU, the sum of its members' growth times their scales. */
#pragma once

#include "counter/counter.h"

struct sum_member {
    struct counted_event *event;
    double scale;
    struct cpuset cpus; /* Where it is part of the sum. */
};

struct sum_cpu {
    int cpu;
    double total;
    uint64_t *seen; /* Each member's count that is in the total; NULL if the CPU is not in use. */
};

/* Like an event, it outlives the plans that ask for it. */
struct sum {
    char *name;
    const struct plan_derived *plan;
    char *reason; /* Why no alternative is usable, or NULL. */
    bool is_wanted;
    struct sum_member *members; /* Of the alternative in use. */
    size_t n_members;
    struct sum_cpu *cpus; /* In CPU order. */
    size_t n_cpus;
};

/*
 * The first usable alternative, with its CPUs; or NULL, with the reason. `events` maps names to
 * counted events. Without it, each event is taken to open wherever it is planned.
 */
const struct plan_alternative *sum_choose(const struct plan_derived *derived,
                                          const struct map *events, struct cpuset *ret_cpus,
                                          char **why);

/* Takes up that alternative of sum->plan. */
void sum_bind(struct sum *sum, const struct map *events);

/* Adds what the members have gained, as of their latest reads. */
void sum_update(struct sum *sum);

/* False unless every member has a value on this CPU. */
bool sum_value(const struct sum *sum, int cpu, double *ret);

void sum_free(struct sum *sum);
