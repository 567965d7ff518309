// SPDX-License-Identifier: GPL-2.0-or-later
/* A description of the machine at one moment. */
#pragma once

#include "host/cpu_model.h"
#include "host/pmu.h"
#include "host/topology.h"

#define NO_HARDWARE_PMU                                                                            \
    "this machine has no hardware PMU; in a virtual machine, enable the hypervisor's virtual "     \
    "PMU, or count software events"

struct host {
    const struct sysroot *root;
    char *fault; /* Why nothing can be counted, or NULL. */
    struct topology topology;
    struct pmus pmus;
    struct strings libpfm_pmus;
    bool has_core_pmu;
    bool has_watchdog; /* The NMI watchdog holds a counter on each CPU. */
    struct cpu_model cpu;
    char *paranoid;           /* kernel.perf_event_paranoid, or NULL. */
    const char *cgroup_mount; /* Of cgroup v2, or NULL. */
};

/* The sysroot must outlive the host, which reads events' files as they are needed. */
struct host *host_scan(const struct sysroot *root);
void host_free(struct host *host);

/* Whether events of this type use the counters in the CPU's cores. */
bool host_is_core_type(const struct host *host, uint32_t type);

/*
 * Events compete for counters if they are of one pool: PERF_TYPE_RAW for the cores', or an uncore
 * PMU's type. 0 is for those that take no counter.
 */
uint32_t host_pool_of(const struct host *host, uint32_t type);

/* A pool's member in a set of 64 bits, in which two pools may be one. */
uint64_t pool_bit(uint32_t pool);
