// SPDX-License-Identifier: GPL-2.0-or-later
/* Applies plans, pauses and reads, a slice at a time. */
#include "engine/internal.h"

#include <stdlib.h>
#include <sys/param.h>

struct engine *engine_new(struct engine_options options)
{
    struct engine *engine = xcalloc(1, sizeof(*engine));

    engine->options = options;
    engine->next_poll = NEVER;
    if (options.starts_paused)
        engine->paused = cpuset_copy(&whole_machine);
    engine->share_method = &dry_run_method;
    return engine;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;

    /* The batch goes first, so that no counter has to be taken out of it. */
    batch_free(take_pointer(&engine->batch));
    ARRAY_FOREACH (state, engine->scopes + 0, N_SCOPES) {
        ARRAY_FOREACH (group, state->groups, state->n_groups)
            group_free(*group);
        ARRAY_FOREACH (names, state->by_name + 0, N_SERIES_KINDS)
            map_clear(names);
        ARRAY_FOREACH (series, state->series, state->n_series)
            series_free(*series);
        free(state->groups);
        free(state->series);
        free(state->wanted);
    }
    free(engine->batch_refusal);
    free(engine->shares);
    cpuset_clear(&engine->packages);
    cpuset_clear(&engine->paused);
    strings_clear(&engine->gap_reports);
    free(engine->formulas);
    free(engine);
}

void series_want(const struct series *series)
{
    if (series->group)
        group_want(series->group);
    ARRAY_FOREACH (member, series->members, series->n_members)
        if (member->event->group)
            group_want(member->event->group);
}

void engine_want_all(struct engine *engine, enum scope scope)
{
    ARRAY_FOREACH (group, engine->scopes[scope].groups, engine->scopes[scope].n_groups)
        group_want(*group);
}

void engine_read_scope(struct engine *engine, enum scope scope)
{
    struct scope_state *state = &engine->scopes[scope];

    ARRAY_FOREACH (item, state->wanted, state->n_wanted) {
        struct group *group = *item;

        if (!group->method->queue)
            continue;
        ARRAY_FOREACH (counter, group->counters, group->n_counters)
            if (counter->is_on)
                group->method->queue(group, counter);
    }
    batch_run(engine->batch);
    ARRAY_FOREACH (group, state->wanted, state->n_wanted) {
        group_read(*group);
        (*group)->is_wanted = false;
    }
    state->n_wanted = 0;
}

void engine_read(struct engine *engine)
{
    /* A sum that changes members needs the old ones and the new read at one moment. */
    if (engine->phase == PHASE_BINDING && engine->n_plans > 1) {
        engine_want_all(engine, SCOPE_CPU);
        engine_want_all(engine, SCOPE_CGROUP);
    }
    if (engine->scopes[SCOPE_CGROUP].n_wanted > 0 && engine->follower)
        engine->follower_calls->before_reading_shares(engine->follower);
    for (enum scope scope = 0; scope < N_SCOPES; scope++)
        engine_read_scope(engine, scope);
    engine->n_reads++;
    engine->read_at = clock_now();
}

static bool has_polled_member(const struct series *sum)
{
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        if (member->event->group && member->event->group->max_gap != NEVER)
            return true;
    return false;
}

/*
 * Reads the counters that would go wrong if nobody fetched them. Their sums follow, since energy
 * passes 2^64 within months.
 */
static void poll_counters(struct engine *engine)
{
    const struct scope_state *of_cpus = &engine->scopes[SCOPE_CPU];
    uint64_t gap = NEVER;

    ARRAY_FOREACH (group, of_cpus->groups, of_cpus->n_groups) {
        if ((*group)->max_gap != NEVER)
            group_want(*group);
        gap = MIN(gap, (*group)->max_gap);
    }
    engine_read(engine);
    ARRAY_FOREACH (group, of_cpus->groups, of_cpus->n_groups)
        group_renew(*group);
    engine->next_poll = gap == NEVER ? NEVER : clock_now() + gap;
    if (gap == NEVER)
        return;
    ARRAY_FOREACH (state, engine->scopes + 0, N_SCOPES)
        ARRAY_FOREACH (series, state->series, state->n_series)
            if (series_is_sum(*series) && has_polled_member(*series))
                ARRAY_FOREACH (result, (*series)->results, (*series)->n_results)
                    sum_update(*series, result);
}

