// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Formulas' values. Each is worked out from the counters' raw readings at the two ends of one
 * client's interval. The totals would not do: how they are scaled depends on who else has fetched.
 */
#include "engine/internal.h"
#include "engine/snapshots.h"

#include <stdlib.h>
#include <sys/param.h>

#include "formula/figure.h"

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
};

/* Where one input stood in a snapshot. For cgroups, each share in turn has one for each input. */
struct mark {
    struct perf_reading raw;
    uint64_t share_id, n_breaks;
};

static void add_input(struct evaluation *evaluation, struct input input)
{
    *ARRAY_APPEND(evaluation->inputs, evaluation->n_inputs) = input;
}

/* An event that is not meant for the instance, as an E-core's for a P-core, adds no input. */
static void add_inputs(struct evaluation *evaluation, const struct series *part, struct input input)
{
    const struct result *result = part ? series_result(part, input.instance) : NULL;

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
    } else if (result && result->n_addends > 0) {
        ARRAY_FOREACH (addend, result->addends, result->n_addends)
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

/* An operand is one derived event, or the sum of an event on each PMU. */
static size_t count_parts(const struct plan_operand *operand)
{
    return MAX(operand->n_events, 1);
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
    if (!part)
        return;
    if (!series_is_sum(part))
        add_member(formula, part);
    ARRAY_FOREACH (member, part->members, part->n_members)
        add_member(formula, member->event);
    if (part->why_unusable && !formula->why_unusable)
        formula->why_unusable =
            xasprintf("%s%s: %s", part->kind == SERIES_DERIVED ? "derived." : "", part->name,
                      part->why_unusable);
}

/* Without a member there can be no value, and the built-in formulas then cost nothing. */
static void find_inputs(const struct engine *engine, struct series *series, struct evaluation *ret)
{
    const struct plan_formula *formula = series->formula;
    AUTO(cpuset_clear) struct cpuset instances = engine_instances(engine, series->scope);

    ARRAY_FOREACH (operand, formula->operands, formula->n_operands)
        for (size_t i = 0; i < count_parts(operand); i++)
            take_members(series, find_part(engine, series->scope, operand, i));
    if (series->n_members == 0)
        return;
    CPUSET_FOREACH (instance, &instances)
        ARRAY_FOREACH (operand, formula->operands, formula->n_operands)
            for (size_t i = 0; i < count_parts(operand); i++)
                add_inputs(ret, find_part(engine, series->scope, operand, i),
                           (struct input){instance, (unsigned) (operand - formula->operands)});
}

static bool have_same_counters(const struct evaluation *a, const struct evaluation *b)
{
    if (a->n_inputs != b->n_inputs)
        return false;
    for (size_t i = 0; i < a->n_inputs; i++)
        if (a->inputs[i].event != b->inputs[i].event || a->inputs[i].cpu != b->inputs[i].cpu)
            return false;
    return true;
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
        find_inputs(engine, series, series->evaluation);
    }
    if (old && series->evaluation && have_same_counters(old, series->evaluation)) {
        series->evaluation->snapshots = old->snapshots;
        old->snapshots = (struct snapshots){0};
    }
    evaluation_free(old);
}

void formulas_bind(struct engine *engine)
{
    engine->n_formulas = 0;
    ARRAY_FOREACH (state, engine->scopes + 0, N_SCOPES) {
        ARRAY_FOREACH (series, state->series, state->n_series) {
            if ((*series)->kind == SERIES_FORMULA)
                bind_formula(engine, *series);
            if ((*series)->evaluation)
                *ARRAY_APPEND(engine->formulas, engine->n_formulas) = *series;
        }
    }
}

static struct snapshot take_snapshot(const struct engine *engine, const struct series *series)
{
    const struct evaluation *evaluation = series->evaluation;
    bool is_of_shares = series->scope == SCOPE_CGROUP;
    size_t n_rows = is_of_shares ? engine->n_shares : 1;
    struct snapshot snapshot = {engine->read_at, .n_counts = n_rows * evaluation->n_inputs};
    struct mark *mark = snapshot.counts = xcalloc(snapshot.n_counts, sizeof(*mark));

