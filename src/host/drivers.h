// SPDX-License-Identifier: GPL-2.0-or-later
/* What the kernel's uncore drivers do, and sysfs does not say. docs/hardware.md has the sources. */
#pragma once

#include "host/host.h"

/* Two of the power PMU's events. */
enum {
    POWER_DRAM = 3,
    POWER_PSYS = 5,
};

struct driver {
    enum {
        MASK_HAS_EVERY_UNIT,  /* Whatever cpumask lists, the PMU has each `unit` of the host. */
        MASK_NAMES_ITS_UNITS, /* The PMU has only those with a CPU in cpumask. */
        MASK_IS_ALL_WE_KNOW,
    } mask;
    enum unit unit;
    uint64_t poll_gap;  /* It must be read this often, unless that is 0. */
    uint64_t safe_gap;  /* Left unread for longer, it may lose a whole range of its counter. */
    uint64_t reopen_at; /* Unless 0, the count at which it must be reopened before it saturates. */
    bool is_energy; /* It counts 2^-32 J, needs no counter, and may fall when its meter wraps. */
};

/* Gives each PMU its driver, and names the memory controllers' events if the kernel does not. */
void drivers_identify(struct host *host);

/* Why the kernel counts this event wrongly, and what to count instead; or NULL. */
const char *driver_miscounts(const struct host *host, const struct pmu *pmu, uint64_t config);
