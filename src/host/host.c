// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/host.h"

#include <stdlib.h>
#include <string.h>

#include "host/cgroups.h"
#include "host/drivers.h"

bool host_is_core_type(const struct host *host, uint32_t type)
{
    const struct pmu *pmu = pmus_find_type(&host->pmus, type);

    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
           (pmu && pmu_is_core(pmu));
}

bool host_is_hybrid(const struct host *host)
{
    size_t count = 0;

    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
        if (pmu->reach == PMU_CORE)
            count++;
    return count > 1;
}

bool host_cores_name(const struct host *host, const char *event)
{
    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
        if (pmu_is_core(pmu) && pmu_find_event(pmu, event))
            return true;
    return false;
}

const char *host_cache_level(const struct host *host)
{
    if (host->cpu.vendor == VENDOR_INTEL || pmus_have(&host->pmus, "cpu_core"))
        return "LLC";
    if (host->cpu.vendor == VENDOR_AMD)
        return "L2";
    if (host->cpu.pvr != 0 || host_cores_name(host, "cpu_cycles"))
        return "L1D"; /* POWER, or Arm. */
    return "unknown";
}

bool host_has_smt(const struct host *host)
{
    uint64_t is_active = 0;

    sysroot_read_u64(host->root, &is_active, "/sys/devices/system/cpu/smt/active");
    return is_active != 0;
}

bool watchdog_is_on(const struct sysroot *root)
{
    uint64_t is_on = 0;

    sysroot_read_u64(root, &is_on, "/proc/sys/kernel/nmi_watchdog");
    return is_on != 0;
}

/* Some NMI watchdogs use no counter. Without the kernel's build options, assume that this does. */
static bool watchdog_takes_counter(const struct host *host)
{
    AUTO_FREE char *config = NULL;

    return !host->release ||
           sysroot_read(host->root, &config, "/boot/config-%s", host->release) < 0 ||
           strstr(config, "\nCONFIG_HARDLOCKUP_DETECTOR_PERF=y");
}

struct host *host_scan(const struct sysroot *root)
{
    struct host *host = xcalloc(1, sizeof(*host));
    AUTO_FREE char *pressure = NULL;

    host->root = root;
    if (topology_scan(root, &host->topology, &host->fault) == 0)
        pmus_scan(root, &host->pmus, &host->fault);

    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
        if (host_is_core_type(host, pmu->type))
            host->has_core_pmu = true;
    host->cpu = cpu_model_scan(root);
    sysroot_read(root, &host->release, "/proc/sys/kernel/osrelease");
    drivers_identify(host);
    host->is_watchdog_on = watchdog_is_on(root);
    host->has_watchdog = host->is_watchdog_on && watchdog_takes_counter(host);
    sysroot_read(root, &host->paranoid, "/proc/sys/kernel/perf_event_paranoid");
    host->has_psi = sysroot_read(&(struct sysroot){""}, &pressure, "/proc/pressure/memory") == 0;
    host->cgroup_mount = cgroups_find_mount(root);
    return host;
}

void host_free(struct host *host)
{
    if (!host)
        return;
    topology_clear(&host->topology);
    pmus_clear(&host->pmus);
    free(host->release);
    free(host->paranoid);
    free(host->fault);
    free(host);
}
