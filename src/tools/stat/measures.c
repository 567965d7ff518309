// SPDX-License-Identifier: GPL-2.0-or-later
/* What the report shows of the plan: its events, its formulas, and the ratios that come free. */
#include "tools/stat/experiment.h"

#include <stdlib.h>
#include <string.h>

bool is_clock(const struct plan_event *event)
{
    const struct perf_event_attr *attr = &event->encoding.attr.fields;

    return event->encoding.kind == ENCODING_PERF && attr->type == PERF_TYPE_SOFTWARE &&
           attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

static struct measure *add_measure(struct experiment *experiment, struct measure measure)
{
    *ARRAY_APPEND(experiment->measures, experiment->n_measures) = measure;
    return &experiment->measures[experiment->n_measures - 1];
}

static struct stat_sum *add_sum(struct measure *measure, double scale)
{
    *ARRAY_APPEND(measure->sums, measure->n_sums) = (struct stat_sum){.scale = scale};
    return &measure->sums[measure->n_sums - 1];
}

static void add_member(struct stat_sum *sum, const struct plan_event *event, double scale)
{
    *ARRAY_APPEND(sum->members, sum->n_members) = (struct plan_member){event, scale};
}

/* Whole scales stay with the members, so the sum is exact. Others are divided by the smallest. */
static void add_derived(struct measure *measure, const struct plan *plan, const char *name)
{
    const struct plan_alternative *alternative = find_alternative(plan, name);
    const struct plan_derived *derived = plan_find_derived(plan, name);
    double min_scale = INFINITY;
    bool are_whole = true;
    struct stat_sum *sum;

    if (!alternative)
        quit(EXIT_USAGE, "%s: %s", name,
             derived && derived->n_alternatives > 0 ? derived->alternatives->flaw
                                                    : "it has no members");
    ARRAY_FOREACH (member, alternative->members, alternative->n_members) {
        if (member->scale > 0)
            min_scale = fmin(min_scale, member->scale);
        if (member->scale != floor(member->scale))
            are_whole = false;
    }
    sum = add_sum(measure, are_whole ? 0 : min_scale);
    ARRAY_FOREACH (member, alternative->members, alternative->n_members)
        add_member(sum, member->event, are_whole ? member->scale : member->scale / min_scale);
}

static void add_event(struct experiment *experiment, const struct plan_event *event)
{
    const struct encoding *encoding = &event->encoding;
    struct measure measure = {event->was_named ? event->name : encoding->spelling,
                              encoding->scale_unit};

    if (!measure.unit && is_clock(event))
        measure.unit = "ns";
    add_member(add_sum(&measure, encoding->scale), event, 1);
    add_measure(experiment, measure);
}

static void add_item(struct experiment *experiment, const struct stat_item *item)
{
    const struct plan *plan = experiment->plan;
    size_t n_before = experiment->n_measures;

    if (item->is_standard) {
        add_derived(add_measure(experiment, (struct measure){item->text, .is_standard = true}),
                    plan, item->text);
        return;
    }
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        if ((*event)->origin.line == item->line && text_equal((*event)->origin.file, FROM_EVENTS))
            add_event(experiment, *event);
    if (experiment->n_measures == n_before)
        quit(EXIT_USAGE, "-e lacks an event, or has a comma too many");
}

static void add_formula(struct experiment *experiment, const struct plan_formula *planned)
{
    struct measure *measure =
        add_measure(experiment, (struct measure){planned->name, planned->unit});

    ARRAY_FOREACH (node, planned->formula.nodes, planned->formula.n_nodes)
        formula_append(&measure->formula, *node, NULL);
    ARRAY_FOREACH (operand, planned->operands, planned->n_operands) {
        struct stat_sum *sum;

        if (operand->derived) {
            add_derived(measure, experiment->plan, operand->derived);
            continue;
        }
        sum = add_sum(measure, 0);
        ARRAY_FOREACH (event, operand->events, operand->n_events)
            add_member(sum, *event, 1);
    }
}

/* What a ratio calls the event, or NULL. */
static const char *operand_name(const struct measure *measure)
{
    static const char *const generic[] = {
        [PERF_COUNT_HW_CPU_CYCLES] = "cycles",
        [PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
        [PERF_COUNT_HW_CACHE_REFERENCES] = "cache_references",
        [PERF_COUNT_HW_CACHE_MISSES] = "cache_misses",
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches",
        [PERF_COUNT_HW_BRANCH_MISSES] = "branch_misses",
    };
    const struct plan_event *first = event_of(measure);
    const struct perf_event_attr *attr = &first->encoding.attr.fields;

    if (measure->is_standard)
        return measure->name;
    if (first->was_placed || first->resolution != RESOLVE_FOUND ||
        first->encoding.kind != ENCODING_PERF)
        return NULL;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_TASK_CLOCK &&
        first->group->scope == SCOPE_TASK)
        return "task_clock";
    return attr->type == PERF_TYPE_HARDWARE && attr->config < ARRAY_SIZE(generic) &&
                   !first->encoding.follows_pmu
               ? generic[attr->config]
               : NULL;
}

static bool count_same_modes(const struct plan_event *a, const struct plan_event *b)
{
    const struct perf_event_attr *one = &a->encoding.attr.fields, *other = &b->encoding.attr.fields;

    return one->exclude_user == other->exclude_user &&
           one->exclude_kernel == other->exclude_kernel &&
           one->exclude_guest == other->exclude_guest && one->exclude_host == other->exclude_host;
}

/* False if no event that is counted can be that operand, beside those that the ratio has. */
static bool add_operand(const struct experiment *experiment, struct measure *ratio,
                        struct node *word)
{
    ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures) {
        struct stat_sum *sum;

        if (!is_event(measure) ||
            !text_equal(operand_name(measure), text_after(word->word, "derived.")) ||
            (ratio->n_sums > 0 && !count_same_modes(event_of(ratio), event_of(measure))))
            continue;
        word->index = (unsigned) ratio->n_sums;
        sum = add_sum(ratio, measure->is_standard ? measure->sums->scale : 0);
        ARRAY_FOREACH (member, measure->sums->members, measure->sums->n_members)
            add_member(sum, member->event, member->scale);
        return true;
    }
    return false;
}

