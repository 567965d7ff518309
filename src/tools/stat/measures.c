// SPDX-License-Identifier: GPL-2.0-or-later
/* What the report shows of the plan: its events, its formulas, and the ratios that come free. */
#include "tools/stat/stat.h"

#include <stdlib.h>
#include <string.h>

bool is_clock(const struct plan_event *event)
{
    const struct perf_event_attr *attr = &event->encoding.attr.fields;

    return event->encoding.kind == ENCODING_PERF && attr->type == PERF_TYPE_SOFTWARE &&
           attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

enum timer timer_named(const char *name)
{
    static const char *const names[] = {[TIMER_ELAPSED] = "duration_time",
                                        [TIMER_USER] = "user_time",
                                        [TIMER_SYSTEM] = "system_time"};

    for (enum timer timer = TIMER_ELAPSED; timer < ARRAY_SIZE(names); timer++)
        if (text_equal(name, names[timer]))
            return timer;
    return TIMER_NONE;
}

static void add_sum(struct measure *measure, struct stat_sum sum)
{
    *ARRAY_APPEND(measure->sums, measure->n_sums) = sum;
}

static struct stat_sum sum_of_events(const struct plan_event *const *events, size_t count,
                                     double scale)
{
    struct stat_sum sum = {.scale = scale};

    ARRAY_FOREACH (event, events, count)
        *ARRAY_APPEND(sum.members, sum.n_members) = (struct plan_member){*event, 1};
    return sum;
}

/* Whole scales stay with the members, so the sum is exact. Others are divided by the smallest. */
static struct stat_sum sum_of_derived(const struct plan *plan, const char *name)
{
    const struct plan_alternative *alternative = find_alternative(plan, name);
    const struct plan_derived *derived = plan_find_derived(plan, name);
    double min_scale = INFINITY;
    bool are_whole = true;
    struct plan_member *members;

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
    if (are_whole)
        return (struct stat_sum){alternative->members, alternative->n_members};
    members = array_copy(alternative->members, alternative->n_members, sizeof(*members));
    ARRAY_FOREACH (member, members, alternative->n_members)
        member->scale /= min_scale;
    return (struct stat_sum){members, alternative->n_members, min_scale};
}

static void add_event(struct experiment *experiment, const struct plan_event *event)
{
    const struct encoding *encoding = &event->encoding;
    struct measure measure = {event->was_named ? event->name : encoding->spelling,
                              encoding->scale_unit};

    if (encoding->attr.fields.type == PERF_TYPE_SOFTWARE &&
        encoding->attr.fields.config == PERF_COUNT_SW_DUMMY)
        measure.timer = timer_named(event->name);
    if (measure.timer != TIMER_NONE || (!measure.unit && is_clock(event)))
        measure.unit = "ns";
    add_sum(&measure, sum_of_events(&event, 1, encoding->scale));
    *ARRAY_APPEND(experiment->measures, experiment->n_measures) = measure;
}

static void add_item(struct experiment *experiment, size_t index)
{
    const struct plan *plan = experiment->plan;
    size_t n_before = experiment->n_measures;
    struct measure standard = {experiment->items.items[index], .is_standard = true};

    if (strings_has(&experiment->standard_names, standard.name)) {
        add_sum(&standard, sum_of_derived(plan, standard.name));
        *ARRAY_APPEND(experiment->measures, experiment->n_measures) = standard;
        return;
    }
    ARRAY_FOREACH (event, plan->events.items, plan->events.count)
        if ((*event)->origin.line == FIRST_ITEM_LINE + index &&
            text_equal((*event)->origin.file, FROM_EVENTS))
            add_event(experiment, *event);
    if (experiment->n_measures == n_before)
        quit(EXIT_USAGE, "-e lacks an event, or has a comma too many");
}

static void add_formula(struct experiment *experiment, const struct plan_formula *planned)
{
    struct measure measure = {planned->name, planned->unit, .formula = planned->formula};

    ARRAY_FOREACH (operand, planned->operands, planned->n_operands)
        add_sum(&measure, operand->derived ? sum_of_derived(experiment->plan, operand->derived)
                                           : sum_of_events(operand->events, operand->n_events, 0));
    *ARRAY_APPEND(experiment->measures, experiment->n_measures) = measure;
}

/* Arm's br_retired and br_mis_pred_retired. */
static const char *arm_operand_name(uint64_t code)
{
    if (code == 0x21)
        return "branches";
    return code == 0x22 ? "branch_misses" : NULL;
}

/* What a ratio calls the event, or NULL. */
static const char *operand_name(const struct host *host, const struct measure *measure)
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
    if (attr->type == PERF_TYPE_RAW && host_cores_name(host, "br_mis_pred_retired"))
        return arm_operand_name(attr->config);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_TASK_CLOCK &&
        first->group->scope == SCOPE_TASK)
        return "task_clock";

    /* Arm's generic branch-misses also counts branches that never retire, and branches does not. */
    if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_BRANCH_MISSES &&
        host_cores_name(host, "br_mis_pred"))
        return NULL;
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
        if (!is_event(measure) ||
            !text_equal(operand_name(experiment->host, measure),
                        text_after(word->word, "derived.")) ||
            (ratio->n_sums > 0 && !count_same_modes(event_of(ratio), event_of(measure))))
            continue;
        word->index = (unsigned) ratio->n_sums;
        add_sum(ratio, (struct stat_sum){measure->sums->members, measure->sums->n_members,
                                         measure->is_standard ? measure->sums->scale : 0});
        return true;
    }
    return false;
}

static void ratio_clear(struct measure *ratio)
{
    free(ratio->sums);
    formula_clear(&ratio->formula);
}

static void add_ratio(struct experiment *experiment, const char *name, const char *definition)
{
    AUTO(ratio_clear) struct measure ratio = {name};

    ARRAY_FOREACH (other, experiment->measures, experiment->n_measures)
        if (!is_event(other) && strcmp(other->name, name) == 0)
            return;
    if (formula_parse(definition, 1, &ratio.formula, NULL) < 0)
        return;
    ARRAY_FOREACH (node, ratio.formula.nodes, ratio.formula.n_nodes)
        if (node->kind == NODE_WORD && !add_operand(experiment, &ratio, node))
            return;
    *ARRAY_APPEND(experiment->measures, experiment->n_measures) = ratio;
    ratio = (struct measure){0};
}

static const char *find_cache_level(const struct host *host, const struct measure *measure)
{
    const char *level = NULL;

    ARRAY_FOREACH (sum, measure->sums, measure->n_sums)
        ARRAY_FOREACH (member, sum->members, sum->n_members)
            if (!level)
                level = encoding_cache_level(&member->event->encoding, host);
    return level;
}

void experiment_add_measures(struct experiment *experiment)
{
    const struct plan *plan = experiment->plan;

    for (size_t i = 0; i < experiment->items.count; i++)
        add_item(experiment, i);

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
    ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures)
        measure->cache_level = find_cache_level(experiment->host, measure);
}
