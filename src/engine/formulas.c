// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Formulas' values. Each is worked out from the counters' raw readings at the two ends of one
 * client's interval. The totals would not do: how they are scaled depends on who else has fetched.
 */
#include "engine/internal.h"
#include "engine/snapshots.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One counter's part in an operand. At the scope of cgroups, it holds for each of them. */
struct input {
    int instance; /* The formula's. */
    unsigned operand;
    const struct series *event; /* NULL for a part that cannot be had. */
    int cpu;
    double scale;
};

struct evaluation {
    struct input *inputs; /* By instance. */
    size_t n_inputs;
    struct snapshots snapshots;
    uint64_t last_read; /* The engine's, when the values were worked out. */
    bool is_bound;      /* To the plan in force. */
};

/* A snapshot's counts are a row for each cgroup's instance, or else just one row. */
struct row {
    uint64_t share_id, n_breaks;
    struct perf_reading readings[]; /* One for each input. */
};

struct counts {
    size_t n_rows;
    uint64_t rows[];
};

static size_t row_words(const struct evaluation *evaluation)
{
    return (sizeof(struct row) + evaluation->n_inputs * sizeof(struct perf_reading)) /
           sizeof(uint64_t);
}

static struct row *row_at(const struct evaluation *evaluation, struct counts *counts, size_t index)
{
    return (struct row *) &counts->rows[index * row_words(evaluation)];
}

static void add_input(struct evaluation *evaluation, struct input input)
{
    *ARRAY_APPEND(evaluation->inputs, evaluation->n_inputs) = input;
}

/* An event that is not meant for the instance, as an E-core's for a P-core, adds no input. */
static void add_inputs(struct evaluation *evaluation, const struct series *part, struct input input)
{
    const struct total *total = part ? series_total(part, input.instance) : NULL;

    if (part && part->scope == SCOPE_CGROUP && part->n_members > 0) {
        ARRAY_FOREACH (member, part->members, part->n_members)
            add_input(evaluation,
                      (struct input){0, input.operand, member->event, 0, member->scale});
    } else if (part && part->group) {
        if (part->scope == SCOPE_CGROUP || cpuset_has(&part->group->plan->cpus, input.instance))
            add_input(evaluation,
                      (struct input){input.instance, input.operand, part, input.instance, 1});
        else if (cpuset_has(&part->event->coverage.missed, input.instance))
            add_input(evaluation, input);
    } else if (total && series_is_sum(part) && total->n_addends > 0) {
        ARRAY_FOREACH (addend, total->addends, total->n_addends)
            add_input(evaluation, (struct input){input.instance, input.operand, addend->event,
                                                 addend->instance, addend->scale});
    } else if (!part || !series_is_sum(part) || part->why_unusable) {
        add_input(evaluation, input);
    }
}

static void add_member(struct series *formula, struct series *event)
{
    ARRAY_FOREACH (member, formula->members, formula->n_members)
        if (member->event == event)
            return;
    *ARRAY_APPEND(formula->members, formula->n_members) = (struct series_member){event, 1};
}

/* The series of an operand's part, at the formula's scope; or NULL. */
static struct series *find_part(const struct engine *engine, enum scope scope,
                                const struct plan_operand *operand, size_t index)
{
    if (operand->derived)
        return engine_find(engine, scope, SERIES_DERIVED, operand->derived);
    if (scope == SCOPE_CGROUP)
        return series_of_event(engine, scope, operand->events[index]);
    return engine_find(engine, scope, SERIES_EVENT, operand->events[index]->name);
}

static void take_members(struct series *formula, struct series *part)
{
    if (part && !series_is_sum(part))
        add_member(formula, part);
    if (!part)
        return;
    ARRAY_FOREACH (member, part->members, part->n_members)
        add_member(formula, member->event);
    if (part->why_unusable && !formula->why_unusable)
        formula->why_unusable =
            xasprintf("%s%s: %s", part->kind == SERIES_DERIVED ? "derived." : "", part->name,
                      part->why_unusable);
}

