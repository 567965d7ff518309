// SPDX-License-Identifier: GPL-2.0-or-later
/* A counter over time, and periods of time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Its total carries on where the counter fell, or was broken. All zeroes is an empty one. */
struct track {
    struct point {
        double time, total;
        unsigned n_breaks; /* Growth between two points lacks a part if this differs. */
    } * points;
    size_t count;
    double last_value;
    bool is_broken; /* Since the last point. */
};

/* It ignores NAN, and a time that is not later than the last. */
void track_add(struct track *track, double time, double value);

/* By interpolation. NAN unless the track covers that time, without a break. */
double track_growth(const struct track *track, double from, double to);

/* Its growth in a second, between its last two points. NAN if there are none, or a break. */
double track_last_rate(const struct track *track);

/* NAN for an empty track. */
double track_end(const struct track *track);

/* Keeps only the last so many points. */
void track_forget(struct track *track, size_t n_kept);

/* In order, and apart from each other. */
struct periods {
    struct period {
        double from, to;
    } * items;
    size_t count;
};

void periods_add(struct periods *periods, double from, double to);
const struct period *periods_find(const struct periods *periods, double time); /* Or NULL. */
bool periods_cover(const struct periods *periods, double from, double to);
bool periods_touch(const struct periods *periods, double from, double to);
double periods_length(const struct periods *periods);
void periods_clear(struct periods *periods);
