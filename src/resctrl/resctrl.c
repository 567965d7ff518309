// SPDX-License-Identifier: GPL-2.0-or-later
#include "resctrl/resctrl.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

#define MOUNT "/sys/fs/resctrl"

const struct resctrl_file resctrl_files[N_RESCTRL_FILES] = {
    {"energy", "core_energy", RESCTRL_PACKAGE, RESCTRL_JOULES},
    {"energy", "activity", RESCTRL_PACKAGE, RESCTRL_FARADS},
    {"perf", "stalls_llc_hit", RESCTRL_PACKAGE, RESCTRL_EVENTS},
    {"perf", "stalls_llc_miss", RESCTRL_PACKAGE, RESCTRL_EVENTS},
    {"perf", "c1_res", RESCTRL_PACKAGE, RESCTRL_EVENTS},
    {"perf", "c6_res", RESCTRL_PACKAGE, RESCTRL_EVENTS},
    {"perf", "unhalted_core_cycles", RESCTRL_PACKAGE, RESCTRL_EVENTS},
    {"perf", "unhalted_ref_cycles", RESCTRL_PACKAGE, RESCTRL_EVENTS},
    {"perf", "uops_retired", RESCTRL_PACKAGE, RESCTRL_EVENTS},
    {"l3", "llc_occupancy", RESCTRL_L3, RESCTRL_BYTES, .is_gauge = true},
    {"l3", "mbm_total_bytes", RESCTRL_L3, RESCTRL_BYTES},
    {"l3", "mbm_local_bytes", RESCTRL_L3, RESCTRL_BYTES},
};

static const char *const resource_names[N_RESCTRL_RESOURCES] = {"PERF_PKG", "L3"};

static void scan_features(struct resctrl *resctrl, const char *resource)
{
    AUTO_FREE char *text = NULL;
    uint64_t n_rmids;

    sysroot_read(resctrl->root, &text, MOUNT "/info/%s_MON/mon_features", resource);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        ARRAY_FOREACH (file, resctrl_files, N_RESCTRL_FILES)
            resctrl->has_file[file - resctrl_files] |= strcmp(line, file->name) == 0;
    if (sysroot_read_u64(resctrl->root, &n_rmids, MOUNT "/info/%s_MON/num_rmids", resource) == 0 &&
        (resctrl->n_rmids == 0 || n_rmids < resctrl->n_rmids))
        resctrl->n_rmids = n_rmids;
}

static void explain_absence(struct resctrl *resctrl, const char *family, const char *remedy)
{
    ARRAY_FOREACH (file, resctrl_files, N_RESCTRL_FILES)
        if (resctrl->has_file[file - resctrl_files] && strcmp(file->family, family) == 0)
            return;
    text_append(&resctrl->reason, "; ", "there are no %s files: %s", family, remedy);
}

/* `path` is "" for the root. A file, or a group that has just gone, has no mon_data. */
static void scan_group(struct resctrl *resctrl, const char *path)
{
    AUTO(strings_clear) struct strings entries = {0};
    AUTO_FREE char *group = xasprintf(MOUNT "%s", path);

    sysroot_list(resctrl->root, &entries, "%s/mon_data", group);
    ARRAY_FOREACH (entry, entries.items, entries.count) {
        for (enum resctrl_resource resource = 0; resource < N_RESCTRL_RESOURCES; resource++) {
            struct resctrl_domains *domains = &resctrl->domains[resource];
            AUTO_FREE char *prefix = xasprintf("mon_%s_", resource_names[resource]);
            const char *digits = text_after(*entry, prefix);
            uint64_t number;

            if (digits && parse_u64(digits, &number) == 0)
                *ARRAY_APPEND(domains->items, domains->count) = (struct resctrl_domain){
                    .name = xasprintf("%s::%" PRIu64, path[0] ? path : "/", number),
                    .directory = xasprintf("%s/mon_data/%s", group, *entry),
                    .inode = sysroot_inode(resctrl->root, group),
                };
        }
    }
}

static void scan_control_group(struct resctrl *resctrl, const char *path)
{
    AUTO(strings_clear) struct strings monitors = {0};

    scan_group(resctrl, path);
    sysroot_list(resctrl->root, &monitors, MOUNT "%s/mon_groups", path);
    ARRAY_FOREACH (name, monitors.items, monitors.count) {
        AUTO_FREE char *monitor = xasprintf("%s/mon_groups/%s", path, *name);

        scan_group(resctrl, monitor);
    }
}

