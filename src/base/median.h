// SPDX-License-Identifier: GPL-2.0-or-later
/* The middle and the width of some values, which outliers do not move. Of none, they are NAN. */
#pragma once

#include <stddef.h>

/* It sorts them. */
double median_of(double *values, size_t count);

/* The standard deviation, as the median absolute deviation gives it. It overwrites the values. */
double deviation_of(double *values, size_t count);
