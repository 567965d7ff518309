// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/drivers.h"

#include <string.h>

#include "base/clock.h"

/*
 * The kernel takes a signed difference of a meter, so half its range may pass between two reads.
 * That is 32,768 J for Zen's package and older Xeons' memory, and 131,072 J for a Xeon's package.
 * The safe gaps allow 1 kW for a package.
 */
#define ENERGY(safe_seconds)                                                                       \
    .poll_gap = 15 * SECOND, .safe_gap = (safe_seconds) *SECOND, .is_energy = true

/* Before Linux 6.16 nothing else reads these 48-bit counters. */
#define AMD_UNCORE .poll_gap = 60 * SECOND, .safe_gap = 1800 * SECOND

/* The first row that fits is used. */
static const struct {
    const char *pmu; /* With or without a number. */
    const char *cpu; /* NULL for any. */
    struct driver driver;
} drivers[] = {
    /* Only Cascade Lake-AP has a meter for each die. */
    {"power", "skylakex", {MASK_HAS_EVERY_UNIT, UNIT_DIE, ENERGY(120)}},
    {"power", "intel", {MASK_HAS_EVERY_UNIT, UNIT_PACKAGE, ENERGY(120)}},
    {"power", NULL, {MASK_HAS_EVERY_UNIT, UNIT_PACKAGE, ENERGY(32)}},
    {"power_core", NULL, {MASK_HAS_EVERY_UNIT, UNIT_CORE, ENERGY(120)}},
    {"cstate_core", NULL, {MASK_HAS_EVERY_UNIT, UNIT_CORE}},
    {"cstate_module", NULL, {MASK_HAS_EVERY_UNIT, UNIT_CLUSTER}},
    {"cstate_die", NULL, {MASK_HAS_EVERY_UNIT, UNIT_DIE}},
    {"cstate_pkg", NULL, {MASK_HAS_EVERY_UNIT, UNIT_PACKAGE}},
    {"amd_l3", NULL, {MASK_HAS_EVERY_UNIT, UNIT_CACHE, AMD_UNCORE}},
    {"amd_umc",
     NULL,
     {MASK_NAMES_ITS_UNITS, UNIT_PACKAGE, AMD_UNCORE, .reopen_at = UINT64_C(1) << 46}},

    /* Zen 1 has a fabric for each die, and sysfs does not show those. */
    {"amd_df", "zen2", {MASK_HAS_EVERY_UNIT, UNIT_PACKAGE, AMD_UNCORE}},
    {"amd_df", "zen3", {MASK_HAS_EVERY_UNIT, UNIT_PACKAGE, AMD_UNCORE}},
    {"amd_df", "zen4", {MASK_HAS_EVERY_UNIT, UNIT_PACKAGE, AMD_UNCORE}},
    {"amd_df", "zen5", {MASK_HAS_EVERY_UNIT, UNIT_PACKAGE, AMD_UNCORE}},
    {"amd_df", NULL, {MASK_IS_ALL_WE_KNOW, UNIT_PACKAGE, AMD_UNCORE}},
};

/* sysfs does not show the fix, so an older kernel that has it backported is refused too. */
const char *driver_miscounts(const struct host *host, const struct pmu *pmu, uint64_t config)
{
    if (pmu && pmu_is(pmu, "power") && config == POWER_DRAM &&
        cpu_model_is(&host->cpu, "sapphirerapids") && host->release &&
        strverscmp(host->release, "6.1") < 0)
        return "before Linux 6.1 the kernel counts a quarter of it on this CPU; write "
               "'RAPL:DRAM_ENERGY package' instead";
    return NULL;
}

static const struct driver *find_driver(const struct host *host, const struct pmu *pmu)
{
    ARRAY_FOREACH (row, drivers, ARRAY_SIZE(drivers))
        if (pmu_is(pmu, row->pmu) && (!row->cpu || cpu_model_is(&host->cpu, row->cpu)))
            return &row->driver;
    return NULL;
}

void drivers_identify(struct host *host)
{
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
        if (pmu->reach == PMU_UNCORE)
            pmu->driver = find_driver(host, pmu);
}
