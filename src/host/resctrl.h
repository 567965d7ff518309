// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The monitoring files of the resctrl file system: Intel's Application Energy Telemetry, and the
 * L3 cache. They use no perf counter, and are looked at only when a client asks.
 */
#pragma once

#include "base/map.h"
#include "os/sysroot.h"

enum resctrl_resource {
    RESCTRL_PACKAGE,
    RESCTRL_L3,
    N_RESCTRL_RESOURCES,
};

struct resctrl_file {
    const char *name;
    bool is_fraction;
    bool is_gauge;
};

/* One group, on one package or cache. */
struct resctrl_domain {
    char *name; /* PATH::NUMBER */
    char *directory;
    uint64_t inode;
    struct map totals; /* By the name of each file that has been read. */
};

struct resctrl_domains {
    struct resctrl_domain *items;
    size_t count;
};

/* All zeroes, but for the root, is one that has not been scanned. */
struct resctrl {
    const struct sysroot *root;
    struct strings features; /* The files that the kernel says it has. */
    uint64_t n_rmids;        /* 0 if unknown. */
    char *reason;            /* What is missing, and the remedy; or NULL. */
    struct resctrl_domains domains[N_RESCTRL_RESOURCES];
};

/* Lists the groups again. Pointers to the old domains are then invalid. */
void resctrl_scan(struct resctrl *resctrl);

/* What is missing, and the remedy; or an empty text. It looks for unassigned counters too. */
char *resctrl_explain(const struct resctrl *resctrl);

/* False if the kernel has no value. A counter is the file's number, plus whatever it has fallen. */
bool resctrl_read(const struct resctrl *resctrl, struct resctrl_domain *domain,
                  const struct resctrl_file *file, long double *ret);

/* When a reading of that file last found a fall or a new group, which hides some growth; or 0. */
uint64_t resctrl_last_gap(const struct resctrl_domain *domain, const char *file);
