// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/median.h"

#include <math.h>

#include "base/alloc.h"

/* For a normal distribution. */
#define DEVIATIONS_PER_MAD 1.4826

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *) a, *(const double *) b);
}

double median_of(double *values, size_t count)
{
    array_sort(values, count, sizeof(*values), compare_values);
    return count > 0 ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

double deviation_of(double *values, size_t count)
{
    double median = median_of(values, count);

    ARRAY_FOREACH (value, values, count)
        *value = *value > median ? *value - median : median - *value;
    return DEVIATIONS_PER_MAD * median_of(values, count);
}
