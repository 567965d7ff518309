// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/rapl.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/diag.h"
#include "os/caller.h"

#define POWERCAP_DIR "/sys/class/powercap"
#define INTEL_UNITS_MSR 0x606
#define AMD_UNITS_MSR 0xc0010299

static const struct {
    const char *name;
    const char *description;
    uint32_t intel, amd; /* The registers. */
    unsigned shift;
    const char *zone; /* powercap's name for it, unless it is in the package's own zone. */
} kinds[N_RAPL_KINDS] = {
    [RAPL_PACKAGE] = {"PACKAGE_ENERGY", "Energy used by the CPU's package", 0x611, 0xc001029b},
    [RAPL_CORES] = {"PP0_ENERGY", "Energy used by all the cores of the CPU's package", 0x639,
                    0xc001029a, .zone = "core"},
    [RAPL_GRAPHICS] = {"PP1_ENERGY", "Energy used by the graphics of the CPU's package", 0x641,
                       .zone = "uncore"},
    [RAPL_DRAM] = {"DRAM_ENERGY", "Energy used by the memory of the CPU's package", 0x619,
                   .zone = "dram"},
    [RAPL_PLATFORM] = {"PSYS_ENERGY", "Energy used by the whole platform", 0x64d, .zone = "psys"},
    [RAPL_THERMAL_SPEC] = {"THERMAL_SPEC", "Thermal design power of the CPU's package", 0x614},
    [RAPL_MINIMUM_POWER] = {"MINIMUM_POWER", "Lowest power limit of the CPU's package", 0x614,
                            .shift = 16},
    [RAPL_MAXIMUM_POWER] = {"MAXIMUM_POWER", "Highest power limit of the CPU's package", 0x614,
                            .shift = 32},
};

const char *rapl_name(enum rapl_kind kind)
{
    return kinds[kind].name;
}

bool rapl_is_tpmi(const struct cpu_model *cpu)
{
    return cpu_model_is(cpu, "graniterapids") || cpu_model_is(cpu, "sierraforest");
}

char *rapl_describe(const struct cpu_model *cpu, enum rapl_kind kind)
{
    return xasprintf("%s, by RAPL", rapl_unit(cpu, kind) == UNIT_CORE
                                        ? "Energy used by the CPU's own physical core"
                                        : kinds[kind].description);
}

int meter_read(const struct meter *meter, uint64_t *ret_raw)
{
    uint64_t raw = 0;
    int r = meter->msr != 0 ? sysroot_read_msr(meter->root, meter->cpu, meter->msr, &raw)
                            : sysroot_read_u64(meter->root, &raw, "%s", meter->file);

    if (r == 0)
        *ret_raw = (raw >> meter->shift) % meter->range;
    return r;
}

enum unit rapl_unit(const struct cpu_model *cpu, enum rapl_kind kind)
{
    if (kind == RAPL_PLATFORM)
        return UNIT_HOST;
    if (cpu->vendor == VENDOR_AMD && kind == RAPL_CORES)
        return UNIT_CORE;
    return cpu->vendor == VENDOR_INTEL ? UNIT_DIE : UNIT_PACKAGE;
}

enum units {
    UNITS_UNKNOWN,
    UNITS_PLAIN,
    UNITS_FIXED_DRAM,    /* DRAM counts 2^-16 J, whatever the units register says. */
    UNITS_DOUBTFUL_DRAM, /* Linux's two drivers disagree on that. */
    UNITS_FIXED_PSYS,    /* The platform counts whole joules. */
    UNITS_MULTIPLIED,    /* The register gives 2^n uJ and 2^n mW. */
    UNITS_AMD,
};

/* Family 6. A model is here only if one of Linux's two RAPL drivers reads its registers. */
static const struct {
    enum units units;
    uint8_t models[12];
} intel_models[] = {
    /* Sandy Bridge, Ivy Bridge, and the Haswell and Broadwell clients */
    {UNITS_PLAIN, {0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x45, 0x46, 0x3d, 0x47}},
    /* Skylake, Kaby, Comet, Cannon, Ice, Tiger and Rocket Lake clients */
    {UNITS_PLAIN, {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6, 0x66, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7}},
    /* Alder, Raptor, Meteor, Arrow and Lunar Lake */
    {UNITS_PLAIN, {0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac, 0xb5, 0xc5, 0xc6, 0xbd}},
    /* Goldmont, Tremont and Gracemont */
    {UNITS_PLAIN, {0x5c, 0x5f, 0x7a, 0x86, 0x96, 0x9c, 0xbe}},
    /* Xeons from Haswell to Ice Lake, and Xeon Phi */
    {UNITS_FIXED_DRAM, {0x3f, 0x4f, 0x55, 0x6a, 0x6c, 0x57, 0x85}},
    /* Broadwell-D */
    {UNITS_DOUBTFUL_DRAM, {0x56}},
    /* Sapphire and Emerald Rapids */
    {UNITS_FIXED_PSYS, {0x8f, 0xcf}},
    /* Silvermont and Airmont */
    {UNITS_MULTIPLIED, {0x37, 0x4a, 0x4c, 0x5a}},
};