static struct cpuset list_instances(const struct plan *plan, enum scope scope)
{
    const struct cpu_domains *packages = &plan->host->topology.units[UNIT_PACKAGE];
    struct cpuset instances = {0};

    if (scope == SCOPE_CPU)
        return cpuset_copy(&plan->usable);
    ARRAY_FOREACH (package, packages->items, packages->count)
        cpuset_add(&instances, scope == SCOPE_PACKAGE ? package->id : 0);
    return instances;
}

/* Without a member there can be no value, and the built-in formulas then cost nothing. */
static void find_inputs(const struct engine *engine, struct series *series, struct evaluation *ret)
{
    const struct plan_formula *formula = series->formula;
    AUTO(cpuset_clear) struct cpuset instances = list_instances(engine->plan, series->scope);

    ARRAY_FOREACH (operand, formula->operands, formula->n_operands)
        for (size_t i = 0; i == 0 || i < operand->n_events; i++)
            take_members(series, find_part(engine, series->scope, operand, i));
    if (series->n_members == 0)
        return;
    CPUSET_FOREACH (instance, &instances)
        ARRAY_FOREACH (operand, formula->operands, formula->n_operands)
            for (size_t i = 0; i == 0 || i < operand->n_events; i++)
                add_inputs(ret, find_part(engine, series->scope, operand, i),
                           (struct input){instance, (unsigned) (operand - formula->operands)});
}

static bool have_same_counters(const struct evaluation *a, const struct evaluation *b)
{
    for (size_t i = 0; i < a->n_inputs && a->n_inputs == b->n_inputs; i++)
        if (a->inputs[i].event != b->inputs[i].event || a->inputs[i].cpu != b->inputs[i].cpu)
            return false;
    return a->n_inputs == b->n_inputs;
}

void evaluation_free(struct evaluation *evaluation)
{
    if (!evaluation)
        return;
    snapshots_clear(&evaluation->snapshots);
    free(evaluation->inputs);
    free(evaluation);
}

/* The clients' intervals go on through a plan that leaves the formula its counters. */
static void bind_formula(const struct engine *engine, struct series *series)
{
    struct evaluation *old = take_pointer(&series->evaluation);

    free_pointer(&series->members);
    series->n_members = 0;
    free_pointer(&series->why_unusable);
    if (series->formula && series->formula->verdict == PLAN_COUNT) {
        series->evaluation = xcalloc(1, sizeof(*series->evaluation));
        series->evaluation->is_bound = true;
        find_inputs(engine, series, series->evaluation);
    }
    if (old && series->evaluation && have_same_counters(old, series->evaluation)) {
        series->evaluation->snapshots = old->snapshots;
        old->snapshots = (struct snapshots){0};
    }
    evaluation_free(old);
}

void formulas_adopt(struct engine *engine)
{
    const struct plan *plan = engine->plan;

    ARRAY_FOREACH (series, engine->formulas, engine->n_formulas) {
        (*series)->formula = NULL;
        if ((*series)->evaluation)
            (*series)->evaluation->is_bound = false;
    }
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        for (enum scope scope = 0; scope < N_SCOPES; scope++)
            if ((*formula)->scopes >> scope & 1)
                series_named(engine, scope, SERIES_FORMULA, (*formula)->name)->formula = *formula;
    engine->n_formulas = 0;
    ARRAY_FOREACH (state, engine->scopes + 0, N_SCOPES)
        ARRAY_FOREACH (series, state->series, state->n_series)
            if ((*series)->formula || (*series)->evaluation)
                *ARRAY_APPEND(engine->formulas, engine->n_formulas) = *series;
}

void formulas_bind(struct engine *engine)
{
    size_t n_kept = 0;

    ARRAY_FOREACH (series, engine->formulas, engine->n_formulas) {
        bind_formula(engine, *series);
        if ((*series)->formula)
            engine->formulas[n_kept++] = *series;
    }
    engine->n_formulas = n_kept;
}

