// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All the counters, kept in step with a plan.
 *
 * Opening or switching a counter takes up to a millisecond, and there may be many thousands. So
 * both are started by one call, and then done a slice at a time by another.
 */
#pragma once

#include "counter/sum.h"

enum phase {
    PHASE_SETTLED,
    PHASE_CLOSING, /* First, to free descriptors, and so that nothing is ever counted twice. */
    PHASE_OPENING,
};

/* All zeroes is an empty set. */
struct counter_set {
    const struct plan *plan;
    enum phase phase;
    size_t n_done; /* Events that the phase has dealt with. */

    bool is_paused;
    size_t n_unswitched; /* Events that may not suit is_paused yet. */

    struct batch batch;
    uint64_t next_metering; /* When counter_set_read_meters() is due. */
    bool has_stopped;       /* A read found a counter that the kernel has stopped. */

    struct counted_event **events; /* Every one that any plan has asked for. */
    size_t n_events;
    struct map events_by_name;

    struct sum **sums;
    size_t n_sums;
    struct map sums_by_name;

    struct counted_event **wanted_events;
    size_t n_wanted_events;
    struct sum **wanted_sums;
    size_t n_wanted_sums;
};

/*
 * Starts to keep the counters that are unchanged, close those that the plan lacks and open the
 * rest. The plan must live until the next call.
 */
void counter_set_begin(struct counter_set *set, const struct plan *plan);

/* Goes on with that until the deadline, reporting what cannot be counted. True when it is done. */
bool counter_set_advance(struct counter_set *set, uint64_t deadline, struct diags *diags);

/* These CPUs have been offline, so the next plan opens again whatever that may have harmed. */
void counter_set_distrust(struct counter_set *set, const struct cpuset *cpus);

/* Starts to stop or restart every perf counter. Those opened during a pause stay off. */
void counter_set_pause(struct counter_set *set, bool is_paused);

/* Goes on with that until the deadline. True when it is done. */
bool counter_set_switch(struct counter_set *set, uint64_t deadline);

void counter_set_clear(struct counter_set *set);

/* Queue what is needed, in any order and as often as is handy; then read each counter once. */
void counter_set_want_event(struct counter_set *set, struct counted_event *event);
void counter_set_want_sum(struct counter_set *set, struct sum *sum);
void counter_set_want_all(struct counter_set *set);
void counter_set_read(struct counter_set *set);

/* Reads the energy meters, which wrap within minutes whether or not anyone fetches. */
void counter_set_read_meters(struct counter_set *set);

/* Perf counters that are counting now. */
unsigned counter_set_live_counters(const struct counter_set *set);

/* The file's own derived events that have an alternative in use. */
unsigned counter_set_live_sums(const struct counter_set *set);

/* The pool_bit() of each pool that it has a counter open in. */
uint64_t counter_set_pools(const struct counter_set *set);