static enum units units_of(const struct cpu_model *cpu)
{
    if (cpu->vendor == VENDOR_AMD && cpu->family >= 0x17 && cpu->family <= 0x1a)
        return UNITS_AMD;
    if (cpu->vendor != VENDOR_INTEL || cpu->family != 6 || cpu->model == 0 || cpu->model > 0xff)
        return UNITS_UNKNOWN;
    ARRAY_FOREACH (group, intel_models, ARRAY_SIZE(intel_models))
        if (memchr(group->models, (int) cpu->model, sizeof(group->models)))
            return group->units;
    return UNITS_UNKNOWN;
}

static void set_unit(struct meter *meter, enum units units, enum rapl_kind kind, uint64_t unit_bits)
{
    bool is_power = kind >= RAPL_THERMAL_SPEC;
    uint64_t factor = UINT64_C(1) << (is_power ? unit_bits & 0xf : unit_bits >> 8 & 0x1f);

    if (units == UNITS_FIXED_DRAM && kind == RAPL_DRAM)
        factor = 1 << 16;
    if (units == UNITS_FIXED_PSYS && kind == RAPL_PLATFORM)
        factor = 1;

    meter->range = UINT64_C(1) << (is_power ? 15 : 32);
    if (units == UNITS_MULTIPLIED) {
        meter->multiplier = factor;
        meter->divisor = is_power ? 1 : 1000;
    } else {
        meter->multiplier = 1000;
        meter->divisor = factor;
    }
}

static int explain(const struct meter *meter, int error, char **why)
{
    if (error == -ENOENT)
        return fail(why, error, "there is no /dev/cpu/N/msr; run 'modprobe msr'");
    if (geteuid() == 0 && selinux_may_have_denied(meter->root, error))
        return fail(why, error, "cannot read /dev/cpu/N/msr: %s; " SELINUX_ADVICE,
                    strerror(-error));
    if (error == -EACCES || error == -EPERM)
        return fail(
            why, error,
            "reading /dev/cpu/N/msr needs root with CAP_SYS_RAWIO; run the agent without -U");
    if (error == -EIO)
        return fail(why, error, "this CPU does not measure it; remove the line");
    return fail(why, error, "cannot read /dev/cpu/N/msr: %s", strerror(-error));
}

/* -EDOM means that the unit is in doubt, so that the kernel's files are no better. */
static int locate_msr(const struct cpu_model *cpu, enum rapl_kind kind, struct meter *meter,
                      char **why)
{
    enum units units = units_of(cpu);
    uint64_t unit_bits = 0, raw = 0;
    int r;

    if (units == UNITS_UNKNOWN)
        return fail(why, -ENODEV,
                    "the RAPL registers of this CPU (family %" PRIu64 ", model %#" PRIx64
                    ") are not known; try power.energy-pkg",
                    cpu->family, cpu->model);
    if (units == UNITS_DOUBTFUL_DRAM && kind == RAPL_DRAM)
        return fail(why, -EDOM,
                    "the unit of DRAM energy on Broadwell-D is in doubt; check power.energy-ram "
                    "against a meter, and use that");

    meter->msr = units == UNITS_AMD ? kinds[kind].amd : kinds[kind].intel;
    meter->shift = kinds[kind].shift;
    if (meter->msr == 0)
        return explain(meter, -EIO, why);
    r = sysroot_read_msr(meter->root, meter->cpu,
                         units == UNITS_AMD ? AMD_UNITS_MSR : INTEL_UNITS_MSR, &unit_bits);
    set_unit(meter, units, kind, unit_bits);
    if (r == 0)
        r = meter_read(meter, &raw);
    if (r < 0)
        return explain(meter, r, why);

    /* A missing domain may read as zero, and so does every register under some hypervisors. */
    return unit_bits == 0 || raw == 0 ? explain(meter, -EIO, why) : 0;
}

static bool is_named(const struct sysroot *root, const char *directory, const char *file,
                     const char *name)
{
    AUTO_FREE char *text = NULL;

    return sysroot_read(root, &text, "%s/%s", directory, file) == 0 && strcmp(text, name) == 0;
}

/* A zone's number says nothing of what it measures, so go by its name. */
static char *find_zone(const struct sysroot *root, const char *parent, const char *name)
{
    AUTO(strings_clear) struct strings entries = {0};

    sysroot_list(root, &entries, "%s", parent);
    ARRAY_FOREACH (entry, entries.items, entries.count) {
        AUTO_FREE char *zone = xasprintf("%s/%s", parent, *entry);

        if (text_after(*entry, "intel-rapl:") && is_named(root, zone, "name", name))
            return take_pointer(&zone);
    }
    return NULL;
}

