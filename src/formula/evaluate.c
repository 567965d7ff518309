// SPDX-License-Identifier: GPL-2.0-or-later
/* The arithmetic of formulas. It is perf's, but that NaN spreads through every operation. */
#include "formula/formula.h"

#include <math.h>

static double operate(enum node_kind kind, double a, double b)
{
    switch (kind) {
    case NODE_NEGATE:
        return -a;
    case NODE_OR:
        return a != 0 || b != 0;
    case NODE_XOR:
        return (a != 0) != (b != 0);
    case NODE_AND:
        return a != 0 && b != 0;
    case NODE_LESS:
        return a < b;
    case NODE_GREATER:
        return a > b;
    case NODE_ADD:
        return a + b;
    case NODE_SUBTRACT:
        return a - b;
    case NODE_MULTIPLY:
        return a * b;
    case NODE_REMAINDER:
        return fmod(trunc(a), trunc(b));
    case NODE_MIN:
        return fmin(a, b);
    case NODE_MAX:
        return fmax(a, b);
    default:
        return b == 0 ? NAN : a / b;
    }
}

/* d_ratio(x, 0) is 0, but where nothing at all has happened that would be a number for no data. */
static double value_of(const struct node *node, const double *values, bool is_idle)
{
    double a = values[node->args[0]];
    double b = node->kind == NODE_NEGATE ? 0 : values[node->args[1]];
    double result;

    if (node->kind == NODE_IF && !isnan(b))
        return b != 0 ? a : values[node->args[2]];
    if (isnan(a) || isnan(b))
        return NAN;
    result = node->kind == NODE_D_RATIO && b == 0 && !is_idle ? 0 : operate(node->kind, a, b);
    return isfinite(result) ? result + 0.0 : NAN; /* The sum turns -0 into 0. */
}

double formula_evaluate(const struct formula *formula, double seconds, formula_lookup_fn *growth_of,
                        void *context)
{
    AUTO_FREE double *values = xcalloc(formula->n_nodes, sizeof(*values));
    bool is_idle = true;

    for (size_t i = 0; i < formula->n_nodes; i++) {
        const struct node *node = &formula->nodes[i];

        values[i] = node->kind == NODE_DURATION ? seconds : node->number;
        if (node->kind == NODE_WORD) {
            values[i] = growth_of(node, context);
            is_idle = is_idle && values[i] == 0;
        }
    }
    for (size_t i = 0; i < formula->n_nodes; i++)
        if (syntaxes[formula->nodes[i].kind].n_args > 0)
            values[i] = value_of(&formula->nodes[i], values, is_idle);
    return values[formula->n_nodes - 1];
}

/* What folding has made of a node. */
struct folded {
    bool is_constant;
    bool is_needed;
    unsigned same_as; /* The node that stands for it: its own place, or a branch's. */
    unsigned place;   /* In the result. */
};

/* Whether one constant argument settles the result, whatever the other is. */
static bool settles(enum node_kind kind, size_t position, double value, double *ret)
{
    if (kind == NODE_IF) {
        *ret = NAN;
        return position == 1 && isnan(value);
    }
    if (isnan(value) || (kind == NODE_DIVIDE && position == 1 && value == 0)) {
        *ret = NAN;
        return true;
    }
    *ret = value != 0;
    return kind == (value != 0 ? NODE_OR : NODE_AND);
}

static void fold_operation(const struct node *node, struct folded *all, double *values,
                           size_t place)
{
    bool is_constant = true;

    if (node->kind == NODE_IF && all[node->args[1]].is_constant && !isnan(values[node->args[1]])) {
        unsigned taken = node->args[values[node->args[1]] != 0 ? 0 : 2];

        all[place] = all[taken];
        values[place] = values[taken];
        return;
    }
    for (size_t i = 0; i < syntaxes[node->kind].n_args; i++) {
        if (!all[node->args[i]].is_constant) {
            is_constant = false;
        } else if (settles(node->kind, i, values[node->args[i]], &values[place])) {
            all[place].is_constant = true;
            return;
        }
    }
    all[place].is_constant = is_constant;
    values[place] = is_constant ? value_of(node, values, false) : 0;
}

static struct formula copy_needed(const struct formula *formula, struct folded *all,
                                  const double *values)
{
    struct formula result = {0};

    all[all[formula->n_nodes - 1].same_as].is_needed = true;
    for (size_t i = formula->n_nodes; i-- > 0;)
        if (all[i].is_needed && !all[i].is_constant)
            ARRAY_FOREACH (arg, formula->nodes[i].args + 0, syntaxes[formula->nodes[i].kind].n_args)
                all[all[*arg].same_as].is_needed = true;
    for (size_t i = 0; i < formula->n_nodes; i++) {
        struct node node = formula->nodes[i];

        if (!all[i].is_needed)
            continue;
        if (all[i].is_constant)
            node = (struct node){NODE_NUMBER, .number = values[i], .column = node.column};
        ARRAY_FOREACH (arg, node.args + 0, syntaxes[node.kind].n_args)
            *arg = all[all[*arg].same_as].place;
        /* It cannot fail, since no part of a formula is past the limits. */
        all[i].place = (unsigned) formula_append(&result, node, NULL);
    }
    return result;
}

struct formula formula_fold(const struct formula *formula, formula_lookup_fn *constant_of,
                            void *context)
{
    AUTO_FREE struct folded *all = xcalloc(formula->n_nodes, sizeof(*all));
    AUTO_FREE double *values = xcalloc(formula->n_nodes, sizeof(*values));

    for (size_t i = 0; i < formula->n_nodes; i++) {
        const struct node *node = &formula->nodes[i];

        all[i].same_as = (unsigned) i;
        if (syntaxes[node->kind].n_args > 0) {
            fold_operation(node, all, values, i);
        } else if (node->kind != NODE_WORD && node->kind != NODE_DURATION) {
            all[i].is_constant = true;
            values[i] = node->kind == NODE_NUMBER ? node->number : constant_of(node, context);
        }
    }
    return copy_needed(formula, all, values);
}
