// SPDX-License-Identifier: GPL-2.0-or-later
/* What a life did over time, in a size that does not grow with it. */
#pragma once

#include <stdint.h>

#include "jobs/track.h"

enum channel {
    CHANNEL_CPUS,
    CHANNEL_CPU_WAITS, /* Threads that were ready to run, or held back by a quota. */
    CHANNEL_IO_WAITS,  /* Threads that were blocked on I/O or on memory. */
    CHANNEL_IPC,
    CHANNEL_MEMORY,
    CHANNEL_WATTS,
    CHANNEL_WATCHED, /* 1, or 0 while no agent followed it or no logger took samples. */
    N_CHANNELS,
};

/* So many low bits of each level are zero. The rest give it within 0.2%, and fit in two bytes. */
enum {
    LEVEL_SHIFT = 15
};

/* A life's counters so far, in seconds or in events. */
struct life_totals {
    double cpu_time, cpu_waits, io_waits, instructions, cycles;
};

/* All zeroes is an empty one. */
struct timeline {
    double from;
    struct span {
        double to; /* It starts where the one before it ends. */
        struct level {
            float mean, low, high; /* The last two are of single samples. Unknown is NAN. */
        } levels[N_CHANNELS];
    } * spans;
    size_t n_spans;
    uint32_t n_samples;
    struct life_totals totals;

    double active_at;    /* The end of the last interval in which it ran or waited. */
    struct period stall; /* The longest time in which it did neither. */
    struct step_mark {
        char name[16];
        double time; /* It started in the interval from then. */
    } * steps;
    size_t n_steps;
};

struct timeline_sample {
    double time;
    struct life_totals totals;
    double memory, watts, cpus;
    double interval;   /* Between the node's last two samples before it, or 0. */
    const char *steps; /* As perfevent.cgroup.used.steps has them, or NULL. */
};

/* For a life whose start is known. Its counters were zero then. */
void timeline_start(struct timeline *timeline, double time);
void timeline_add(struct timeline *timeline, const struct timeline_sample *sample);

/* Nothing is known from its end until that time, and the counters then start again. */
void timeline_break(struct timeline *timeline, double time);
double timeline_end(const struct timeline *timeline);

/* A running mean, whose weight is in seconds. */
struct level_sum {
    double weight, sum, low, high;
};
#define LEVEL_SUM_EMPTY ((struct level_sum){0, 0, NAN, NAN})

/* The time is divided into so many equal steps, and each has a sum for every channel. */
void timeline_spread_out(const struct timeline *timeline, struct period time, size_t n_steps,
                         struct level_sum (*sums)[N_CHANNELS]);
void timeline_clear(struct timeline *timeline);
