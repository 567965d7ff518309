// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/topology.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/diag.h"

#define CPU_DIR "/sys/devices/system/cpu"
#define NODE_DIR "/sys/devices/system/node"

void domains_add(struct cpu_domains *domains, uint64_t key, int cpu)
{
    struct cpu_domain *home = NULL;

    ARRAY_FOREACH (domain, domains->items, domains->count)
        if (domain->key == key)
            home = domain;
    if (!home)
        home = ARRAY_APPEND(domains->items, domains->count);
    home->key = key;
    home->id = (int) (key & INT_MAX);
    cpuset_add(&home->cpus, cpu);
}

/* Keeps the first real error. A kernel without NUMA lacks files, and some give -1 as an id. */
static void note_error(int *error, int r)
{
    if (*error == 0 && r != -ENOENT && r != -EINVAL)
        *error = r;
}

static void scan_nodes(const struct sysroot *root, struct topology *topology, int *error)
{
    AUTO(strings_clear) struct strings names = {0};

    note_error(error, sysroot_list(root, &names, NODE_DIR));
    ARRAY_FOREACH (name, names.items, names.count) {
        AUTO(cpuset_clear) struct cpuset cpus = {0};
        const char *number = text_after(*name, "node");
        uint64_t id;

        if (!number || parse_u64(number, &id) < 0 || id > INT_MAX)
            continue;
        note_error(error, sysroot_read_cpus(root, &cpus, NODE_DIR "/%s/cpulist", *name));
        CPUSET_FOREACH (cpu, &topology->online)
            if (cpuset_has(&cpus, cpu))
                domains_add(&topology->nodes, id, cpu);
    }
    if (topology->nodes.count == 0)
        CPUSET_FOREACH (cpu, &topology->online)
            domains_add(&topology->nodes, 0, cpu);
}

/* Ids are unique only within a package, and a core's only within its die. */
static void scan_units(const struct sysroot *root, struct topology *topology, int cpu, int *error)
{
    static const char *const files[] = {
        [UNIT_CORE] = "topology/core_id",
        [UNIT_CLUSTER] = "topology/cluster_id",
        [UNIT_CACHE] = "cache/index3/id",
        [UNIT_DIE] = "topology/die_id",
        [UNIT_PACKAGE] = "topology/physical_package_id",
    };
    uint64_t ids[N_UNITS] = {[UNIT_CORE] = (uint64_t) cpu};
    bool is_known[N_UNITS] = {[UNIT_CORE] = true, [UNIT_DIE] = true};

    for (size_t unit = 0; unit < ARRAY_SIZE(files); unit++) {
        int r = sysroot_read_u64(root, &ids[unit], CPU_DIR "/cpu%d/%s", cpu, files[unit]);

        note_error(error, r);
        if (r == 0)
            is_known[unit] = true;
    }
    ids[UNIT_PACKAGE] &= INT_MAX / 2;
    ids[UNIT_CORE] |= ids[UNIT_DIE] << 16;
    for (enum unit unit = 0; unit < UNIT_PACKAGE; unit++)
        if (is_known[unit])
            domains_add(&topology->units[unit], ids[UNIT_PACKAGE] << 32 | ids[unit], cpu);
    domains_add(&topology->units[UNIT_PACKAGE], ids[UNIT_PACKAGE], cpu);
    domains_add(&topology->units[UNIT_HOST], 0, cpu);
}

int topology_scan(const struct sysroot *root, struct topology *topology, char **why)
{
    AUTO(cpuset_clear) struct cpuset tickless = {0};
    int r = sysroot_read_cpus(root, &topology->online, CPU_DIR "/online");

    if (r == 0 && (topology->online.n_ranges == 0 || cpuset_count(&topology->online) > MAX_CPUS))
        r = -ERANGE;
    if (r == 0) {
        /* An unused nohz_full may hold "(null)". */
        note_error(&r, sysroot_read_cpus(root, &topology->isolated, CPU_DIR "/isolated"));
        note_error(&r, sysroot_read_cpus(root, &tickless, CPU_DIR "/nohz_full"));
        cpuset_add_all(&topology->isolated, &tickless);
        scan_nodes(root, topology, &r);
        CPUSET_FOREACH (cpu, &topology->online)
            scan_units(root, topology, cpu, &r);
    }
    if (r == 0)
        return 0;
    topology_clear(topology);
    return fail(why, r, "cannot read the CPUs from %s" CPU_DIR ": %s; %s", root->prefix,
                strerror(-r), root->prefix[0] ? "check --sysroot" : "check that sysfs is mounted");
}

void domains_clear(struct cpu_domains *domains)
{
    ARRAY_FOREACH (domain, domains->items, domains->count)
        cpuset_clear(&domain->cpus);
    free(domains->items);
    *domains = (struct cpu_domains){0};
}

void topology_clear(struct topology *topology)
{
    cpuset_clear(&topology->online);
    cpuset_clear(&topology->isolated);
    domains_clear(&topology->nodes);
    for (enum unit unit = 0; unit < N_UNITS; unit++)
        domains_clear(&topology->units[unit]);
}

int domain_of(const struct cpu_domains *domains, int cpu)
{
    ARRAY_FOREACH (domain, domains->items, domains->count)
        if (cpuset_has(&domain->cpus, cpu))
            return domain->id;
    return -1;
}

struct cpuset domains_pick(const struct cpu_domains *domains, const struct cpuset *allowed,
                           unsigned position)
{
    struct cpuset picked = {0};

    ARRAY_FOREACH (domain, domains->items, domains->count) {
        AUTO(cpuset_clear) struct cpuset choice = cpuset_common(&domain->cpus, allowed);

        if (choice.n_ranges > 0)
            cpuset_add(&picked, cpuset_nth(&choice, position));
    }
    return picked;
}
