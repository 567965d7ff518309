// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The monitoring files of the resctrl file system: Intel's Application Energy Telemetry, and the
 * L3 cache. They use no perf counter, and are looked at only when a client asks.
 */
#pragma once

#include "os/sysroot.h"

enum resctrl_resource {
    RESCTRL_PACKAGE,
    RESCTRL_L3,
    N_RESCTRL_RESOURCES,
};

enum resctrl_unit {
    RESCTRL_JOULES, /* These two are fractions. */
    RESCTRL_FARADS,
    RESCTRL_EVENTS,
    RESCTRL_BYTES,
};

struct resctrl_file {
    const char *family; /* energy, perf or l3 */
    const char *name;
    enum resctrl_resource resource;
    enum resctrl_unit unit;
    bool is_gauge;
};

enum {
    N_RESCTRL_FILES = 12
};

/* A file's place here is its PMID's item, so add only at the end. */
extern const struct resctrl_file resctrl_files[N_RESCTRL_FILES];

/* A long double holds any 64-bit count exactly. */
struct resctrl_total {
    bool is_started;
    uint64_t inode; /* Of the group that gave the last reading. */
    long double last;
    long double offset;
};

/* One group, on one package or cache. */
struct resctrl_domain {
    char *name; /* PATH::NUMBER */
    char *directory;
    uint64_t inode;
    struct resctrl_total totals[N_RESCTRL_FILES];
};

struct resctrl_domains {
    struct resctrl_domain *items;
    size_t count;
};

/* All zeroes, but for the root, is one that has not been scanned. */
struct resctrl {
    const struct sysroot *root;
    bool has_file[N_RESCTRL_FILES];
    uint64_t n_rmids; /* 0 if unknown. */
    char *reason;     /* What is missing, and the remedy; or NULL. */
    struct resctrl_domains domains[N_RESCTRL_RESOURCES];
};

/* The domains move. */
void resctrl_scan(struct resctrl *resctrl);
void resctrl_clear(struct resctrl *resctrl);

/* False if the kernel has no value. A counter is the file's number, plus whatever it has fallen. */
bool resctrl_read(const struct resctrl *resctrl, struct resctrl_domain *domain,
                  const struct resctrl_file *file, long double *ret);