/* A group that the plan leaves unchanged keeps its counters. */
static struct group *adopt_group(struct engine *engine, const struct plan_group *plan)
{
    struct group *group =
        series_named(engine, plan->scope, SERIES_EVENT, plan->members[0]->name)->group;

    ARRAY_FOREACH (member, plan->members, plan->n_members)
        series_named(engine, plan->scope, SERIES_EVENT, (*member)->name);
    if (plan->cpus.n_ranges == 0)
        return NULL;
    return group && group_suits(group, plan) ? group : group_new(engine, plan);
}

/* A dropped or changed group stops giving values at once, and waits at the front to be closed. */
static void replace_groups(struct scope_state *state, struct group **planned, size_t n_planned)
{
    size_t n_closing = 0;

    ARRAY_FOREACH (group, state->groups, state->n_groups) {
        if ((*group)->plan)
            continue;
        state->groups[n_closing++] = *group;
        ARRAY_FOREACH (member, (*group)->members, (*group)->n_members)
            ARRAY_FOREACH (counter, (*group)->counters, (*group)->n_counters)
                if (counter->is_open)
                    series_total(*member, counter->instance)->is_live = false;
    }
    state->n_groups = n_closing + n_planned;
    state->groups = xreallocarray(state->groups, state->n_groups, sizeof(void *));
    state->wanted = xreallocarray(state->wanted, state->n_groups, sizeof(void *));
    for (size_t i = 0; i < n_planned; i++)
        state->groups[n_closing + i] = planned[i];
}

static void adopt_events(struct engine *engine, enum scope scope, const struct plan_events *events)
{
    struct scope_state *state = &engine->scopes[scope];
    AUTO_FREE struct group **groups = xcalloc(events->n_groups, sizeof(void *));
    size_t n_counted = 0;

    /* This compares the two plans, so the old one's pointers stay until it is done. */
    for (size_t i = 0; i < events->n_groups; i++)
        groups[i] = adopt_group(engine, events->groups[i]);
    ARRAY_FOREACH (group, state->groups, state->n_groups)
        (*group)->plan = NULL;
    ARRAY_FOREACH (series, state->series, state->n_series) {
        (*series)->event = NULL;
        (*series)->group = NULL;
        (*series)->source = NULL;
    }

    for (size_t i = 0; i < events->n_groups; i++) {
        const struct plan_group *plan = events->groups[i];

        ARRAY_FOREACH (member, plan->members, plan->n_members) {
            struct series *series = engine_find(engine, scope, SERIES_EVENT, (*member)->name);

            series->event = *member;
            series->group = groups[i];
            series->is_gauge = (*member)->encoding.is_gauge;
            if ((*member)->source)
                series->source =
                    engine_find(engine, SCOPE_CPU, SERIES_EVENT, (*member)->source->name);
        }
        if (!groups[i])
            continue;
        groups[i]->plan = plan;
        groups[n_counted++] = groups[i];
    }
    replace_groups(state, groups, n_counted);
}

/* BPF needs no groups, so with it one event's edit leaves the others' counters alone. */
static void adopt_cgroup_events(struct engine *engine)
{
    const struct plan *plan = engine->plan;

    adopt_events(engine, SCOPE_CGROUP,
                 engine->share_method->reads_source ? &plan->cgroup_events
                                                    : &plan->kernel_cgroup_events);
}