static struct counts *take_counts(const struct engine *engine, const struct series *series)
{
    const struct evaluation *evaluation = series->evaluation;
    bool is_per_cgroup = series->scope == SCOPE_CGROUP;
    size_t n_rows = is_per_cgroup ? engine->n_shares : 1;
    struct counts *counts = xcalloc(1 + n_rows * row_words(evaluation), sizeof(uint64_t));

    counts->n_rows = n_rows;
    for (size_t index = 0; index < n_rows; index++) {
        const struct share *share = is_per_cgroup ? engine->shares[index] : NULL;
        struct row *row = row_at(evaluation, counts, index);

        if (share)
            *row = (struct row){share->id, share->n_breaks};
        for (size_t i = 0; i < evaluation->n_inputs; i++) {
            const struct input *input = &evaluation->inputs[i];
            const struct total *total =
                input->event ? series_total(input->event, is_per_cgroup ? (int) index : input->cpu)
                             : NULL;

            if (total)
                row->readings[i] = total->tally.raw;
        }
    }
    return counts;
}

/* A starved counter's gap is judged by the interval's own times, and only where it happened. */
static bool was_counting(const struct series *event, int instance, uint64_t since)
{
    const struct tally *tally = event ? series_tally(event, instance) : NULL;
    const struct counter *counter;

    if (!tally || !tally_is_known(tally) || event->gaps.broken_at > since)
        return false;
    if (event->scope == SCOPE_CGROUP)
        return true;
    counter = event->group ? group_counter(event->group, instance) : NULL;
    return counter && counter->is_on && counter->on_since <= since;
}

/* One instance's interval. */
struct interval {
    const struct series *series;
    int instance;
    const struct row *start; /* NULL if it starts from 0. */
    uint64_t started_at;
    size_t first_input, n_inputs;
};

static double growth_of(const struct node *node, void *operands)
{
    return ((const double *) operands)[node->index];
}

static double evaluate(const struct interval *interval, uint64_t now)
{
    const struct series *series = interval->series;
    const struct plan_formula *formula = series->formula;
    AUTO_FREE double *operands = xcalloc(formula->n_operands, sizeof(*operands));
    size_t n_found = 0;

    for (size_t i = interval->first_input; i < interval->first_input + interval->n_inputs; i++) {
        const struct input *input = &series->evaluation->inputs[i];
        int instance = series->scope == SCOPE_CGROUP ? interval->instance : input->cpu;

        if (!was_counting(input->event, instance, interval->started_at))
            return NAN;
        n_found += i == interval->first_input || input->operand != input[-1].operand;
        operands[input->operand] +=
            input->scale * tally_growth(series_tally(input->event, instance),
                                        interval->start ? &interval->start->readings[i]
                                                        : &(struct perf_reading){0});
    }
    if (n_found < formula->n_operands)
        return NAN;
    return formula_evaluate(&formula->formula,
                            (double) (now - interval->started_at) / (double) SECOND, growth_of,
                            operands);
}

static void set_value(struct series *series, int instance, double value)
{
    struct total *total = series_add_total(series, instance);

    total->is_live = !isnan(value);
    total->sum = value;
}

static void evaluate_cpus(struct series *series, const struct snapshot *start, uint64_t now)
{
    const struct evaluation *evaluation = series->evaluation;
    struct interval interval = {series, 0, row_at(evaluation, start->counts, 0), start->taken_at};

    if (series->formula->n_operands == 0)
        set_value(series, 0, evaluate(&interval, now));
    for (size_t next = 0; next < evaluation->n_inputs;) {
        interval.instance = evaluation->inputs[next].instance;
        interval.first_input = next;
        while (next < evaluation->n_inputs &&
               evaluation->inputs[next].instance == interval.instance)
            next++;
        interval.n_inputs = next - interval.first_input;
        set_value(series, interval.instance, evaluate(&interval, now));
    }
}

