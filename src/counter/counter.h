// SPDX-License-Identifier: GPL-2.0-or-later
/* One event's counters, one for each CPU. */
#pragma once

#include "counter/batch.h"
#include "counter/metering.h"
#include "counter/tally.h"

/* It outlives its descriptor, so that the total goes on if the CPU is counted again. */
struct counter {
    int cpu;
    int fd;                    /* -1 unless it is an open perf counter. */
    uint64_t opened_at;        /* Tells one descriptor from a later one with the same number. */
    struct metering *metering; /* NULL unless it is an open RAPL meter. */
    bool is_on;
    bool is_distrusted; /* It is to be closed, and opened afresh if it is still wanted. */
    int error;          /* From the latest open or read; -ESTALE if the kernel has stopped it. */
    struct tally tally;
};

/* It outlives the plans that ask for it, for the same reason. */
struct counted_event {
    char *name;
    struct batch *batch;
    const struct plan_event *plan; /* NULL if the plan in force lacks it. */
    union perf_attr attr;          /* What the open counters count, */
    char *group;                   /* and in which group, as the plan names it. */
    struct counted_event *leader;  /* A lone event leads itself. */
    struct counted_event *next;
    const struct counted_event *culprit; /* In a leader, the member that last failed to open. */
    bool is_gauge;
    bool is_filled;           /* Opening its counters has been tried for this plan. */
    bool is_wanted;           /* It is in the queue for the next read. */
    struct counter *counters; /* In CPU order. */
    size_t n_counters;
};

/* Closes the counters that event->plan has no use for, and those that no longer work. */
void counted_event_trim(struct counted_event *event);

/* The next four take a leader, and act on its whole group. */

/* Opens the counters that are lacking. `events` maps names to counted events. */
void counted_event_fill(struct counted_event *leader, const struct map *events);

/* Starts or stops its perf counters. One that is stopped holds the count that it reached. */
void counted_event_switch(struct counted_event *leader, bool on);

/* Queue it and run the batch first, or each counter is read by itself. */
void counted_event_queue(struct counted_event *leader);

/* False if the kernel has stopped any counter for good, as it does a pinned one that loses out. */
bool counted_event_read(struct counted_event *leader);

void counted_event_free(struct counted_event *event);

struct counter *counted_event_on(const struct counted_event *event, int cpu);
struct cpuset counted_event_open_cpus(const struct counted_event *event);

/* Those of the counted event of that name or, if `events` is NULL, those that it is planned on. */
struct cpuset open_cpus_of(const struct plan_event *planned, const struct map *events);

/* It is open, and the latest read worked. Its times are then right. */
bool counter_is_live(const struct counter *counter);

/* False when the count is unknown. */
bool counter_value(const struct counted_event *event, const struct counter *counter, uint64_t *ret);
