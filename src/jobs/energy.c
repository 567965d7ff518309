// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Divides a node's power among its jobs. The idle power goes by allocation, and the rest by CPU
 * time. Each is divided at each moment among all the jobs that existed then, so the shares never
 * add up to more than the whole. The idle power is known only at the end, so a life keeps sums.
 */
#include "jobs/ledger.h"

/* In CPUs. It keeps the rounding errors of a node with no jobs from being divided by. */
#define LEAST_LOAD 1e-6

/* Between samples that are closer than this, the power is mostly noise. */
#define LEAST_INTERVAL 0.1

/* The coming or the going of a tenant. */
struct edge {
    double time;
    double sign; /* 1 for its coming, and -1 for its going. */
    const struct tenant *tenant;
};

static int compare_edges(const void *a, const void *b)
{
    return COMPARE(((const struct edge *) a)->time, ((const struct edge *) b)->time);
}

/* The CPUs that were busy with anything but the tenants, on average. */
static double find_background(const struct job_node *node, const struct tenant *tenants,
                              size_t count, double interval)
{
    double busy = track_last_rate(&node->tracks[TRACK_BUSY]) / 1e9;

    ARRAY_FOREACH (tenant, tenants, count)
        if (!tenant->is_inner)
            busy -= tenant->used * (tenant->to - tenant->from) / interval;
    return fmax(busy, LEAST_LOAD);
}

void energy_divide(struct job_node *node, const struct tenant *tenants, size_t count, double time)
{
    AUTO_FREE struct edge *edges = xcalloc(2 * count, sizeof(*edges));
    double watts = track_last_rate(&node->tracks[TRACK_JOULES]), now = node->last_time;
    double used = find_background(node, tenants, count, time - now), held = used;

    /* The seconds of the whole node that one CPU, used or held, has earned so far. */
    double per_used = 0, per_held = 0;

    if (watts > 0 && time - now >= LEAST_INTERVAL &&
        !(track_last_rate(&node->tracks[TRACK_LOST]) > 0) && !(node->idle_watts < watts))
        node->idle_watts = watts;
    for (size_t i = 0; i < count; i++) {
        edges[2 * i] = (struct edge){tenants[i].from, 1, &tenants[i]};
        edges[2 * i + 1] = (struct edge){tenants[i].to, -1, &tenants[i]};
    }
    array_sort(edges, 2 * count, sizeof(*edges), compare_edges);
    ARRAY_FOREACH (edge, edges, 2 * count) {
        const struct tenant *tenant = edge->tenant;

        per_used += (edge->time - now) / used;
        per_held += (edge->time - now) / fmax(held, node->n_cpus);
        now = edge->time;
        if (!tenant->is_inner) {
            used += edge->sign * tenant->used;
            held += edge->sign * tenant->held;
        }
        if (tenant->life) {
            struct energy_sums *sums = &tenant->life->energy;

            sums->seconds -= edge->sign * (now - node->last_time);
            sums->by_use -= edge->sign * tenant->used * per_used;
            sums->by_allocation -= edge->sign * tenant->held * per_held;
            sums->joules_by_use -= edge->sign * tenant->used * per_used * watts;
        }
    }
}

long double energy_estimate(const struct job_life *life)
{
    const struct energy_sums *sums = &life->energy;
    long double whole = life->record.facts[FIELD_JOULES];
    double joules = sums->joules_by_use +
                    fmax(life->node->idle_watts, 0) * (sums->by_allocation - sums->by_use);

    if (isnan(whole + joules + life->record.facts[FIELD_CPUTIME]) ||
        sums->seconds < 0.99 * life->record.elapsed)
        return NAN;
    return fminl(fmax(joules, 0), whole);
}
