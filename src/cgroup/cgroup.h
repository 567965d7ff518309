// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One path's counts. With a share they are entries in its map. Without, they are the kernel's
 * cgroup events, one for each event on each CPU.
 */
#pragma once

#include "cgroup/event.h"

struct cgroup_counter {
    struct tally tally;
    bool is_open;
    bool has_value; /* As of the latest read. */
    int error;      /* From the latest open or read. */
    unsigned generation;
    struct taps taps;
    struct perf_reading closed; /* What the taps that have been closed since it opened counted. */
};

/* It outlives the kernel's cgroup, so that the totals go on if the path is made again. */
struct cgroup {
    char *path;
    uint64_t id;
    uint64_t shown_until; /* Once it has ended. */
    bool is_stale;        /* Its counters may not suit the events. */
    bool is_on;
    bool was_counted;
    struct cgroup_counter *counters; /* By the event's index. */
    size_t n_counters;
    double *totals; /* By the derived event's index. */
    size_t n_totals;
};

/* Makes room for this many of each. */
void cgroup_grow(struct cgroup *cgroup, size_t n_counters, size_t n_totals);
void cgroup_free(struct cgroup *cgroup);

/* Opens, mends or closes the counter, as the event needs. `directory` is the open cgroup. */
int cgroup_tap(struct cgroup *cgroup, const struct cgroup_event *event, struct share *share,
               int directory);

/* What it gained since the last read is lost. */
void cgroup_close(struct cgroup *cgroup, const struct cgroup_event *event, struct share *share);

/* Flush the share first. */
void cgroup_read(struct cgroup *cgroup, const struct cgroup_event *event, struct share *share);

void cgroup_switch(struct cgroup *cgroup, bool on);
