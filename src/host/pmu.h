// SPDX-License-Identifier: GPL-2.0-or-later
/* The PMUs that the kernel describes under /sys/bus/event_source. */
#pragma once

#include "os/perf.h"
#include "os/sysroot.h"

#define PMU_DIR "/sys/bus/event_source/devices"

struct software_event {
    const char *name;
    const char *description;
};

enum {
    N_SOFTWARE_EVENTS = 9
};

/* Indexed by config. */
extern const struct software_event software_events[N_SOFTWARE_EVENTS];

/* Known from the directory listing alone, since a PMU can have thousands. */
struct pmu_event {
    char *name;
    const struct software_event *software; /* Set for one that has no file. */
    char *terms; /* Set for one that the kernel does not name, and we do. */
    bool has_scale;
    bool has_unit;
    bool per_package;
    bool snapshot;
};

enum pmu_reach {
    PMU_ANY_CPU,
    PMU_CORE,   /* It serves only the CPUs in its `cpus` file. */
    PMU_UNCORE, /* Each CPU in its `cpumask` file stands for a package, a die or a cache. */
};

struct pmu {
    char *name;
    char *alias;           /* A second name, which some of Intel's have, or NULL. */
    const char *directory; /* Its name or, for one that we supply, that of the kernel's PMU. */
    char *fault;           /* Why its files cannot be relied on, or NULL. */
    uint32_t type;
    enum pmu_reach reach;
    struct cpuset cpus;
    const struct driver *driver; /* NULL if nothing is known of it. */
    struct pmu_event *events;    /* In strcmp() order. */
    size_t n_events;
    bool may_lack_siblings; /* The kernel may list only some of the PMUs of its kind. */
};

#define MAY_LACK_SIBLINGS                                                                          \
    "this kernel does not know the CPU, and may list only some of its memory channels, so their "  \
    "sum could be a part; use a later kernel, which calls them uncore_imc_N"

struct pmus {
    struct pmu *items;
    size_t count;
};

int pmus_scan(const struct sysroot *root, struct pmus *pmus, char **why);
void pmus_clear(struct pmus *pmus);
const struct pmu *pmus_find_type(const struct pmus *pmus, uint32_t type);
const struct pmu *pmus_find_name(const struct pmus *pmus, const char *name);

/* Whether it has the counters in the CPU's cores. */
bool pmu_is_core(const struct pmu *pmu);

/* Whether its name or its alias is the stem, or the stem and a number, as in amd_umc_3. */
bool pmu_is(const struct pmu *pmu, const char *stem);
bool pmus_have(const struct pmus *pmus, const char *stem);

/* Names an event, unless the kernel does. It takes over the terms. */
void pmu_supply_event(struct pmu *pmu, const char *name, char *terms);

/* Prefers the exact name, then a single one that is spelled alike. */
const struct pmu_event *pmu_find_event(const struct pmu *pmu, const char *name);
