// SPDX-License-Identifier: GPL-2.0-or-later
/* Lays figures out for chart.html. Across it goes by per cent, so that it fits any width. */
#pragma once

#include "pages/html.h"
#include "render/number.h"

/* Equal steps of time, with an array of values for them. */
struct chart_series {
    const char *name;
    const char *look; /* Its class in page.css. */
    double step;
    const json_t *means;        /* If this is NULL, the series is left out. */
    const json_t *lows, *highs; /* NULL for no band. */
    const json_t *watched;      /* 0 or null for a step that has a gap. NULL for no gaps. */
    const json_t *floor;        /* What it is stacked on, or NULL. */
};

struct time_axis {
    double length;
    double date; /* Of its start, or 0 to show the time since then. */
};

struct chart {
    const char *title;
    enum style style;
    const char *unit;
    struct time_axis axis;
    struct chart_series series[2];
    double limit; /* A line across it, unless this is 0 or NAN. */
    const char *limit_name;
    const json_t *timeline; /* For its steps' marks, or NULL. */
    double least_top;       /* The axis goes at least so high, so that noise stays small. */
};

/* Adds it to the list, unless it has nothing to draw. */
void chart_add(json_t *charts, const struct chart *chart);

json_t *ticks_json(struct time_axis axis);

/* "0:10:00 to 0:20:00" */
char *describe_step(struct time_axis axis, double step, size_t index);