static void scan_mount(struct resctrl *resctrl)
{
    AUTO(strings_clear) struct strings entries = {0};
    int r = sysroot_list(resctrl->root, &entries, MOUNT);

    if (r == -ENOENT) {
        resctrl->reason = xstrdup("this CPU or kernel has no resctrl");
    } else if (r < 0) {
        resctrl->reason = xasprintf("cannot read " MOUNT ": %s", strerror(-r));
    } else if (entries.count == 0) {
        resctrl->reason =
            xstrdup("resctrl is not mounted; run 'mount -t resctrl resctrl " MOUNT "'");
    }
    if (resctrl->reason)
        return;

    ARRAY_FOREACH (resource, resource_names, N_RESCTRL_RESOURCES)
        scan_features(resctrl, *resource);
    explain_absence(resctrl, "energy",
                    "the CPU lacks them, they need rdt=energy at boot, or resctrl was mounted "
                    "before pmt_telemetry had loaded");
    explain_absence(resctrl, "perf",
                    "the CPU lacks them, they need rdt=perf at boot, or resctrl was mounted "
                    "before pmt_telemetry had loaded");
    explain_absence(resctrl, "l3", "the CPU lacks them, or rdt= has switched them off");

    scan_control_group(resctrl, "");
    ARRAY_FOREACH (name, entries.items, entries.count) {
        AUTO_FREE char *path = xasprintf("/%s", *name);

        if (strcmp(*name, "info") != 0 && strcmp(*name, "mon_data") != 0 &&
            strcmp(*name, "mon_groups") != 0)
            scan_control_group(resctrl, path);
    }
}

static void carry_totals(const struct resctrl_domains *from, struct resctrl_domains *to)
{
    AUTO(map_clear) struct map known = {0};

    ARRAY_FOREACH (domain, from->items, from->count)
        map_add(&known, domain->name, domain->totals);
    ARRAY_FOREACH (domain, to->items, to->count) {
        const struct resctrl_total *totals = map_get(&known, domain->name);

        if (totals)
            memcpy(domain->totals, totals, sizeof(domain->totals));
    }
}

void resctrl_scan(struct resctrl *resctrl)
{
    AUTO(resctrl_clear) struct resctrl before = *resctrl;

    *resctrl = (struct resctrl){.root = before.root};
    scan_mount(resctrl);
    for (enum resctrl_resource resource = 0; resource < N_RESCTRL_RESOURCES; resource++)
        carry_totals(&before.domains[resource], &resctrl->domains[resource]);
}

void resctrl_clear(struct resctrl *resctrl)
{
    ARRAY_FOREACH (domains, resctrl->domains + 0, N_RESCTRL_RESOURCES) {
        ARRAY_FOREACH (domain, domains->items, domains->count) {
            free(domain->name);
            free(domain->directory);
        }
        free(domains->items);
    }
    free(resctrl->reason);
}

/* Unavailable, Error and Unassigned are no numbers, and so give no value. */
static int parse_reading(const char *text, enum resctrl_unit unit, long double *ret)
{
    uint64_t count = 0;
    double fraction = 0;
    int r = unit <= RESCTRL_FARADS ? parse_double(text, &fraction) : parse_u64(text, &count);

    *ret = (long double) count + fraction;
    return *ret < 0 ? -ERANGE : r;
}

bool resctrl_read(const struct resctrl *resctrl, struct resctrl_domain *domain,
                  const struct resctrl_file *file, long double *ret)
{
    struct resctrl_total *total = &domain->totals[file - resctrl_files];
    AUTO_FREE char *text = NULL;
    long double reading;

    if (!resctrl->has_file[file - resctrl_files] ||
        sysroot_read(resctrl->root, &text, "%s/%s", domain->directory, file->name) < 0 ||
        parse_reading(text, file->unit, &reading) < 0)
        return false;

    /* A group falls when a monitor group leaves it, and one made again may start anywhere. */
    if (!file->is_gauge && total->is_started &&
        (reading < total->last || domain->inode != total->inode))
        total->offset += total->last - reading;
    *total = (struct resctrl_total){true, domain->inode, reading, total->offset};
    *ret = reading + total->offset;
    return true;
}
