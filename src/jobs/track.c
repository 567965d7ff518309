// SPDX-License-Identifier: GPL-2.0-or-later
#include "jobs/track.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

void track_add(struct track *track, double time, double value)
{
    struct point point = {time, value};

    if (isnan(value) || time <= track_end(track))
        return;
    if (track->count > 0) {
        bool is_break = track->is_broken || value < track->last_value;

        point = track->points[track->count - 1];
        point.time = time;
        if (is_break)
            point.n_breaks++;
        else
            point.total += value - track->last_value;
    }
    track->last_value = value;
    track->is_broken = false;
    *ARRAY_APPEND(track->points, track->count) = point;
}

static double track_start(const struct track *track)
{
    return track->count > 0 ? track->points[0].time : NAN;
}

double track_end(const struct track *track)
{
    return track->count > 0 ? track->points[track->count - 1].time : NAN;
}

/* The first point that is not earlier. There must be one. */
static const struct point *point_after(const struct track *track, double time)
{
    size_t low = 0, high = track->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (track->points[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return &track->points[low];
}

static double total_at(const struct point *after, double time)
{
    const struct point *before = after->time == time ? after : after - 1;

    if (before == after)
        return after->total;
    return before->total +
           (after->total - before->total) * (time - before->time) / (after->time - before->time);
}

double track_growth(const struct track *track, double from, double to)
{
    const struct point *first, *last;

    if (!(track_start(track) <= from && from <= to && to <= track_end(track)))
        return NAN;
    first = point_after(track, from);
    last = point_after(track, to);
    if ((first->time == from ? first : first - 1)->n_breaks != last->n_breaks)
        return NAN;
    return total_at(last, to) - total_at(first, from);
}

double track_last_rate(const struct track *track)
{
    double from = track->count > 1 ? track->points[track->count - 2].time : NAN;

    return track_growth(track, from, track_end(track)) / (track_end(track) - from);
}

void track_forget(struct track *track, size_t n_kept)
{
    struct point *old = track->points;

    if (track->count <= n_kept)
        return;
    track->points = array_copy(&old[track->count - n_kept], n_kept, sizeof(*old));
    track->count = n_kept;
    free(old);
}

/* The search is from the end, where new periods nearly always belong. */
void periods_add(struct periods *periods, double from, double to)
{
    size_t first = periods->count, end;

    if (!(from <= to))
        return;
    while (first > 0 && periods->items[first - 1].to >= from)
        first--;
    for (end = first; end < periods->count && periods->items[end].from <= to; end++) {
        from = fmin(from, periods->items[end].from);
        to = fmax(to, periods->items[end].to);
    }

    /* The new period takes the place of those from `first` up to `end`, which it touches. */
    periods->items = array_grow(periods->items, periods->count, sizeof(*periods->items));
    memmove(&periods->items[first + 1], &periods->items[end],
            (periods->count - end) * sizeof(*periods->items));
    periods->items[first] = (struct period){from, to};
    periods->count = periods->count + 1 - (end - first);
}

static int compare_with_period(const void *key, const void *item)
{
    const struct period *period = item;
    double time = *(const double *) key;

    return (time > period->to) - !(time >= period->from);
}

const struct period *periods_find(const struct periods *periods, double time)
{
    return array_search(&time, periods->items, periods->count, sizeof(*periods->items),
                        compare_with_period);
}

bool periods_cover(const struct periods *periods, double from, double to)
{
    const struct period *period = periods_find(periods, from);

    return period && to <= period->to;
}

bool periods_touch(const struct periods *periods, double from, double to)
{
    ARRAY_FOREACH (period, periods->items, periods->count)
        if (period->from <= to && from <= period->to)
            return true;
    return false;
}

double periods_length(const struct periods *periods)
{
    double length = 0;

    ARRAY_FOREACH (period, periods->items, periods->count)
        length += period->to - period->from;
    return length;
}

void periods_clear(struct periods *periods)
{
    free(periods->items);
    *periods = (struct periods){0};
}
