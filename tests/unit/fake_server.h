// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A two-socket server under a steady load: its sysfs files, and what its kernel's drivers make of
 * the counters, in simulated time. docs/hardware.md says where each model comes from.
 */
#pragma once

#include "fake_perf.h"
#include "harness.h"

enum energy_driver {
    NO_POWER_PMU,
    RAPL_MSR,      /* A signed 32-bit difference, on a timer that is sized for 200 W. */
    RAPL_TPMI_612, /* An unsigned difference, so that the count falls at each wrap. */
    RAPL_TPMI_72,  /* As RAPL_MSR, and cpumask lists every CPU. */
};

enum memory_driver {
    NO_MEMORY_PMU,
    IMC_NAMED,
    IMC_UNNAMED,
    IMC_NUMBERED,      /* The PMUs are uncore_type_6_N. */
    IMC_SOME_NUMBERED, /* As that, but the kernel has found only a third of them. */
    IMC_WITH_HBM,
    FABRIC,         /* amd_df alone, with 48 bits and no timer. */
    UMC_SATURATING, /* It sticks at 2^48. */
    UMC_BACKPORTED, /* It resets itself at 2^47 when read, and takes a 47-bit difference. */
};

struct server {
    const char *name;
    const char *release;
    unsigned family; /* 6 for Intel. */
    unsigned model;
    enum energy_driver energy;
    enum memory_driver memory;
};

enum {
    SERVER_CPUS = 8, /* The first half is package 0. */
    PACKAGE_WATTS = 380,
    DRAM_WATTS = 70,
};

/* Of the whole host, in each second. */
#define SERVER_BYTES 200e9

/* Makes the machine, starts the clock, and returns the machine's name. */
const char *server_start(const struct server *which);

/* Lets the time pass, and the engine work whenever it asks to. */
void server_run(struct engine *engine, uint64_t span);

/* Writes a file under the PMU's directory. */
void put_pmu(const char *machine, const char *pmu, const char *file, const char *text);
void put_cpu(const char *machine, int cpu, const char *file, unsigned number);
void put_cpuinfo(const char *machine, unsigned family, unsigned model);
