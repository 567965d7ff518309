// SPDX-License-Identifier: GPL-2.0-or-later
/* The PMUs that the kernel describes under /sys/bus/event_source. */
#pragma once

#include "host/generic.h"
#include "host/terms.h"
#include "os/sysroot.h"

#define PMU_DIR "/sys/bus/event_source/devices"

/* Known from the directory listing alone, since a PMU can have thousands. */
struct pmu_event {
    char *name;
    const struct builtin_event *builtin; /* For a software event, which has no file. */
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
    const struct sysroot *root;
    char *name;
    char *alias; /* A second name, which some of Intel's have, or NULL. */
    char *fault; /* Why its files cannot be relied on, or NULL. */
    uint32_t type;
    enum pmu_reach reach;
    struct cpuset cpus;
    struct pmu_event *events; /* In strcmp() order. */
    size_t n_events;
};

struct pmus {
    struct pmu *items;
    size_t count;
};

int pmus_scan(const struct sysroot *root, struct pmus *pmus, char **why);
void pmus_clear(struct pmus *pmus);
const struct pmu *pmus_find_type(const struct pmus *pmus, uint32_t type);
const struct pmu *pmus_find_name(const struct pmus *pmus, const char *name);

/* Prefers the exact name, then a single one that is spelled alike. */
const struct pmu_event *pmu_find_event(const struct pmu *pmu, const char *name);

int pmu_read_terms(const struct pmu *pmu, const struct pmu_event *event, char **ret, char **why);
int pmu_read_scale(const struct pmu *pmu, const struct pmu_event *event, double *ret);
int pmu_read_unit(const struct pmu *pmu, const struct pmu_event *event, char **ret);

/* ORs the terms into the config words and sets the type. */
int pmu_encode(const struct pmu *pmu, const struct terms *terms, union perf_attr *attr, char **why);

/* The scale of whichever named event has this encoding. */
int pmu_find_scale(const struct pmu *pmu, const union perf_attr *attr, double *ret);
