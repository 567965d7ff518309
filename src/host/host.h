// SPDX-License-Identifier: GPL-2.0-or-later
/* A description of the host at one moment. */
#pragma once

#include "host/pmu.h"
#include "host/topology.h"

#define NO_HARDWARE_PMU                                                                            \
    "this machine has no hardware PMU; in a virtual machine, enable the hypervisor's virtual "     \
    "PMU, or count software events"

enum vendor {
    VENDOR_OTHER,
    VENDOR_INTEL,
    VENDOR_AMD, /* And Hygon, which builds AMD's design. */
};

/* What /proc/cpuinfo says of the processor. */
struct cpu_model {
    enum vendor vendor;
    uint64_t family;
    uint64_t model;
    uint64_t stepping;
    uint64_t pvr; /* POWER's version register. */
    char vendor_id[16];
    bool is_virtual;
    char name[128]; /* Arm gives none, so there it is the numbers of the maker and the part. */
};

/* The text by which perf chooses a CPU's tables, such as GenuineIntel-6-8F-8. */
struct cpu_id {
    const char *architecture; /* The kernel's name for it; NULL if the CPU is not identified. */
    char text[128];
    char model[128]; /* The part of it that CPUs with the same tables share. */
};

struct host {
    const struct sysroot *root;
    char *fault; /* Why nothing can be counted, or NULL. */
    struct topology topology;
    struct pmus pmus;
    bool has_core_pmu;
    bool is_watchdog_on; /* kernel.nmi_watchdog is 1. */
    bool has_watchdog;   /* It is of the kind that holds a counter on each CPU. */
    bool has_psi;        /* The running kernel notes which tasks wait for memory. */
    struct cpu_model cpu;
    char *release;            /* The kernel's, or NULL. */
    char *paranoid;           /* kernel.perf_event_paranoid, or NULL. */
    const char *cgroup_mount; /* Of cgroup v2, or NULL. */
};

/* The sysroot must outlive the host. */
struct host *host_scan(const struct sysroot *root);
void host_free(struct host *host);

/* Whether events of this type use the counters in the CPU's cores. */
bool host_is_core_type(const struct host *host, uint32_t type);

/* Whether it has several kinds of core, each with a PMU. */
bool host_is_hybrid(const struct host *host);

/* Whether the kernel lists that event for any kind of core. */
bool host_cores_name(const struct host *host, const char *event);

/* The cache that the kernel's generic cache events count: LLC, L2, L1D or unknown. */
const char *host_cache_level(const struct host *host);

/* Whether any core runs several threads now. */
bool host_has_smt(const struct host *host);

/* As kernel.nmi_watchdog is now. */
bool watchdog_is_on(const struct sysroot *root);

/* What cannot be read is left at zero. */
struct cpu_model cpu_model_scan(const struct sysroot *root);

/* The names that cpu_model_is() knows: makers and generations, such as amd and zen4. */
struct strings cpu_model_names(void);
bool cpu_model_is(const struct cpu_model *cpu, const char *name);

/* Only on Arm can one host's CPUs differ. */
struct cpu_id cpu_id_of(const struct host *host, int cpu);

/* That of the first CPU. */
struct cpu_id cpu_id_of_host(const struct host *host);

/* For a pattern of the kernel's mapfile.csv, or of strcmp_cpuid_str(). */
bool cpu_id_matches(const struct cpu_id *id, const char *pattern);

/* Whether the extended regular expression matches the whole text. */
bool regex_matches_whole(const char *pattern, const char *text);
