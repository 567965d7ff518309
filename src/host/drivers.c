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

/* A kernel that does not know the CPU names each kind of uncore box by the firmware's number. */
static const struct box {
    const char *cpu;
    const char *numbered;
    const char *stem;
    unsigned max_count; /* In a package of the largest model. */
    bool has_subchannels;
} boxes[] = {
    {"sapphirerapids", "uncore_type_6", "uncore_imc", 8},
    {"sapphirerapids", "uncore_type_14", "uncore_hbm", 32},
    {"emeraldrapids", "uncore_type_6", "uncore_imc", 8},
    {"graniterapids", "uncore_type_6", "uncore_imc", 12, true},
    {"sierraforest", "uncore_type_6", "uncore_imc", 12, true},
};

/* The data fabric has an event for each channel, 0x40 apart. Before Zen 4 it has no direction. */
static const struct fabric {
    const char *cpu;
    unsigned n_channels;
    unsigned first_event;
    bool has_direction;
} fabrics[] = {
    {"rome", 8, 0x07},
    {"milan", 8, 0x07},
    {"genoa", 12, 0x1f, true},
    {"turin", 12, 0x1f, true},
};

static void name_box(struct pmu *pmu, const struct box *box)
{
    const char *number = text_after(pmu->name, box->numbered);

    if (number && !pmu->alias)
        pmu->alias = xasprintf("%s%s", box->stem, number);
    for (unsigned i = 0; i <= box->has_subchannels; i++) {
        AUTO_FREE char *suffix = box->has_subchannels ? xasprintf("_sch%u", i) : xstrdup("");
        AUTO_FREE char *reads = xasprintf("cas_count_read%s", suffix);
        AUTO_FREE char *writes = xasprintf("cas_count_write%s", suffix);

        pmu_supply_event(pmu, reads, xasprintf("event=%#04x,umask=0xcf", 0x05 + i));
        pmu_supply_event(pmu, writes, xasprintf("event=%#04x,umask=0xf0", 0x05 + i));
    }
}

/*
 * Such a kernel takes the boxes from only the first of the firmware's tables, and a package may
 * have several. Nothing tells a smaller model from a part of a larger one.
 */
static bool may_lack_boxes(const struct pmus *pmus, const struct box *box)
{
    unsigned count = 0;

    ARRAY_FOREACH (pmu, pmus->items, pmus->count)
        count += pmu_is(pmu, box->numbered);
    return count < box->max_count;
}

/* Each channel becomes a PMU, so that one line with a glob counts them all. */
static void add_channels(struct host *host, const struct fabric *fabric)
{
    const struct pmu *found = pmus_find_name(&host->pmus, "amd_df");
    const struct pmu real = found ? *found : (struct pmu){0}; /* The array is about to move. */
    AUTO_FREE char *umask = NULL;

    if (!found || real.fault || pmus_have(&host->pmus, "amd_umc") ||
        sysroot_read(host->root, &umask, PMU_DIR "/amd_df/format/umask") < 0)
        return;

    /* Before Linux 6.0 the mask has only 8 bits. */
    if (fabric->has_direction && !strchr(umask, ','))
        return;
    for (unsigned channel = 0; channel < fabric->n_channels; channel++) {
        struct pmu *pmu = ARRAY_APPEND(host->pmus.items, host->pmus.count);
        unsigned event = fabric->first_event + 0x40 * channel;

        *pmu = (struct pmu){xasprintf("amd_dram_%u", channel),
                            .directory = real.directory,
                            .type = real.type,
                            .reach = real.reach,
                            .cpus = cpuset_copy(&real.cpus),
                            .driver = real.driver};
        if (fabric->has_direction) {
            pmu_supply_event(pmu, "read", xasprintf("event=%#x,umask=0xffe", event));
            pmu_supply_event(pmu, "write", xasprintf("event=%#x,umask=0xfff", event));
        } else {
            pmu_supply_event(pmu, "data", xasprintf("event=%#x,umask=0x38", event));
        }
    }
}

void drivers_identify(struct host *host)
{
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count) {
        if (pmu->reach == PMU_UNCORE)
            pmu->driver = find_driver(host, pmu);
        ARRAY_FOREACH (box, boxes, ARRAY_SIZE(boxes)) {
            if ((!pmu_is(pmu, box->numbered) && !pmu_is(pmu, box->stem)) ||
                !cpu_model_is(&host->cpu, box->cpu))
                continue;
            name_box(pmu, box);
            pmu->may_lack_siblings =
                text_after(pmu->name, box->numbered) && may_lack_boxes(&host->pmus, box);
        }
    }
    ARRAY_FOREACH (fabric, fabrics, ARRAY_SIZE(fabrics))
        if (cpu_model_is(&host->cpu, fabric->cpu))
            add_channels(host, fabric);
}
