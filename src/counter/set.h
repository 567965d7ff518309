// SPDX-License-Identifier: GPL-2.0-or-later
/* All the counters, kept in step with a plan. */
#pragma once

#include "counter/sum.h"

/* All zeroes is an empty set. */
struct counter_set {
    const struct plan *plan;
    struct batch batch;
    bool is_paused;
    uint64_t next_metering; /* When counter_set_read_meters() is due. */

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
 * Keeps the counters that are unchanged, closes those that the plan lacks and opens the rest.
 * The plan must live until the next call. What cannot be counted is reported in `diags`.
 */
void counter_set_apply(struct counter_set *set, const struct plan *plan, struct diags *diags);
void counter_set_clear(struct counter_set *set);

/* Queue what is needed, in any order and as often as is handy; then read each counter once. */
void counter_set_want_event(struct counter_set *set, struct counted_event *event);
void counter_set_want_sum(struct counter_set *set, struct sum *sum);
void counter_set_want_all(struct counter_set *set);
void counter_set_read(struct counter_set *set);

/* Stops or restarts every perf counter. Those opened during a pause stay off until it ends. */
void counter_set_pause(struct counter_set *set, bool is_paused);

/* Reads the energy meters, which wrap within minutes whether or not anyone fetches. */
void counter_set_read_meters(struct counter_set *set);

/* Perf counters that are counting now. */
unsigned counter_set_live_counters(const struct counter_set *set);
unsigned counter_set_live_sums(const struct counter_set *set);