/* A job has a value if it existed in the interval, and nothing of it was missed then. */
static void evaluate_cgroups(const struct engine *engine, struct series *series,
                             const struct snapshot *start, uint64_t now)
{
    struct counts *counts = start->counts;

    for (size_t index = 0; index < engine->n_shares; index++) {
        const struct share *share = engine->shares[index];
        const struct row *row =
            index < counts->n_rows ? row_at(series->evaluation, counts, index) : NULL;
        struct interval interval = {series, (int) index, row, start->taken_at,
                                    .n_inputs = series->evaluation->n_inputs};

        if (!share || (share->gone_by > 0 && share->gone_by < start->taken_at))
            continue;
        if (!row || row->share_id != share->id)
            interval.start = NULL;
        if (interval.start ? row->n_breaks == share->n_breaks
                           : share->n_breaks == 0 && share->first_ran_at >= start->taken_at)
            set_value(series, (int) index, evaluate(&interval, now));
    }
}

static bool can_have_values(const struct series *series)
{
    return series->evaluation && series->evaluation->is_bound &&
           (series->n_members > 0 || series->formula->n_operands == 0);
}

void engine_evaluate(struct engine *engine, struct series *series, int client)
{
    struct evaluation *evaluation = series->evaluation;
    uint64_t now = engine->read_at;
    const struct snapshot *start;

    if (evaluation && evaluation->last_read == engine->n_reads)
        return;
    ARRAY_FOREACH (total, series->totals, series->n_totals)
        total->is_live = false;
    if (!evaluation || !can_have_values(series))
        return;
    evaluation->last_read = engine->n_reads;
    start = snapshots_start(&evaluation->snapshots, client, now);
    if (start && series->scope == SCOPE_CGROUP)
        evaluate_cgroups(engine, series, start, now);
    else if (start)
        evaluate_cpus(series, start, now);
    snapshots_add(&evaluation->snapshots, (struct snapshot){now, start ? now - start->taken_at : 0,
                                                            client, take_counts(engine, series)});
}

static bool awaits_start(const struct series *series, unsigned scopes)
{
    return (scopes >> series->scope & 1) && can_have_values(series) &&
           series->evaluation->snapshots.count == 0;
}

void formulas_start(struct engine *engine, unsigned scopes)
{
    ARRAY_FOREACH (series, engine->formulas, engine->n_formulas)
        if (awaits_start(*series, scopes))
            engine_want(engine, *series);
    engine_read(engine);
    ARRAY_FOREACH (series, engine->formulas, engine->n_formulas)
        if (awaits_start(*series, scopes))
            engine_evaluate(engine, *series, NO_CLIENT);
}

bool engine_interval(const struct engine *engine, const struct series *formula, int client,
                     double *ret_seconds)
{
    const struct snapshot *latest = NULL, *start = NULL;

    for (enum scope scope = 0; scope < N_SCOPES; scope++) {
        const struct series *series = engine_find(engine, scope, SERIES_FORMULA, formula->name);
        const struct snapshot *own = series && series->evaluation
                                         ? snapshots_find(&series->evaluation->snapshots, client)
                                         : NULL;

        if (own && (!latest || own->taken_at > latest->taken_at))
            latest = own;
    }
    if (formula->evaluation)
        start = snapshots_start(&formula->evaluation->snapshots, client, engine->read_at);
    if (!latest && !start)
        return false;
    *ret_seconds =
        (double) (latest ? latest->interval : engine->read_at - start->taken_at) / (double) SECOND;
    return *ret_seconds > 0;
}

void engine_forget_client(struct engine *engine, int client)
{
    ARRAY_FOREACH (series, engine->formulas, engine->n_formulas)
        if ((*series)->evaluation)
            snapshots_release(&(*series)->evaluation->snapshots, client);
}
