// SPDX-License-Identifier: GPL-2.0-or-later
#include "formula/range.h"

#include <math.h>

static const struct range anything = {-INFINITY, INFINITY, "it is undefined for this job"};

static struct range decide(bool is_true, bool is_false)
{
    return (struct range){is_true, !is_false};
}

/* Zero times any value is zero, however large that may be. */
static double times(double a, double b)
{
    return a == 0 || b == 0 ? 0 : a * b;
}

static struct range multiply(struct range a, struct range b)
{
    const double corners[] = {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low),
                              times(a.high, b.high)};
    struct range product = {INFINITY, -INFINITY};

    ARRAY_FOREACH (corner, corners, ARRAY_SIZE(corners))
        product = (struct range){fmin(product.low, *corner), fmax(product.high, *corner)};
    return product;
}

static struct range divide(struct range a, struct range b)
{
    if (range_is_false(b) || (b.low < 0 && b.high >= 0))
        return anything;
    if (a.low == a.high && b.low == b.high)
        return range_of(a.low / b.low);
    return multiply(a, (struct range){1 / b.high, b.low == 0 ? INFINITY : 1 / b.low});
}

static struct range remainder_of(struct range a, struct range b)
{
    double value = fmod(trunc(a.low), trunc(b.low));

    return a.low == a.high && b.low == b.high && isfinite(value) ? range_of(value) : anything;
}

static struct range operate(enum node_kind kind, struct range a, struct range b)
{
    bool a_holds = range_is_true(a), a_fails = range_is_false(a);
    bool b_holds = range_is_true(b), b_fails = range_is_false(b);

    switch (kind) {
    case NODE_NEGATE:
        return (struct range){-a.high, -a.low};
    case NODE_OR:
        return decide(a_holds || b_holds, a_fails && b_fails);
    case NODE_XOR:
        return decide((a_holds && b_fails) || (a_fails && b_holds),
                      (a_holds && b_holds) || (a_fails && b_fails));
    case NODE_AND:
        return decide(a_holds && b_holds, a_fails || b_fails);
    case NODE_LESS:
        return decide(a.high < b.low, a.low >= b.high);
    case NODE_GREATER:
        return decide(a.low > b.high, a.high <= b.low);
    case NODE_ADD:
        return (struct range){a.low + b.low, a.high + b.high};
    case NODE_SUBTRACT:
        return (struct range){a.low - b.high, a.high - b.low};
    case NODE_MULTIPLY:
        return multiply(a, b);
    case NODE_REMAINDER:
        return remainder_of(a, b);
    case NODE_MIN:
        return (struct range){fmin(a.low, b.low), fmin(a.high, b.high)};
    case NODE_MAX:
        return (struct range){fmax(a.low, b.low), fmax(a.high, b.high)};
    case NODE_D_RATIO:
        return b_fails ? range_of(0) : divide(a, b);
    default:
        return divide(a, b);
    }
}

static struct range choose(struct range then, struct range condition, struct range otherwise)
{
    if (range_is_true(condition))
        return then;
    if (range_is_false(condition))
        return otherwise;
    return (struct range){fmin(then.low, otherwise.low), fmax(then.high, otherwise.high),
                          condition.why};
}

/* The result is put down to whichever argument is the less certain. */
static struct range range_of_operation(const struct node *node, const struct range *ranges)
{
    struct range a = ranges[node->args[0]];
    struct range b = node->kind == NODE_NEGATE ? range_of(0) : ranges[node->args[1]];
    const char *why = a.high - a.low >= b.high - b.low ? a.why : b.why;
    struct range result;

    if (node->kind == NODE_IF)
        return choose(a, b, ranges[node->args[2]]);
    result = operate(node->kind, a, b);
    if (isnan(result.low) || isnan(result.high))
        result = anything;
    if (why && result.low != result.high)
        result.why = why;
    return result;
}

struct range range_evaluate(const struct formula *formula, range_lookup_fn *range_of_node,
                            void *context)
{
    AUTO_FREE struct range *ranges = xcalloc(formula->n_nodes, sizeof(*ranges));

    for (size_t i = 0; i < formula->n_nodes; i++) {
        const struct node *node = &formula->nodes[i];

        if (syntaxes[node->kind].n_args > 0)
            ranges[i] = range_of_operation(node, ranges);
        else if (node->kind != NODE_NUMBER)
            ranges[i] = range_of_node(node, context);
        else
            ranges[i] = isnan(node->number) ? anything : range_of(node->number);
    }
    return ranges[formula->n_nodes - 1];
}
