// SPDX-License-Identifier: GPL-2.0-or-later
/* Energy and power limits, from the RAPL registers or else from the kernel's powercap files. */
#pragma once

#include "host/host.h"

enum rapl_kind {
    RAPL_PACKAGE,
    RAPL_CORES,
    RAPL_GRAPHICS,
    RAPL_DRAM,
    RAPL_PLATFORM,
    RAPL_THERMAL_SPEC, /* This and the rest are power limits, which are gauges. */
    RAPL_MINIMUM_POWER,
    RAPL_MAXIMUM_POWER,
    N_RAPL_KINDS,
};

/* Where one CPU's value is read, and how it becomes mJ or mW. */
struct meter {
    const struct sysroot *root;
    int cpu;

    uint32_t msr;   /* 0 for a powercap file. */
    unsigned shift; /* Of the field within the register. */
    char file[160];

    uint64_t range; /* The raw value wraps to 0 here. */
    uint64_t multiplier;
    uint64_t divisor;
};

/* The name after "RAPL:". */
const char *rapl_name(enum rapl_kind kind);
char *rapl_describe(const struct cpu_model *cpu, enum rapl_kind kind);

/* What one meter of this kind measures. On AMD, RAPL_CORES is one core's, not the package's. */
enum unit rapl_unit(const struct cpu_model *cpu, enum rapl_kind kind);

int rapl_locate(const struct host *host, enum rapl_kind kind, int cpu, struct meter *ret,
                char **why);
int meter_read(const struct meter *meter, uint64_t *ret_raw);

/* Whether the kernel reads this CPU's meters through TPMI, and not through its registers. */
bool rapl_is_tpmi(const struct cpu_model *cpu);
