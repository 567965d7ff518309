// SPDX-License-Identifier: GPL-2.0-or-later
/* The series, and their totals. */
#include "engine/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct total *series_add_total(struct series *series, int instance)
{
    return keyed_add(&series->totals, &series->n_totals, sizeof(struct total), instance);
}

struct result *series_add_result(struct series *series, int instance)
{
    return keyed_add(&series->results, &series->n_results, sizeof(struct result), instance);
}

/* Two totals are enough, since the processor then follows the array by itself. */
void series_prefetch(const struct series *series)
{
    enum {
        CACHE_LINE = 64
    };
    size_t size = MIN(series->n_totals, 2) * sizeof(struct total);

    if (series->group) {
        __builtin_prefetch(&series->group->engine);
        __builtin_prefetch(series->group->members);
    }
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch((const char *) series->totals + at);
}

struct series *engine_find(const struct engine *engine, enum scope scope, enum series_kind kind,
                           const char *name)
{
    return map_get(&engine->scopes[scope].by_name[kind], name);
}

struct series *engine_find_formula(const struct engine *engine, const struct plan_formula *formula)
{
    return engine_find(engine, formula->scopes & 1U << SCOPE_CPU ? SCOPE_CPU : SCOPE_HOST,
                       SERIES_FORMULA, formula->name);
}

struct series *series_named(struct engine *engine, enum scope scope, enum series_kind kind,
                            const char *name)
{
    struct scope_state *state = &engine->scopes[scope];
    struct series *series = engine_find(engine, scope, kind, name);

    if (!series) {
        series = xcalloc(1, sizeof(*series) + strlen(name) + 1);
        *series = (struct series){.scope = scope, .kind = kind, .slot = -1};
        memcpy(series->name, name, strlen(name) + 1);
        *ARRAY_APPEND(state->series, state->n_series) = series;
        map_add(&state->by_name[kind], series->name, series);
    }
    series->last_planned = engine->n_plans;
    return series;
}

void series_forget(struct series *series, int instance)
{
    struct total *total = series_total(series, instance);
    struct result *result = series_result(series, instance);

    if (total)
        *total = (struct total){instance};
    if (result) {
        free(result->addends);
        *result = (struct result){instance};
    }
}

void series_free(struct series *series)
{
    ARRAY_FOREACH (result, series->results, series->n_results)
        free(result->addends);
    free(series->results);
    free(series->totals);
    evaluation_free(series->evaluation);
    free(series->members);
    free(series->why_unusable);
    cpuset_clear(&series->usable);
    free(series);
}

static int compare_latest_first(const void *a, const void *b)
{
    return COMPARE((*(struct series *const *) b)->last_planned,
                   (*(struct series *const *) a)->last_planned);
}

void series_prune(struct scope_state *state, uint64_t plan_number, size_t max)
{
    size_t n_kept = max;

    ARRAY_FOREACH (series, state->series, state->n_series)
        if ((*series)->last_planned == plan_number)
            n_kept++;
    if (state->n_series > n_kept)
        array_sort(state->series, state->n_series, sizeof(void *), compare_latest_first);
    while (state->n_series > n_kept) {
        struct series *oldest = state->series[--state->n_series];

        map_remove(&state->by_name[oldest->kind], oldest->name);
        series_free(oldest);
    }
}

void engine_add_share(struct engine *engine, struct share *share)
{
    size_t instance = 0;

    while (instance < engine->n_shares && engine->shares[instance])
        instance++;
    if (instance == engine->n_shares)
        (void) ARRAY_APPEND(engine->shares, engine->n_shares);
    engine->shares[instance] = share;
    share->instance = (int) instance;
}

void engine_remove_share(struct engine *engine, const struct share *share)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CGROUP];

    if (share->instance < 0)
        return;
    ARRAY_FOREACH (series, state->series, state->n_series)
        series_forget(*series, share->instance);
    engine->shares[share->instance] = NULL;
}

void engine_merge_share(struct engine *engine, struct share *sum, const struct share *ended)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CGROUP];

    if (sum->first_ran_at == 0)
        sum->first_ran_at = ended->first_ran_at;
    ARRAY_FOREACH (series, state->series, state->n_series) {
        if (series_total(*series, ended->instance)) {
            struct tally *tally = &series_add_total(*series, sum->instance)->tally;
            const struct tally *part = &series_total(*series, ended->instance)->tally;

            tally->scaled += tally_count(part);
            perf_reading_add(&tally->raw, &part->raw);
        } else if ((*series)->kind == SERIES_DERIVED && series_result(*series, ended->instance)) {
            struct result *result = series_add_result(*series, sum->instance);

            result->value += series_result(*series, ended->instance)->value;
        }
    }
}

const struct tally *series_tally(const struct series *event, int instance)
{
    const struct total *total = series_total(event, instance);

    return total && total->is_live ? &total->tally : NULL;
}

bool series_times(const struct series *event, int instance, struct perf_reading *ret)
{
    const struct total *total = series_total(event, instance);

    *ret = total ? total->tally.raw : (struct perf_reading){0};
    return total && total->is_live;
}

bool series_count(const struct series *event, int instance, uint64_t *ret)
{
    const struct total *total = series_total(event, instance);
    struct result *result = total ? NULL : series_result(event, instance);

    if (result) {
        bool is_known = sum_update(event, result);

        *ret = result->count;
        return is_known;
    }
    *ret = total ? tally_count(&total->tally) : 0;
    if (!total || !total->is_live || !tally_is_known(&total->tally))
        return false;
    if (!event->group || !event->is_gauge)
        return true;

    /* A gauge that is off is out of date. The msr PMU's reads -1 when its sensor has no value. */
    return group_counter(event->group, instance)->is_on && *ret != UINT64_MAX;
}

bool series_value(const struct series *formula, int instance, double *ret)
{
    const struct result *result = series_result(formula, instance);

    *ret = result ? result->value : 0;
    return result && result->is_defined;
}

struct perf_reading series_raw(const struct series *event)
{
    struct perf_reading sum = {0};

    ARRAY_FOREACH (total, event->totals, event->n_totals)
        perf_reading_add(&sum, &total->tally.raw);
    return sum;
}

static void add_open_cpus(const struct series *event, struct cpuset *cpus)
{
    const struct group *group = event->source ? event->source->group : event->group;

    if (!group || (event->group && group_lacks_room(event->group, 0)))
        return;
    ARRAY_FOREACH (counter, group->counters, group->n_counters)
        if (counter->is_open)
            cpuset_add(cpus, counter->instance);
}

struct cpuset series_cpus(const struct series *series)
{
    struct cpuset cpus = {0};

    add_open_cpus(series, &cpus);
    ARRAY_FOREACH (member, series->members, series->n_members)
        add_open_cpus(member->event, &cpus);
    return cpus;
}
