// SPDX-License-Identifier: GPL-2.0-or-later
/* Adds up the stacks by function and by caller. */
#include "tools/report/report.h"

#include <stdlib.h>

struct amount {
    uint64_t samples, weight;
    const struct stack *last; /* The last stack that added to it, so that recursion counts once. */
};

struct call {
    const struct function *caller;
    const struct stack *stack;
};

/* A function or, in the list of a function's callers, its calls from one other. */
struct hotspot {
    const struct function *function;
    struct amount self;  /* In the function itself. A caller has none. */
    struct amount total; /* In it or in what it calls. */
    bool wants_callers;
    struct call *calls;
    size_t n_calls;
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

static void add_stack(struct hotspot *hotspots, const struct stack *stack)
{
    add_once(&hotspots[stack->frames[0]].self, stack);
    ARRAY_FOREACH (frame, stack->frames, stack->depth)
        add_once(&hotspots[*frame].total, stack);
}

/* Each call gets an entry of its own, since a search among thousands of callers would be slow. */
static void add_calls(struct hotspot *hotspots, const struct stack *stack)
{
    for (size_t i = 0; i + 1 < stack->depth; i++) {
        struct hotspot *callee = &hotspots[stack->frames[i]];

        if (callee->wants_callers)
            *ARRAY_APPEND(callee->calls, callee->n_calls) =
                (struct call){hotspots[stack->frames[i + 1]].function, stack};
    }
}

static int compare_calls(const void *a, const void *b)
{
    const struct call *x = a, *y = b;

    return x->caller != y->caller ? COMPARE(x->caller, y->caller) : COMPARE(x->stack, y->stack);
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

static json_t *callers_json(const struct profile *profile, const struct hotspot *callee)
{
    AUTO_FREE struct hotspot *found = NULL;
    json_t *callers = json_array();
    size_t count = 0;

    array_sort(callee->calls, callee->n_calls, sizeof(*callee->calls), compare_calls);
    ARRAY_FOREACH (call, callee->calls, callee->n_calls) {
        if (count == 0 || found[count - 1].function != call->caller)
            *ARRAY_APPEND(found, count) = (struct hotspot){call->caller};
        add_once(&found[count - 1].total, call->stack);
    }
    array_sort(found, count, sizeof(*found), compare_hotspots);
    ARRAY_FOREACH (caller, found, count)
        json_array_append_new(
            callers, OBJECT({"name", text_json(function_name(caller->function))},
                            {"file", text_json(caller->function->file)},
                            {"samples", whole_json(caller->total.samples)},
                            {"share", json_real(share_of(profile, caller->total.weight))}));
    return callers;
}

static json_t *hotspot_json(const struct profile *profile, const struct hotspot *hotspot)
{
    return OBJECT({"name", text_json(function_name(hotspot->function))},
                  {"file", text_json(hotspot->function->file)},
                  {"kernel", json_boolean(hotspot->function->is_kernel)},
                  {"self", whole_json(hotspot->self.samples)},
                  {"total", whole_json(hotspot->total.samples)},
                  {"self_share", json_real(share_of(profile, hotspot->self.weight))},
                  {"total_share", json_real(share_of(profile, hotspot->total.weight))},
                  {"callers", callers_json(profile, hotspot)});
}

json_t *report_json(const struct profile *profile, bool wants_all_callers)
{
    AUTO_FREE struct hotspot *hotspots = xcalloc(profile->n_functions, sizeof(*hotspots));
    AUTO_FREE struct hotspot *ranked = NULL;
    json_t *report = json_copy(profile->record), *functions = json_array();

    for (size_t i = 0; i < profile->n_functions; i++)
        hotspots[i].function = &profile->functions[i];
    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks)
        add_stack(hotspots, stack);
    ranked = array_copy(hotspots, profile->n_functions, sizeof(*hotspots));
    array_sort(ranked, profile->n_functions, sizeof(*ranked), compare_hotspots);
    ARRAY_FOREACH (hotspot, ranked, profile->n_functions)
        hotspots[hotspot->function - profile->functions].wants_callers =
            wants_all_callers ||
            is_shown((size_t) (hotspot - ranked), share_of(profile, hotspot->self.weight),
                     share_of(profile, hotspot->total.weight));
    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks)
        add_calls(hotspots, stack);
    ARRAY_FOREACH (rank, ranked, profile->n_functions) {
        const struct hotspot *hotspot = &hotspots[rank->function - profile->functions];

        json_array_append_new(functions, hotspot_json(profile, hotspot));
        free(hotspot->calls);
    }
    json_object_update_new(report,
                           OBJECT({"warnings", warnings_json(profile)}, {"functions", functions}));
    return report;
}