    for (size_t row = 0; row < n_rows; row++) {
        const struct share *share = is_of_shares ? engine->shares[row] : NULL;

        ARRAY_FOREACH (input, evaluation->inputs, evaluation->n_inputs) {
            const struct total *total =
                input->event ? series_total(input->event, is_of_shares ? (int) row : input->cpu)
                             : NULL;

            if (share)
                *mark = (struct mark){.share_id = share->id, .n_breaks = share->n_breaks};
            if (total)
                mark->raw = total->tally.raw;
            mark++;
        }
    }
    return snapshot;
}

/*
 * The event's tally, or NULL unless it has counted ever since. Starvation is left to the interval's
 * own times, so that it costs a value only where it happened.
 */
static const struct tally *unbroken_tally(const struct series *event, int instance, uint64_t since)
{
    const struct total *total = event ? series_total(event, instance) : NULL;
    const struct counter *counter;

    if (!total || !total->is_live || !tally_is_known(&total->tally) ||
        event->gaps.broken_at > since)
        return NULL;
    if (event->scope == SCOPE_CGROUP)
        return &total->tally;
    counter = event->group ? group_counter(event->group, instance) : NULL;
    return counter && counter->is_on && counter->on_since <= since ? &total->tally : NULL;
}

/* One client's interval of one formula. */
struct interval {
    struct series *series;
    const struct snapshot *start;
    double seconds;
    struct figure *operands; /* Room for one instance's. */
};

/* Gives the instance its value, if it has one. Without marks, the inputs start from 0. */
static void evaluate(const struct interval *interval, int instance, const struct input *inputs,
                     size_t n_inputs, const struct mark *marks)
{
    const struct plan_formula *formula = interval->series->formula;
    struct figure figure;

    ARRAY_FOREACH (operand, interval->operands, formula->n_operands)
        operand->reason = "it is not counted here";
    for (size_t i = 0; i < n_inputs; i++) {
        struct figure *operand = &interval->operands[inputs[i].operand];
        int counted = interval->series->scope == SCOPE_CGROUP ? instance : inputs[i].cpu;
        const struct tally *tally =
            unbroken_tally(inputs[i].event, counted, interval->start->taken_at);
        double growth;

        if (!tally)
            return;
        growth = inputs[i].scale *
                 tally_growth(tally, marks ? &marks[i].raw : &(struct perf_reading){0});

        /* Copying a whole figure just after its long double was written would stall the CPU. */
        operand->value = operand->reason ? growth : operand->value + growth;
        operand->reason = NULL;
    }
    figure = figure_evaluate(&formula->formula, interval->operands, interval->seconds);
    if (!figure.reason)
        *series_add_result(interval->series, instance) =
            (struct result){instance, .is_defined = true, .value = (double) figure.value};
}

static void evaluate_cpus(const struct interval *interval)
{
    const struct evaluation *evaluation = interval->series->evaluation;
    const struct input *inputs = evaluation->inputs;
    const struct mark *marks = interval->start->counts;
    size_t first = 0;

    if (interval->series->formula->n_operands == 0)
        evaluate(interval, 0, NULL, 0, NULL);
    for (size_t end = 1; end <= evaluation->n_inputs; end++) {
        if (end < evaluation->n_inputs && inputs[end].instance == inputs[first].instance)
            continue;
        evaluate(interval, inputs[first].instance, &inputs[first], end - first, &marks[first]);
        first = end;
    }
}

/* A job has a value if it existed in the interval, and nothing of it was missed then. */
static void evaluate_share(const struct interval *interval, const struct share *share)
{
    const struct evaluation *evaluation = interval->series->evaluation;
    const struct snapshot *start = interval->start;
    const struct mark *marks = start->counts;
    size_t first = (size_t) share->instance * evaluation->n_inputs;
    bool has_marks = first < start->n_counts && marks[first].share_id == share->id;

    if (share->gone_by > 0 && share->gone_by < start->taken_at)
        return;
    if (has_marks && marks[first].n_breaks == share->n_breaks)
        evaluate(interval, share->instance, evaluation->inputs, evaluation->n_inputs,
                 &marks[first]);
    else if (share->n_breaks == 0 && share->first_ran_at >= start->taken_at)
        evaluate(interval, share->instance, evaluation->inputs, evaluation->n_inputs, NULL);
}

