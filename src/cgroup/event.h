// SPDX-License-Identifier: GPL-2.0-or-later
/* One event of [cgroup]. Its counts follow the counters of an event of the whole machine. */
#pragma once

#include "counter/set.h"
#include "os/share.h"

/* One of that event's counters. */
struct tap {
    int cpu;
    uint64_t opened_at;
    int fd; /* In a cgroup's own counter, the kernel's event that mirrors it. */
};

struct taps {
    struct tap *items; /* In CPU order. */
    size_t count;
};

/* It outlives the plans that ask for it, and so do its totals. */
struct cgroup_event {
    char *name;
    unsigned index;                       /* Of its counter in each cgroup. */
    const struct plan_cgroup_event *plan; /* NULL if the plan in force lacks it. */
    struct counted_event *source;         /* NULL while it is not counted. */
    const struct cgroup_event *leader;    /* Of its group, if that is another in [cgroup]. */
    struct taps taps;
    unsigned generation; /* Grows when the taps change. */
    int column;          /* In the share, or -1. */
    int error;           /* Why the share would not take its counters. */
    bool is_wanted;
    bool is_whole; /* At the latest read, every CPU's counter was alive and tapped. */
};

const struct tap *taps_on(const struct taps *taps, int cpu);

/* Whether `taps` has the same counter. */
bool taps_have(const struct taps *taps, const struct tap *tap);

/* Brings each event's taps, and the share if there is one, into step with the sources. */
void cgroup_events_tap(struct cgroup_event **events, size_t n_events, struct share *share,
                       const struct cpuset *cpus);

bool cgroup_event_is_whole(const struct cgroup_event *event);
