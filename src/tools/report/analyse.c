// SPDX-License-Identifier: GPL-2.0-or-later
/* Adds up the stacks by function and by caller. */
#include "tools/report/report.h"

#include <stdlib.h>

struct amount {
    uint64_t samples, weight;
    const struct stack *last; /* The last stack that added to it, so that recursion counts once. */
};

/* A function or, in the list of a function's callers, its calls from one other. */
struct hotspot {
    const struct function *function;
    struct amount self;  /* In the function itself. A caller has none. */
    struct amount total; /* In it or in what it calls. */
    struct hotspot *callers;
    size_t n_callers;
};

const char *function_name(const struct function *function)
{
    return function->name ? function->name : "[unknown]";
}

const char *function_file(const struct function *function)
{
    if (function->file)
        return function->file;
    return function->is_kernel ? "[kernel]" : "[unknown]";
}

static void add_once(struct amount *amount, const struct stack *stack)
{
    if (amount->last != stack)
        *amount = (struct amount){amount->samples + stack->samples, amount->weight + stack->weight,
                                  stack};
}

static struct hotspot *find_caller(struct hotspot *callee, const struct function *function)
{
    ARRAY_FOREACH (caller, callee->callers, callee->n_callers)
        if (caller->function == function)
            return caller;
    ARRAY_APPEND(callee->callers, callee->n_callers)->function = function;
    return &callee->callers[callee->n_callers - 1];
}

static void add_stack(struct hotspot *hotspots, const struct stack *stack)
{
    add_once(&hotspots[stack->frames[0]].self, stack);
    for (size_t i = 0; i < stack->depth; i++) {
        struct hotspot *hotspot = &hotspots[stack->frames[i]];

        add_once(&hotspot->total, stack);
        if (i + 1 < stack->depth)
            add_once(&find_caller(hotspot, hotspots[stack->frames[i + 1]].function)->total, stack);
    }
}

/* Ties keep the folder's order, so that a report is the same on every host. */
static int compare_hotspots(const void *a, const void *b)
{
    const struct hotspot *x = a, *y = b;

    if (x->self.weight != y->self.weight)
        return COMPARE(y->self.weight, x->self.weight);
    if (x->total.weight != y->total.weight)
        return COMPARE(y->total.weight, x->total.weight);
    return COMPARE(x->function, y->function);
}

static json_t *hotspot_json(const struct profile *profile, const struct hotspot *hotspot)
{
    json_t *callers = json_array();

    ARRAY_FOREACH (caller, hotspot->callers, hotspot->n_callers)
        json_array_append_new(
            callers, OBJECT({"name", text_json(function_name(caller->function))},
                            {"file", text_json(caller->function->file)},
                            {"samples", whole_json(caller->total.samples)},
                            {"share", json_real(share_of(profile, caller->total.weight))}));
    return OBJECT(
        {"name", text_json(function_name(hotspot->function))},
        {"file", text_json(hotspot->function->file)},
        {"kernel", json_boolean(hotspot->function->is_kernel)},
        {"self", whole_json(hotspot->self.samples)}, {"total", whole_json(hotspot->total.samples)},
        {"self_share", json_real(share_of(profile, hotspot->self.weight))},
        {"total_share", json_real(share_of(profile, hotspot->total.weight))}, {"callers", callers});
}

json_t *report_json(const struct profile *profile)
{
    AUTO_FREE struct hotspot *hotspots = xcalloc(profile->n_functions, sizeof(*hotspots));
    json_t *report = json_copy(profile->record), *functions = json_array();

    for (size_t i = 0; i < profile->n_functions; i++)
        hotspots[i].function = &profile->functions[i];
    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks)
        add_stack(hotspots, stack);
    array_sort(hotspots, profile->n_functions, sizeof(*hotspots), compare_hotspots);
    ARRAY_FOREACH (hotspot, hotspots, profile->n_functions) {
        array_sort(hotspot->callers, hotspot->n_callers, sizeof(*hotspots), compare_hotspots);
        json_array_append_new(functions, hotspot_json(profile, hotspot));
        free(hotspot->callers);
    }
    json_object_update_new(report,
                           OBJECT({"warnings", warnings_json(profile)}, {"functions", functions}));
    return report;
}
