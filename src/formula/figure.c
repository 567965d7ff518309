// SPDX-License-Identifier: GPL-2.0-or-later
#include "formula/figure.h"

void figure_add(struct figure *sum, struct figure part, double weight)
{
    sum->value += part.value * weight;
    sum->duty = fmin(sum->duty, part.duty);
    sum->gaps |= part.gaps;
    if (!sum->reason)
        sum->reason = part.reason;
}

/* `operands` is their sum, which has all their gaps and the first reason. */
static struct figure result_of(double value, struct figure operands)
{
    struct figure result = {NAN, operands.duty, operands.gaps, operands.reason};

    if (operands.reason)
        return result;
    if (operands.gaps & UNEVEN_GAPS)
        result.reason = "its events may cover different times";
    else if (!isfinite(value))
        result.reason = "it is undefined for these counts, as after a division by zero";
    else
        result.value = value;
    return result;
}

static double value_of(const struct node *word, void *operands)
{
    return (double) ((const struct figure *) operands)[word->index].value;
}

struct figure figure_evaluate(const struct formula *formula, const struct figure *operands,
                              double seconds)
{
    struct figure all = figure_of(0);

    ARRAY_FOREACH (node, formula->nodes, formula->n_nodes)
        if (node->kind == NODE_WORD)
            figure_add(&all, operands[node->index], 1);
    return result_of(formula_evaluate(formula, seconds, value_of, (void *) operands), all);
}

struct figure figure_divide(struct figure dividend, struct figure divisor)
{
    double quotient = (double) (dividend.value / divisor.value);

    figure_add(&dividend, divisor, 1);
    return result_of(quotient, dividend);
}