static void adopt_sums_and_formulas(struct engine *engine, const struct plan *plan)
{
    ARRAY_FOREACH (state, engine->scopes + 0, N_SCOPES) {
        ARRAY_FOREACH (series, state->series, state->n_series) {
            (*series)->derived = NULL;
            (*series)->per_cpu = NULL;
            (*series)->formula = NULL;
        }
    }
    ARRAY_FOREACH (derived, plan->derived, plan->n_derived) {
        series_named(engine, SCOPE_CPU, SERIES_DERIVED, (*derived)->name)->derived = *derived;
        if ((*derived)->is_per_cgroup)
            series_named(engine, SCOPE_CGROUP, SERIES_DERIVED, (*derived)->name)->derived =
                *derived;
    }
    aggregates_adopt(engine);
    ARRAY_FOREACH (formula, plan->formulas, plan->n_formulas)
        for (enum scope scope = 0; scope < N_SCOPES; scope++)
            if ((*formula)->scopes >> scope & 1)
                series_named(engine, scope, SERIES_FORMULA, (*formula)->name)->formula = *formula;
}

static void start_phase(struct engine *engine, enum phase phase)
{
    engine->phase = phase;
    engine->scope = 0;
    engine->n_done = 0;
}

void engine_apply(struct engine *engine, const struct plan *plan)
{
    /* The counters that this plan closes take their last counts from this moment. */
    if (engine->follower)
        engine->follower_calls->before_reading_shares(engine->follower);
    engine->plan = plan;
    engine->n_plans++;
    engine->has_stopped = false;
    adopt_events(engine, engine->options.task ? SCOPE_TASK : SCOPE_CPU, &plan->events);
    adopt_cgroup_events(engine);
    adopt_sums_and_formulas(engine, plan);
    start_phase(engine, PHASE_CLOSING);
}

static void free_closed_groups(struct scope_state *state)
{
    size_t n_kept = 0;

    ARRAY_FOREACH (group, state->groups, state->n_groups) {
        if ((*group)->plan)
            state->groups[n_kept++] = *group;
        else
            group_free(*group);
    }
    state->n_groups = n_kept;
}

void engine_set_share_method(struct engine *engine, const struct method *method)
{
    struct scope_state *state = &engine->scopes[SCOPE_CGROUP];

    engine->share_method = method;
    adopt_cgroup_events(engine);
    free_closed_groups(state);
    ARRAY_FOREACH (group, state->groups, state->n_groups)
        (*group)->method = method;
}

static void finish_closing(struct engine *engine)
{
    ARRAY_FOREACH (state, engine->scopes + 0, N_SCOPES)
        free_closed_groups(state);
    engine_reserve_batch(engine);
    start_phase(engine, PHASE_OPENING);
}

/* The read comes in the new phase, so it takes every counter that a sum may start from. */
static void finish_opening(struct engine *engine, struct diags *diags)
{
    start_phase(engine, PHASE_BINDING);
    poll_counters(engine);
    gaps_note_outages(engine);
    if (engine->follower)
        engine->follower_calls->after_opening_cpus(engine->follower, diags);
}

/* Dropped series are kept so that their totals resume; fewer for cgroups, which have many. */
static void finish_binding(struct engine *engine, struct diags *diags)
{
    formulas_bind(engine);
    ARRAY_FOREACH (formula, engine->plan->formulas, engine->plan->n_formulas)
        if ((*formula)->is_requested)
            series_report(engine_find_formula(engine, *formula), diags);
    for (enum scope scope = 0; scope < N_SCOPES; scope++)
        series_prune(&engine->scopes[scope], engine->n_plans,
                     scope == SCOPE_CGROUP ? CONFIG_MAX_CGROUP_EVENTS : PLAN_MAX_EVENTS);
    start_phase(engine, PHASE_SETTLED);
    if (!engine->options.is_probe)
        formulas_start(engine, ~(1U << SCOPE_CGROUP));
}

static void open_group(struct engine *engine, struct group *group, struct diags *diags)
{
    /* A cgroup's counters are opened as it is followed. */
    if (group->scope == SCOPE_CGROUP)
        return;
    group_open(group);
    series_report(group->members[0], diags);
    if (group->max_gap != NEVER)
        engine->next_poll = MIN(engine->next_poll, clock_now() + group->max_gap);
}

