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
    return 0;
}

int metering_read(struct metering *metering, struct perf_reading *ret)
{
    const struct meter *meter = &metering->meter;
    uint64_t raw, elapsed;
    int r = meter_read(meter, &raw);

    if (r < 0)
        return r;
    if (metering->is_gauge)
        metering->ticks = raw;
    else
        metering->ticks += raw - metering->last_raw + (raw < metering->last_raw ? meter->range : 0);
    metering->last_raw = raw;

    /* The total is converted, not each step, so no rounding adds up. In two parts, not to overflow.
     */
    elapsed = clock_now() - metering->started;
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
    const struct meter *meter = &metering->meter;
    double millijoules =
        (double) meter->range * (double) meter->multiplier / (double) meter->divisor;
    double seconds = MAX(0.1, MIN(millijoules / MOST_MILLIWATTS, 60));

    return (uint64_t) (seconds * (double) SECOND);
}
