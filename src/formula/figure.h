// SPDX-License-Identifier: GPL-2.0-or-later
/* A number that says how far it can be trusted, and the arithmetic that keeps that true. */
#pragma once

#include <math.h>

#include "base/gap.h"
#include "formula/formula.h"

/* These stop one event while the others go on. In every other gap, all events stop together. */
#define UNEVEN_GAPS (1U << JOB_RELOAD | 1U << JOB_LOST)

struct figure {
    long double value;  /* NAN if there is none. A long double holds a 64-bit count exactly. */
    double duty;        /* The least share of the time that a part had a counter, or NAN. */
    unsigned gaps;      /* The value lacks what was counted in these. */
    const char *reason; /* Why there is no value, or NULL. It is borrowed. */
};

/* An exact value. A sum starts as figure_of(0). */
static inline struct figure figure_of(long double value)
{
    return (struct figure){value, NAN};
}

static inline struct figure figure_missing(const char *reason)
{
    return (struct figure){NAN, NAN, 0, reason};
}

/* A sum has the gaps of all its parts, and no value if one of them has none. */
void figure_add(struct figure *sum, struct figure part, double weight);

/*
 * Each word of the formula stands for operands[its index], and `seconds` is the time for which
 * those were counted. There is no value if a gap may have left them covering different times.
 */
struct figure figure_evaluate(const struct formula *formula, const struct figure *operands,
                              double seconds);

/* By the same rule, one figure over another: a rate, if that is a time. */
struct figure figure_divide(struct figure dividend, struct figure divisor);
