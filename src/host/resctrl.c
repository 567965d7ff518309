// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/resctrl.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#include "base/diag.h"
#include "os/caller.h"

#define MOUNT "/sys/fs/resctrl"

/* A long double holds any 64-bit count exactly. */
struct resctrl_total {
    bool has_reading;
    uint64_t inode; /* Of the group that gave the last reading. */
    long double last;
    long double offset;
    uint64_t last_gap;
};

static const char *const resource_names[N_RESCTRL_RESOURCES] = {"PERF_PKG", "L3"};

/* Adds the names of the resource's monitoring files to `features`, and returns their number. */
static size_t scan_features(struct resctrl *resctrl, enum resctrl_resource resource)
{
    const char *name = resource_names[resource];
    size_t n_before = resctrl->features.count;
    AUTO_FREE char *text = NULL;
    uint64_t n_rmids;

    sysroot_read(resctrl->root, &text, MOUNT "/info/%s_MON/mon_features", name);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (line[0] != '\0')
            strings_take(&resctrl->features, xstrdup(line));
    if (sysroot_read_u64(resctrl->root, &n_rmids, MOUNT "/info/%s_MON/num_rmids", name) == 0 &&
        (resctrl->n_rmids == 0 || n_rmids < resctrl->n_rmids))
        resctrl->n_rmids = n_rmids;
    return resctrl->features.count - n_before;
}

static void scan_all_features(struct resctrl *resctrl)
{
    size_t n_package = scan_features(resctrl, RESCTRL_PACKAGE);
    size_t n_energy = (size_t) strings_has(&resctrl->features, "core_energy") +
                      strings_has(&resctrl->features, "activity");
    const char *const lacking[] = {n_energy == 0 ? "energy" : NULL,
                                   n_package == n_energy ? "perf" : NULL};

    ARRAY_FOREACH (family, lacking, ARRAY_SIZE(lacking))
        if (*family)
            text_append(&resctrl->reason, "; ",
                        "there are no %s files: the CPU lacks them, they need rdt=%s at boot, or "
                        "resctrl was mounted before pmt_telemetry had loaded",
                        *family, *family);
    if (scan_features(resctrl, RESCTRL_L3) == 0)
        text_append(&resctrl->reason, "; ",
                    "there are no l3 files: the CPU lacks them, or rdt= has switched them off");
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

    if (r == -ENOENT)
        set_reason(&resctrl->reason, "this CPU or kernel has no resctrl");
    else if (r < 0)
        set_reason(&resctrl->reason, "cannot read " MOUNT ": %s%s", strerror(-r),
                   selinux_may_have_denied(resctrl->root, r)
                       ? "; SELinux may have denied it; allow it with audit2allow"
                       : "");
    else if (entries.count == 0)
        set_reason(&resctrl->reason,
                   "resctrl is not mounted; run 'mount -t resctrl resctrl " MOUNT "'");
    if (resctrl->reason)
        return;

    scan_all_features(resctrl);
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
        map_add(&known, domain->name, domain);
    ARRAY_FOREACH (domain, to->items, to->count) {
        struct resctrl_domain *before = map_get(&known, domain->name);

        if (before)
            domain->totals.root = take_pointer(&before->totals.root);
    }
}

static void resctrl_clear(struct resctrl *resctrl)
{
    ARRAY_FOREACH (domains, resctrl->domains + 0, N_RESCTRL_RESOURCES) {
        ARRAY_FOREACH (domain, domains->items, domains->count) {
            free(domain->name);
            free(domain->directory);
            map_clear(&domain->totals);
        }
        free(domains->items);
    }
    strings_clear(&resctrl->features);
    free(resctrl->reason);
}

void resctrl_scan(struct resctrl *resctrl)
{
    AUTO(resctrl_clear) struct resctrl before = *resctrl;

    *resctrl = (struct resctrl){.root = before.root};
    scan_mount(resctrl);
    for (enum resctrl_resource resource = 0; resource < N_RESCTRL_RESOURCES; resource++)
        carry_totals(&before.domains[resource], &resctrl->domains[resource]);
}

char *resctrl_explain(const struct resctrl *resctrl)
{
    const struct resctrl_domains *caches = &resctrl->domains[RESCTRL_L3];
    char *reason = text_copy(resctrl->reason);

    ARRAY_FOREACH (domain, caches->items, caches->count) {
        ARRAY_FOREACH (file, resctrl->features.items, resctrl->features.count) {
            AUTO_FREE char *text = NULL;
            AUTO_FREE char *name = NULL;

            if (!text_after(*file, "mbm_") ||
                sysroot_read(resctrl->root, &text, "%s/%s", domain->directory, *file) < 0 ||
                strcmp(text, "Unassigned") != 0)
                continue;
            name = text_printable(domain->name);
            text_append(
                &reason, "; ",
                "%s of %s, and perhaps of others, has no counter assigned; give it one in the "
                "group's mbm_L3_assignments",
                *file, name);
            return reason;
        }
    }
    return reason ? reason : xstrdup("");
}

/* Unavailable, Error and Unassigned are no numbers, and so give no value. */
static int parse_reading(const char *text, bool is_fraction, long double *ret)
{
    uint64_t count = 0;
    double fraction = 0;
    int r = is_fraction ? parse_double(text, &fraction) : parse_u64(text, &count);

    *ret = (long double) count + fraction;
    return *ret < 0 ? -ERANGE : r;
}

bool resctrl_read(const struct resctrl *resctrl, struct resctrl_domain *domain,
                  const struct resctrl_file *file, long double *ret)
{
    struct resctrl_total *total;
    AUTO_FREE char *text = NULL;
    long double reading;

    if (!strings_has(&resctrl->features, file->name) ||
        sysroot_read(resctrl->root, &text, "%s/%s", domain->directory, file->name) < 0 ||
        parse_reading(text, file->is_fraction, &reading) < 0)
        return false;

    /* A count falls when a monitor group leaves, and may be anything in a group made again. */
    total = map_make(&domain->totals, file->name, sizeof(*total));
    if (total->has_reading && !file->is_gauge &&
        (reading < total->last || domain->inode != total->inode)) {
        total->offset += total->last - reading;
        total->last_gap = clock_now();
    }
    *total = (struct resctrl_total){true, domain->inode, reading, total->offset, total->last_gap};
    *ret = reading + total->offset;
    return true;
}

uint64_t resctrl_last_gap(const struct resctrl_domain *domain, const char *file)
{
    const struct resctrl_total *total = map_get(&domain->totals, file);

    return total ? total->last_gap : 0;
}
