// SPDX-License-Identifier: GPL-2.0-or-later
/* From the engine's totals to each measure's figure at each place. A partial count has no value. */
#include "tools/stat/stat.h"

#include <stdlib.h>

#define ABSENT figure_missing(NULL)

/* What is being added up. */
struct stat_span {
    struct experiment *experiment;
    const struct place *place;
    enum scope scope; /* The place's. */
    const struct mark *since;
    uint64_t length;
};

struct series *series_of(const struct experiment *experiment, const struct plan_event *event)
{
    return engine_find(experiment->engine, event->group->scope, SERIES_EVENT, event->name);
}

/* Takes over the reason. */
static struct figure missing(const struct stat_span *span, char *reason)
{
    struct strings *reasons = &span->experiment->reasons;
    size_t index = strings_find_or_add(reasons, reason);

    free(reason);
    return figure_missing(reasons->items[index]);
}

static double duty_of(const struct perf_reading *raw)
{
    return raw->running < raw->enabled ? (double) raw->running / (double) raw->enabled : 1;
}

/* An interval is scaled by its own times. */
static struct figure scale_up(const struct stat_span *span, const struct tally *tally,
                              const struct perf_reading *mark, const struct perf_reading *growth)
{
    long double value = span->since->time > 0 ? roundl(tally_growth(tally, mark))
                                              : (long double) tally_count(tally);

    if (growth->running >= growth->enabled)
        return figure_of(growth->value);
    if (growth->running == 0 || isnan(value))
        return figure_missing(
            "it got no time on a hardware counter; count fewer events, or run for longer");
    return figure_of(value);
}

static bool is_at(const struct stat_span *span, const struct plan_event *event, int instance)
{
    if (span->scope == SCOPE_PACKAGE && event->coverage.spans_packages)
        return false;
    return span->scope == SCOPE_HOST || cpuset_has(&span->place->cpus, instance);
}

static struct count count_event(const struct stat_span *span, const struct plan_event *event)
{
    const struct experiment *experiment = span->experiment;
    const struct series *series = series_of(experiment, event);
    const struct perf_reading *marks =
        span->since->time > 0 ? map_get(&span->since->readings, event->name) : NULL;
    AUTO_FREE char *fault = series_fault(series);
    struct count count = {figure_of(0)};
    bool is_here = false;

    for (size_t i = 0; i < series->n_totals; i++) {
        const struct tally *tally = &series->totals[i].tally;
        struct perf_reading mark = marks ? marks[i] : (struct perf_reading){0};
        struct perf_reading growth = {tally->raw.value - mark.value,
                                      tally->raw.enabled - mark.enabled,
                                      tally->raw.running - mark.running};

        if (!is_at(span, event, series->totals[i].instance))
            continue;
        is_here = true;
        perf_reading_add(&count.raw, &growth);

        /* Time on another kind of core looks the same as time spent waiting for a counter. */
        figure_add(&count.figure,
                   series->is_partial ? figure_of(growth.value)
                                      : scale_up(span, tally, &mark, &growth),
                   1);
    }
    if (!fault && !count.figure.reason && !series->is_partial &&
        series_last_gap(series) > span->since->time)
        fault = series_describe_gap(series);

    if (experiment->options->target.mode == MODE_COMMAND && experiment->command.gains_privilege)
        count.figure = figure_missing(PRIVILEGED_COMMAND);
    else if (fault)
        count.figure = missing(span, take_pointer(&fault));
    else if (!is_here)
        count.figure = ABSENT;
    else if (!series->is_partial)
        count.figure.duty = duty_of(&count.raw);
    return count;
}

/* Members that each count one kind of core divide a task's time, so their running times add up. */
static struct count count_sum(const struct stat_span *span, const struct stat_sum *sum)
{
    struct count total = {figure_of(0)};
    struct perf_reading on_kinds = {0};
    bool is_here = false;

