// SPDX-License-Identifier: GPL-2.0-or-later
#include "counter/metering.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

/* Several times what any package or platform that has RAPL can draw. */
#define MOST_MILLIWATTS 2e6

int metering_start(const struct meter *meter, bool is_gauge, struct metering **ret)
{
    uint64_t raw;
    int r = meter_read(meter, &raw);

    if (r < 0)
        return r;
    *ret = xcalloc(1, sizeof(**ret));
    **ret = (struct metering){*meter, is_gauge, .started = clock_now(), .last_raw = raw};
    clock_was_suspended(&(*ret)->suspension_mark);
    return 0;
}

/* How long so many ticks take at the least. */
static double least_seconds(const struct meter *meter, uint64_t ticks)
{
    return (double) ticks * (double) meter->multiplier / (double) meter->divisor / MOST_MILLIWATTS;
}

/* A register that has been reset, as by a suspend, looks like a wrap of up to its whole range. */
static uint64_t growth(struct metering *metering, uint64_t raw, uint64_t elapsed)
{
    double seconds = (double) (elapsed - metering->last_read) / (double) SECOND;
    uint64_t wrapped = raw - metering->last_raw + metering->meter.range;

    if (clock_was_suspended(&metering->suspension_mark))
        return 0;
    if (raw >= metering->last_raw)
        return raw - metering->last_raw;
    return least_seconds(&metering->meter, wrapped) <= seconds + 1 ? wrapped : 0;
}

int metering_read(struct metering *metering, struct perf_reading *ret)
{
    const struct meter *meter = &metering->meter;
    uint64_t elapsed = clock_now() - metering->started;
    uint64_t raw;
    int r = meter_read(meter, &raw);

    if (r < 0)
        return r;
    if (metering->is_gauge)
        metering->ticks = raw;
    else
        metering->ticks += growth(metering, raw, elapsed);
    metering->last_read = elapsed;
    metering->last_raw = raw;

    /* Converting the total adds up no rounding, and doing so in two parts cannot overflow. */
    *ret = (struct perf_reading){
        .value = metering->ticks / meter->divisor * meter->multiplier +
                 metering->ticks % meter->divisor * meter->multiplier / meter->divisor,
        .enabled = elapsed,
        .running = elapsed,
    };
    return 0;
}

bool metering_uses(const struct metering *metering, const struct meter *meter)
{
    const struct meter *own = &metering->meter;

    return own->msr == meter->msr && strcmp(own->file, meter->file) == 0 &&
           own->multiplier == meter->multiplier && own->divisor == meter->divisor;
}

uint64_t metering_period(const struct metering *metering)
{
    double seconds = MAX(0.1, MIN(least_seconds(&metering->meter, metering->meter.range), 60));

    return (uint64_t) (seconds * (double) SECOND);
}
