// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/tally.h"

#include <math.h>

#include "base/clock.h"

/*
 * Scaling a short interval is biased, because the fetch that ends it disturbs what is counted.
 * Until an interval is long enough it adds its raw count, which is a lower bound.
 */
#define MIN_ENABLED (50 * MILLISECOND)
#define MIN_RUNNING (3 * MILLISECOND)

/* An interval that ran for less than one part in so many is too small a sample to scale. */
#define MIN_SHARE 100

/* Far longer than an event waits for a counter, unless hundreds of events share them. */
#define MAX_WAIT SECOND

/* A read can race a context switch, and so take the two times from moments this far apart. */
#define MAX_SKEW (MILLISECOND / 10)

static bool is_long_enough(const struct perf_reading *interval)
{
    return interval->enabled >= MIN_ENABLED && interval->running >= MIN_RUNNING &&
           interval->running >= interval->enabled / MIN_SHARE;
}

static void scale_pending(struct tally *tally)
{
    const struct perf_reading *pending = &tally->pending;
    double missed = tally->fraction;

    /* Only the estimated part goes through floating point, so a full-time count stays exact. */
    if (pending->running > 0 && pending->enabled > pending->running)
        missed += (double) pending->value * (double) (pending->enabled - pending->running) /
                  (double) pending->running;
    if (missed > 0x1p62)
        missed = 0x1p62;

    tally->scaled += pending->value + (uint64_t) missed;
    tally->fraction = missed - (double) (uint64_t) missed;
    tally->pending = (struct perf_reading){0};
}

/* A wrap gives a small difference. One in the upper half of the range is a step back. */
static bool steps_back(const struct perf_reading *delta)
{
    return (delta->value | delta->enabled | delta->running) > INT64_MAX;
}

/* Takes the pending count as it is, and gives up on the time that it did not run. */
static struct gap drop_pending(struct tally *tally, enum gap_cause cause)
{
    struct perf_reading pending = tally->pending;

    tally->scaled += pending.value;
    tally->pending = (struct perf_reading){0};
    if (pending.enabled <= pending.running)
        return (struct gap){GAP_NONE};
    tally->starved_until = tally->raw.enabled;
    return (struct gap){cause, pending.enabled - pending.running};
}

/* A counter that stays behind has been reset, and would never be believed again. */
static struct gap doubt(struct tally *tally, const struct perf_reading *reading,
                        const struct perf_reading *delta)
{
    bool was_reset = tally->is_doubtful && delta->enabled >= MAX_WAIT;

    tally->is_doubtful = true;
    tally->has_fallen = delta->value > INT64_MAX;
    if (!was_reset)
        return (struct gap){GAP_NONE};
    tally->last = *reading;
    return (struct gap){GAP_RESET, delta->enabled > INT64_MAX ? 0 : delta->enabled};
}

struct gap tally_add(struct tally *tally, const struct perf_reading *reading)
{
    bool was_starved = tally_is_starved(tally);
    struct perf_reading delta = {
        reading->value - tally->last.value,
        reading->enabled - tally->last.enabled,
        reading->running - tally->last.running,
    };

    if (steps_back(&delta))
        return doubt(tally, reading, &delta);

    tally->is_doubtful = tally->has_fallen = false;
    tally->last = *reading;
    tally->waited = delta.running > 0 ? 0 : tally->waited + delta.enabled;
    perf_reading_add(&tally->raw, &delta);
    perf_reading_add(&tally->pending, &delta);
    if (tally->may_be_crowded && tally->pending.enabled > tally->pending.running + MAX_SKEW)
        return drop_pending(tally, GAP_CROWDED);
    if (!is_long_enough(&tally->pending) && tally->pending.enabled < MAX_WAIT)
        return (struct gap){GAP_NONE};

    /* The interval in which starvation ends is no even sample either. */
    tally->is_sparse = !is_long_enough(&tally->pending);
    if (tally->is_sparse || was_starved)
        return drop_pending(tally, GAP_STARVED);
    scale_pending(tally);
    return (struct gap){GAP_NONE};
}

void tally_add_gauge(struct tally *tally, const struct perf_reading *reading)
{
    tally->last.value = reading->value;
    tally_add(tally, reading);
    tally->scaled = reading->value;
}

void tally_finish(struct tally *tally)
{
    scale_pending(tally);
}

void tally_restart(struct tally *tally)
{
    tally->last = (struct perf_reading){0};
    tally->earlier = tally_count(tally);
    tally->is_doubtful = tally->has_fallen = false;
}

uint64_t tally_count(const struct tally *tally)
{
    return tally->scaled + tally->pending.value;
}

double tally_growth(const struct tally *tally, const struct perf_reading *start)
{
    uint64_t enabled = tally->raw.enabled - start->enabled;
    uint64_t running = tally->raw.running - start->running;
    double count = (double) (tally->raw.value - start->value);

    if (running >= enabled)
        return count;
    if (running <= enabled / MIN_SHARE || tally->starved_until > start->enabled)
        return NAN;
    return count * (double) enabled / (double) running;
}

bool tally_is_starved(const struct tally *tally)
{
    return tally->waited >= MAX_WAIT || tally->is_sparse;
}

bool tally_is_known(const struct tally *tally)
{
    return (tally->raw.running > 0 || tally->raw.enabled == 0) && !tally_is_starved(tally) &&
           !tally->has_fallen;
}
