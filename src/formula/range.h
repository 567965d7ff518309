// SPDX-License-Identifier: GPL-2.0-or-later
/* Formulas over values that are known only to lie between two bounds. */
#pragma once

#include "formula/formula.h"

/* A condition is true as 1 to 1, false as 0 to 0, and undecided as 0 to 1. */
struct range {
    double low, high; /* Either may be infinite, but neither is NAN. */
    const char *why;  /* Why the two differ, or NULL. It is borrowed. */
};

static inline struct range range_of(double value)
{
    return (struct range){value, value};
}

static inline bool range_is_true(struct range range)
{
    return range.low > 0 || range.high < 0;
}

static inline bool range_is_false(struct range range)
{
    return range.low == 0 && range.high == 0;
}

/* The range of any node that has no arguments, other than a number. */
typedef struct range range_lookup_fn(const struct node *node, void *context);

/* The result holds every value that the formula could have. */
struct range range_evaluate(const struct formula *formula, range_lookup_fn *range_of_node,
                            void *context);
