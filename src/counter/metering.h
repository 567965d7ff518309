// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a RAPL meter read like a perf counter: from zero, in mJ or mW, and without wrapping. */
#pragma once

#include "plan/plan.h"

struct metering {
    struct meter meter;
    bool is_gauge;
    uint64_t started;
    uint64_t last_raw;
    uint64_t last_read;
    int64_t suspension_mark;
    uint64_t ticks;
};

int metering_start(const struct meter *meter, bool is_gauge, struct metering **ret);
int metering_read(struct metering *metering, struct perf_reading *ret);

/* Whether it reads the same source in the same way. */
bool metering_uses(const struct metering *metering, const struct meter *meter);

/* How often an energy meter must be read, in nanoseconds, for no wrap to go unseen. */
uint64_t metering_period(const struct metering *metering);
