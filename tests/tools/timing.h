// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"

static inline int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *) a, *(const uint64_t *) b);
}

/* The median and the 99th percentile, in microseconds. */
static inline void print_percentiles(uint64_t *times, size_t count)
{
    size_t median = count / 2;
    size_t tail = count * 99 / 100;

    array_sort(times, count, sizeof(*times), compare_times);
    printf("%.0f %.0f", (double) times[median] / 1e3, (double) times[tail] / 1e3);
}
