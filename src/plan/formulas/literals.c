// SPDX-License-Identifier: GPL-2.0-or-later
/* What formulas can ask about the host, as in #num_packages. */
#include "plan/formulas/formulas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* Newer Intel CPUs tell their crystal's rate, and older ones have the rate in their name. */
static double tsc_frequency(const struct host *host)
{
    const char *rate = strstr(host->cpu.name, " @ ");

#ifdef __x86_64__
    unsigned under, over, crystal, unused;

    if (host->root->prefix[0] == '\0' && __get_cpuid(0x15, &under, &over, &crystal, &unused) &&
        under > 0 && over > 0 && crystal > 0)
        return (double) crystal * over / under;
#endif
    return rate ? 1e9 * strtod(rate + strlen(" @ "), NULL) : 0;
}

static double slots_per_cycle(const struct host *host)
{
    uint64_t slots = 0;

    ARRAY_FOREACH (pmu, host->pmus.items, host->pmus.count)
        if (slots == 0 && pmu_is_core(pmu))
            sysroot_read_u64(host->root, &slots, PMU_DIR "/%s/caps/slots", pmu->directory);
    return (double) slots;
}

static double value_of(const struct host *host, enum literal literal, bool counts_cpus)
{
    AUTO(cpuset_clear) struct cpuset present = {0};
    const struct topology *topology = &host->topology;

    switch (literal) {
    case LITERAL_SMT_ON:
        return host_has_smt(host);
    case LITERAL_CORE_WIDE:
    case LITERAL_TARGET_CPU:
        return counts_cpus;
    case LITERAL_HAS_PMEM:
        return sysroot_inode(host->root, "/sys/firmware/acpi/tables/NFIT") != 0;
    case LITERAL_NUM_PACKAGES:
        return (double) topology->units[UNIT_PACKAGE].count;
    case LITERAL_NUM_DIES:
        return (double) topology->units[UNIT_DIE].count;
    case LITERAL_NUM_CORES:
        return (double) topology->units[UNIT_CORE].count;
    case LITERAL_NUM_CPUS:
        sysroot_read_cpus(host->root, &present, "/sys/devices/system/cpu/present");
        return (double) cpuset_count(&present);
    case LITERAL_NUM_CPUS_ONLINE:
        return (double) cpuset_count(&topology->online);
    case LITERAL_SLOTS:
        return slots_per_cycle(host);
    default:
        return tsc_frequency(host);
    }
}

double literal_value(const struct planner *planner, const struct node *literal, unsigned *scopes,
                     char **why)
{
    const struct plan *plan = planner->plan;
    const struct host *host = plan->host;
    bool counts_cpus = planner->options->scope != SCOPE_TASK;
    bool needs_siblings = literal->index == LITERAL_CORE_WIDE && counts_cpus && host_has_smt(host);
    double value = value_of(host, literal->index, counts_cpus);

    if ((needs_siblings || literal->index >= LITERAL_NUM_CORES) && plan->skipped.n_ranges > 0) {
        set_reason(why, "%s is wrong for counts that leave out the CPUs in skip_cpus",
                   literal->word);
        return NAN;
    }
    if (needs_siblings)
        *scopes &= 1U << SCOPE_PACKAGE | 1U << SCOPE_HOST;
    if (literal->index >= LITERAL_NUM_PACKAGES)
        *scopes &= 1U << SCOPE_HOST;
    if (literal->index >= LITERAL_SLOTS && value <= 0) {
        set_reason(why, "this host does not tell its %s", literal->word);
        return NAN;
    }
    return value;
}

unsigned count_indexes(const struct host *host, const char *expression)
{
    uint64_t count = 1;

    sysroot_read_u64(host->root, &count, PMU_DIR "/hv_24x7/interface/%s",
                     strstr(expression, "core\\=?") ? "coresperchip" : "sockets");
    return count < PLAN_MAX_FORMULAS ? (unsigned) count : PLAN_MAX_FORMULAS;
}