static void bind_series(struct engine *engine, struct series *series, struct diags *diags)
{
    if (!series_is_sum(series))
        return;
    sum_bind(engine, series);
    if (series->derived && !series->derived->is_builtin && series->scope == SCOPE_CPU)
        series_report(series, diags);
}

/* Each phase goes through each scope's groups or series, and is then finished. */
static void step(struct engine *engine, uint64_t deadline, struct diags *diags)
{
    const struct scope_state *state = &engine->scopes[engine->scope];
    enum phase phase = engine->phase;

    if (phase == PHASE_CLOSING && engine->n_done < state->n_groups) {
        if (group_trim(state->groups[engine->n_done], deadline))
            engine->n_done++;
    } else if (phase == PHASE_OPENING && engine->n_done < state->n_groups) {
        open_group(engine, state->groups[engine->n_done++], diags);
    } else if (phase == PHASE_BINDING && engine->n_done < state->n_series) {
        bind_series(engine, state->series[engine->n_done++], diags);
    } else if (engine->scope + 1 < N_SCOPES) {
        engine->scope++;
        engine->n_done = 0;
    } else if (phase == PHASE_CLOSING) {
        finish_closing(engine);
    } else if (phase == PHASE_OPENING) {
        finish_opening(engine, diags);
    } else {
        finish_binding(engine, diags);
    }
}

bool engine_is_settled(const struct engine *engine)
{
    return engine->phase == PHASE_SETTLED;
}

uint64_t engine_deadline(const struct engine *engine)
{
    return engine_is_settled(engine) ? engine->next_poll : 0;
}

bool engine_work(struct engine *engine, uint64_t deadline, struct diags *diags)
{
    bool was_settled = engine_is_settled(engine);

    if (clock_now() >= engine->next_poll)
        poll_counters(engine);
    while (!engine_is_settled(engine)) {
        step(engine, deadline, diags);
        if (clock_now() >= deadline)
            break;
    }
    return !was_settled && engine_is_settled(engine);
}

bool engine_pause(struct engine *engine, const struct cpuset *cpus, uint64_t deadline)
{
    if (!cpuset_equal(cpus, &engine->paused)) {
        cpuset_clear(&engine->paused);
        engine->paused = cpuset_copy(cpus);
        engine->is_switching = true;
    }
    if (!engine->is_switching)
        return true;
    ARRAY_FOREACH (state, engine->scopes + 0, N_SCOPES)
        ARRAY_FOREACH (group, state->groups, state->n_groups)
            if (!group_switch(*group, deadline))
                return false;
    engine->is_switching = false;
    return true;
}

void engine_cpus_changed(struct engine *engine, const struct cpuset *cpus)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CPU];

    ARRAY_FOREACH (item, state->groups, state->n_groups) {
        struct group *group = *item;

        /* The kernel moves an uncore event off a CPU that we never named, and switches it on. */
        ARRAY_FOREACH (counter, group->counters, group->n_counters)
            if (counter->is_open && (group->is_uncore || cpuset_has(cpus, counter->instance)))
                counter->needs_reopen = true;
    }
}

bool engine_has_stopped(const struct engine *engine)
{
    return engine->has_stopped;
}

void engine_reset(struct engine *engine)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CPU];

    /* A meter cannot be switched off, and has run since it was opened. */
    poll_counters(engine);
    ARRAY_FOREACH (series, state->series, state->n_series)
        if ((*series)->kind == SERIES_EVENT)
            ARRAY_FOREACH (total, (*series)->totals, (*series)->n_totals)
                total->tally = (struct tally){.last = total->tally.last};
}

void engine_finish(struct engine *engine)
{
    ARRAY_FOREACH (state, engine->scopes + 0, N_SCOPES)
        ARRAY_FOREACH (group, state->groups, state->n_groups)
            ARRAY_FOREACH (counter, (*group)->counters, (*group)->n_counters)
                counter_finish(*group, counter);
}