static void evaluate_all(const struct engine *engine, struct series *series,
                         const struct snapshot *start)
{
    AUTO_FREE struct figure *operands = xcalloc(series->formula->n_operands, sizeof(*operands));
    struct interval interval = {
        series, start, (double) (engine->read_at - start->taken_at) / (double) SECOND, operands};

    if (series->scope != SCOPE_CGROUP) {
        evaluate_cpus(&interval);
        return;
    }
    ARRAY_FOREACH (share, engine->shares, engine->n_shares)
        if (*share)
            evaluate_share(&interval, *share);
}

static bool can_have_values(const struct engine *engine, const struct series *series)
{
    return series->evaluation && engine_is_settled(engine) &&
           (series->n_members > 0 || series->formula->n_operands == 0);
}

void engine_evaluate(struct engine *engine, struct series *series, int client)
{
    struct evaluation *evaluation = series->evaluation;
    const struct snapshot *start;
    struct snapshot end;

    if (evaluation && evaluation->last_read == engine->n_reads)
        return;
    ARRAY_FOREACH (result, series->results, series->n_results)
        result->is_defined = false;
    if (!evaluation || !can_have_values(engine, series))
        return;
    evaluation->last_read = engine->n_reads;
    start = snapshots_start(&evaluation->snapshots, client, engine->read_at);
    end = take_snapshot(engine, series);
    end.client = client;
    if (start) {
        evaluate_all(engine, series, start);
        end.interval = end.taken_at - start->taken_at;
    }
    snapshots_add(&evaluation->snapshots, end);
}

static bool awaits_start(const struct engine *engine, const struct series *series, unsigned scopes)
{
    return (scopes >> series->scope & 1) && can_have_values(engine, series) &&
           series->evaluation->snapshots.count == 0;
}

void formulas_start(struct engine *engine, unsigned scopes)
{
    ARRAY_FOREACH (series, engine->formulas, engine->n_formulas)
        if (awaits_start(engine, *series, scopes))
            series_want(*series);
    engine_read(engine);
    ARRAY_FOREACH (series, engine->formulas, engine->n_formulas)
        if (awaits_start(engine, *series, scopes))
            engine_evaluate(engine, *series, NO_CLIENT);
}

bool engine_interval(const struct engine *engine, const struct series *formula, int client,
                     double *ret_seconds)
{
    const struct snapshot *latest = NULL, *start = NULL;
    uint64_t now = clock_now();

    for (enum scope scope = 0; scope < N_SCOPES; scope++) {
        const struct series *series = engine_find(engine, scope, SERIES_FORMULA, formula->name);
        const struct snapshot *own = series && series->evaluation
                                         ? snapshots_find(&series->evaluation->snapshots, client)
                                         : NULL;

        if (own && (!latest || own->taken_at > latest->taken_at))
            latest = own;
    }
    if (formula->evaluation)
        start = snapshots_start(&formula->evaluation->snapshots, client, now);
    if (!latest && !start)
        return false;
    *ret_seconds = (double) (latest ? latest->interval : now - start->taken_at) / (double) SECOND;
    return *ret_seconds > 0;
}

size_t engine_client_memory(const struct engine *engine, int client)
{
    size_t size = 0;

    ARRAY_FOREACH (series, engine->formulas, engine->n_formulas) {
        const struct snapshot *own = snapshots_find(&(*series)->evaluation->snapshots, client);

        if (own)
            size += sizeof(*own) + own->n_counts * sizeof(struct mark);
    }
    return size;
}

void engine_forget_client(struct engine *engine, int client)
{
    ARRAY_FOREACH (series, engine->formulas, engine->n_formulas)
        snapshots_release(&(*series)->evaluation->snapshots, client);
}