    ARRAY_FOREACH (member, sum->members, sum->n_members) {
        struct count count = count_event(span, member->event);

        if (is_absent(count.figure))
            continue;
        is_here = true;
        figure_add(&total.figure, count.figure, member->scale);
        perf_reading_add(&total.raw, &count.raw);
        if (series_of(span->experiment, member->event)->is_partial)
            on_kinds =
                (struct perf_reading){0, count.raw.enabled, on_kinds.running + count.raw.running};
    }
    total.figure.value = roundl(total.figure.value);
    total.figure.duty = fmin(total.figure.duty, duty_of(&on_kinds));
    if (!is_here)
        total.figure = ABSENT;
    else if (on_kinds.enabled > 0 && on_kinds.running == 0)
        total.figure =
            figure_missing("the command never ran on this kind of core, or got no counter there");
    return total;
}

static struct figure count_operand(const struct stat_span *span, const struct stat_sum *sum)
{
    const struct encoding *first = &sum->members->event->encoding;
    struct figure figure = count_sum(span, sum).figure;

    if (is_absent(figure) || (span->scope == SCOPE_CPU && encoding_is_uncore(first)))
        return ABSENT;
    if (figure.reason)
        return missing(span, xasprintf("%s is not counted", first->spelling));

    /* A ratio of some CPUs' count to all CPUs' would pass for the place's. */
    ARRAY_FOREACH (member, sum->members, sum->n_members)
        if (cpuset_count_common(&member->event->coverage.missed, &span->place->cpus) > 0)
            return missing(
                span, xasprintf("%s is placed on only some of these CPUs", member->event->name));
    if (sum->scale > 0)
        figure.value *= sum->scale;
    return figure;
}

static struct count count_timer(const struct stat_span *span, enum timer timer)
{
    const struct experiment *experiment = span->experiment;
    const struct command_run *run = &experiment->command.run;
    struct perf_reading raw = {span->length, span->length, span->length};

    if (timer == TIMER_ELAPSED)
        return (struct count){figure_of(raw.value), raw};
    if (span->scope != SCOPE_HOST)
        return (struct count){ABSENT};
    if (span->since != &experiment->run_mark || span->since->time > 0 ||
        !experiment->command.argv[0])
        return (struct count){figure_missing("it is known only for the whole of a command")};
    raw.value = timer == TIMER_USER ? run->user_time : run->system_time;
    return (struct count){figure_of(raw.value), raw};
}

static struct count count_measure(const struct stat_span *span, const struct measure *measure)
{
    AUTO_FREE struct figure *operands = NULL;
    struct figure result;

    if (span->experiment->ended_in_delay)
        return (struct count){figure_missing("the run ended within the delay of -D")};
    if (measure->timer != TIMER_NONE)
        return count_timer(span, measure->timer);
    if (is_event(measure))
        return count_sum(span, measure->sums);
    operands = xcalloc(measure->n_sums, sizeof(*operands));
    for (size_t i = 0; i < measure->n_sums; i++) {
        operands[i] = count_operand(span, &measure->sums[i]);
        if (is_absent(operands[i]))
            return (struct count){ABSENT};
    }
    result = figure_evaluate(&measure->formula, operands, (double) span->length / (double) SECOND);
    result.duty = fmin(result.duty, 1); /* A formula without events has no duty of its own. */
    return (struct count){result};
}

struct sheet take_sheet(struct experiment *experiment, const struct mark *since, uint64_t ended)
{
    struct sheet sheet = {
        ended - experiment->command.began,
        xcalloc(experiment->n_places * experiment->n_measures, sizeof(struct count))};
    uint64_t length = since->time > 0 ? ended - since->time : sheet.time;

    ARRAY_FOREACH (place, experiment->places, experiment->n_places) {
        enum scope scope = place == experiment->places
                               ? SCOPE_HOST
                               : breakdown_scope(experiment->options->breakdown);
        struct stat_span span = {experiment, place, scope, since, length};

        ARRAY_FOREACH (measure, experiment->measures, experiment->n_measures)
            *count_at(experiment, &sheet, place, measure) = count_measure(&span, measure);
    }
    return sheet;
}

void mark_set(struct mark *mark, const struct experiment *experiment, uint64_t time)
{
    mark->time = time;
    ARRAY_FOREACH (event, experiment->plan->events.items, experiment->plan->events.count) {
        const struct series *series = series_of(experiment, *event);
        struct perf_reading *marks =
            map_make(&mark->readings, (*event)->name, series->n_totals * sizeof(*marks));

        for (size_t i = 0; i < series->n_totals; i++)
            marks[i] = series->totals[i].tally.raw;
    }
}
