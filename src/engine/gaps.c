// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts that the kernel got wrong: repairing those that can be, and recording the rest as gaps. */
#include "engine/internal.h"

#include <sys/param.h>

#define REASON_SPAN (86400 * SECOND)
#define LOG_GAP (3600 * SECOND)

/* Several times what any package or platform that has RAPL can draw. */
#define MAX_WATTS 4000

/* No meter's range is smaller than 16,384 J. */
#define MIN_RANGE (UINT64_C(1) << 46)

/* Like perf's own clock it is not slewed, but it goes on through a suspend. */
static uint64_t steady_clock(void)
{
    return clock_read(CLOCK_MONOTONIC_RAW) + clock_read(CLOCK_BOOTTIME) - clock_now();
}

uint64_t counter_time_stopped(struct counter *counter, uint64_t enabled)
{
    uint64_t now = steady_clock();
    uint64_t passed = now - counter->compared_at, span = enabled - counter->compared_enabled;

    counter->compared_at = now;
    counter->compared_enabled = enabled;

    /* The two clocks drift apart a little, and either may seem to step back. */
    if ((passed | span) > INT64_MAX || passed <= span + span / 1000 + SECOND)
        return 0;
    return passed - span;
}

/*
 * Linux 6.10 to 6.12 lets a TPMI meter's count fall by the meter's range at each wrap. Ranges are
 * powers of two, and less than half of one has passed, so it is the least that makes up the fall.
 */
static uint64_t wrapped_range(uint64_t fall, uint64_t span)
{
    uint64_t range = MIN_RANGE;

    while (range < fall)
        range *= 2;
    if (fall < range / 2 || (range - fall) >> 32 > MAX_WATTS * (span / SECOND + 1))
        return 0;
    return range;
}

struct gap repair_reading(const struct driver *driver, uint64_t time_stopped, struct tally *tally,
                          const struct perf_reading *reading)
{
    uint64_t span = reading->enabled - tally->last.enabled;
    uint64_t fall = tally->last.value - reading->value;
    bool has_fallen = fall > 0 && fall <= INT64_MAX;
    bool is_energy = driver && driver->is_energy;
    uint64_t range = is_energy && has_fallen ? wrapped_range(fall, span) : 0;

    if (span > INT64_MAX)
        return (struct gap){GAP_NONE};

    /* A suspend resets the meters, so that even a rise means nothing. */
    if (time_stopped > 0) {
        if (has_fallen || is_energy)
            tally->last.value = reading->value;
        return (struct gap){GAP_STOPPED, is_energy ? time_stopped + span : time_stopped};
    }
    if (driver && driver->safe_gap > 0 && span > driver->safe_gap) {
        if (has_fallen)
            tally->last.value = reading->value;
        return (struct gap){GAP_UNREAD, span};
    }
    tally->last.value -= range;
    if (!is_energy || !has_fallen || range > 0)
        return (struct gap){GAP_NONE};
    tally->last.value = reading->value;
    return (struct gap){GAP_RESET, span};
}

static const char *const explanations[] = {
    [GAP_STARVED] = "it had a counter for under 1% of an interval, which is too little for an "
                    "estimate; count fewer events",
    [GAP_CROWDED] = "another program took its counter while jobs were counted without BPF, and an "
                    "estimate would be biased; run profilers under perfalloc, count fewer events, "
                    "or let the agent use BPF",
    [GAP_RESET] = "the kernel's count fell, as if the hardware had been reset",
    [GAP_UNREAD] = "the agent was held up for so long that the hardware counter may have "
                   "wrapped; see what stopped the agent",
    [GAP_STOPPED] = "it was not counted for a while, as when it is out of the file, its CPU is "
                    "offline or the machine is suspended",
};

void series_add_gap(struct engine *engine, struct series *series, struct gap gap)
{
    if (gap.cause == GAP_NONE)
        return;
    series->gaps.cause = gap.cause;
    series->gaps.length += gap.length;
    series->gaps.found_at = engine->last_gap = clock_now();
    if (gap.cause != GAP_STARVED && gap.cause != GAP_CROWDED)
        series->gaps.broken_at = series->gaps.found_at;
    if (series->scope != SCOPE_CPU ||
        (series->gaps.logged_at > 0 && series->gaps.found_at < series->gaps.logged_at + LOG_GAP))
        return;
    series->gaps.logged_at = series->gaps.found_at;
    strings_take(&engine->gap_reports,
                 xasprintf("%s: its count has a gap of %.1f s: %s", series->name,
                           (double) gap.length / (double) SECOND, explanations[gap.cause]));
}

static bool lacks_a_counter(const struct engine *engine, const struct series *event)
{
    const struct group *group = event->group;

    if (!group || (group->is_uncore && engine->offline_package >= 0))
        return true;
    CPUSET_FOREACH (cpu, &group->plan->cpus)
        if (!group_counter(group, cpu)->is_open)
            return true;
    return false;
}

void gaps_note_outages(struct engine *engine)
{
    const struct scope_state *state = &engine->scopes[SCOPE_CPU];
    uint64_t now = clock_now();

    ARRAY_FOREACH (item, state->series, state->n_series) {
        struct series *series = *item;
        uint64_t *stopped_at = &series->gaps.stopped_at;

        if (series_is_sum(series))
            continue;
        if (lacks_a_counter(engine, series)) {
            if (*stopped_at == 0 && series_raw(series).enabled > 0)
                *stopped_at = now;
        } else if (*stopped_at > 0) {
            if (!series->is_gauge)
                series_add_gap(engine, series, (struct gap){GAP_STOPPED, now - *stopped_at});
            *stopped_at = 0;
        }
    }
}

struct strings engine_take_gap_reports(struct engine *engine)
{
    struct strings reports = engine->gap_reports;

    engine->gap_reports = (struct strings){0};
    return reports;
}

uint64_t engine_last_gap(const struct engine *engine)
{
    return engine->last_gap;
}

static uint64_t own_last_gap(const struct series *series)
{
    return (series->source ? series->source : series)->gaps.found_at;
}

uint64_t series_last_gap(const struct series *series)
{
    uint64_t last = own_last_gap(series);

    ARRAY_FOREACH (member, series->members, series->n_members)
        last = MAX(last, own_last_gap(member->event));
    return last;
}

char *series_describe_gap(const struct series *series)
{
    if (series->gaps.found_at == 0 || clock_now() > series->gaps.found_at + REASON_SPAN)
        return NULL;
    return xasprintf("its count has a gap: %s", explanations[series->gaps.cause]);
}