static char *find_package(const struct host *host, int cpu)
{
    const struct cpu_domains *units = host->topology.units;

    /* Where powercap gives an AMD package several zones, each is a copy of the whole. */
    int die = host->cpu.vendor == VENDOR_INTEL ? domain_of(&units[UNIT_DIE], cpu) : 0;
    AUTO_FREE char *whole = xasprintf("package-%d", domain_of(&units[UNIT_PACKAGE], cpu));
    AUTO_FREE char *part = xasprintf("%s-die-%d", whole, die);
    char *zone = find_zone(host->root, POWERCAP_DIR, part);

    return zone ? zone : find_zone(host->root, POWERCAP_DIR, whole);
}

static char *find_zone_for(const struct sysroot *root, enum rapl_kind kind, const char *package)
{
    const char *parent = kind == RAPL_PLATFORM ? POWERCAP_DIR : package;

    return parent && kinds[kind].zone ? find_zone(root, parent, kinds[kind].zone)
                                      : text_copy(parent);
}

/* The ceiling of the long-term limit is the design power, and of the short-term the maximum. */
static const char *file_for(const struct sysroot *root, enum rapl_kind kind, const char *zone)
{
    if (kind < RAPL_THERMAL_SPEC)
        return "energy_uj";
    if (kind == RAPL_THERMAL_SPEC && is_named(root, zone, "constraint_0_name", "long_term"))
        return "constraint_0_max_power_uw";
    if (kind == RAPL_MAXIMUM_POWER && is_named(root, zone, "constraint_1_name", "short_term"))
        return "constraint_1_max_power_uw";
    return NULL;
}

static uint64_t energy_range(const struct sysroot *root, const char *zone)
{
    uint64_t highest = 0;

    sysroot_read_u64(root, &highest, "%s/max_energy_range_uj", zone);
    return highest > 0 ? highest + 1 : 0;
}

/* The kernel's own reading of RAPL, in microjoules and microwatts. */
static int locate_powercap(const struct host *host, enum rapl_kind kind, struct meter *meter,
                           char **why)
{
    const struct cpu_model *cpu = &host->cpu;
    const struct sysroot *root = host->root;
    AUTO_FREE char *package_zone = find_package(host, meter->cpu);
    AUTO_FREE char *zone = find_zone_for(root, kind, package_zone);
    const char *file = zone ? file_for(root, kind, zone) : NULL;
    bool is_energy = kind < RAPL_THERMAL_SPEC;
    uint64_t raw = 0;
    int r;

    if (!zone && !package_zone)
        return fail(why, -ENOENT, "powercap has no RAPL zones; run 'modprobe %s",
                    rapl_is_tpmi(cpu) ? "intel_rapl_tpmi', on Linux 6.5 or later"
                                      : "intel_rapl_msr'");

    /* AMD's "core" zone is a single core, and it does not say which. */
    if (!file || rapl_unit(cpu, kind) == UNIT_CORE ||
        snprintf(meter->file, sizeof(meter->file), "%s/%s", zone, file) >=
            (int) sizeof(meter->file))
        return fail(why, -ENOENT, "powercap does not have it");

    meter->multiplier = 1;
    meter->divisor = 1000;
    meter->range = is_energy ? energy_range(root, zone) : UINT64_MAX;
    if (meter->range == 0)
        return fail(why, -EIO, "cannot read %s/max_energy_range_uj", zone);

    /* Sapphire Rapids counts both in one unit, so the ranges are equal if the kernel knows that. */
    if (kind == RAPL_DRAM && units_of(cpu) == UNITS_FIXED_PSYS &&
        meter->range != energy_range(root, package_zone))
        return fail(why, -EDOM, "powercap has the wrong DRAM unit for this CPU before Linux 6.1");

    r = meter_read(meter, &raw);
    if (r < 0)
        return fail(why, r, "cannot read %s: %s%s", meter->file, strerror(-r),
                    r == -EACCES ? "; it is for root alone" : "");
    return raw == 0 && !is_energy ? fail(why, -ENOENT, "powercap does not have it") : 0;
}

int rapl_locate(const struct host *host, enum rapl_kind kind, int cpu, struct meter *ret,
                char **why)
{
    const struct meter blank = {.root = host->root, .cpu = cpu};
    struct meter meter = blank;
    AUTO_FREE char *why_no_msr = NULL;
    AUTO_FREE char *why_no_powercap = NULL;
    int r = locate_msr(&host->cpu, kind, &meter, &why_no_msr);

    if (r == -EDOM)
        return fail(why, r, "%s", why_no_msr);
    if (r < 0) {
        meter = blank;
        r = locate_powercap(host, kind, &meter, &why_no_powercap);
    }
    if (r < 0)
        return fail(why, r, "%s; and %s%s", why_no_msr, why_no_powercap,
                    host->cpu.is_virtual ? "; virtual machines seldom have RAPL" : "");
    *ret = meter;
    return 0;
}