static void add_ratio(struct experiment *experiment, const char *name, const char *definition)
{
    AUTO(measure_clear) struct measure ratio = {name};

    ARRAY_FOREACH (other, experiment->measures, experiment->n_measures)
        if (!is_event(other) && strcmp(other->name, name) == 0)
            return;
    if (formula_parse(definition, 1, &ratio.formula, NULL) < 0)
        return;
    ARRAY_FOREACH (node, ratio.formula.nodes, ratio.formula.n_nodes)
        if (node->kind == NODE_WORD && !add_operand(experiment, &ratio, node))
            return;
    add_measure(experiment, ratio);
    ratio = (struct measure){0};
}

void experiment_add_measures(struct experiment *experiment)
{
    const struct plan *plan = experiment->plan;

    ARRAY_FOREACH (item, experiment->items, experiment->n_items)
        add_item(experiment, item);

    /* The plan's other events are there for the formulas. */
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        if (!text_equal((*event)->origin.file, FROM_EVENTS) &&
            !text_equal((*event)->origin.file, FROM_STANDARD_NAMES))
            add_event(experiment, *event);
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        if ((*formula)->is_requested)
            add_formula(experiment, *formula);
    add_ratio(experiment, "cpus", "derived.task_clock / duration_time / 1e9");
    ARRAY_FOREACH (entry, builtin_formulas().items, builtin_formulas().count)
        if (entry->groups[0] == '\0')
            add_ratio(experiment, entry->name, entry->definition);
}

void measure_clear(struct measure *measure)
{
    ARRAY_FOREACH (sum, measure->sums, measure->n_sums)
        free(sum->members);
    free(measure->sums);
    formula_clear(&measure->formula);
}
