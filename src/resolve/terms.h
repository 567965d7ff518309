// SPDX-License-Identifier: GPL-2.0-or-later
/* The two small languages of a sysfs PMU: its format files and its term lists. */
#pragma once

#include "resolve/resolve.h"

/* Where a term's value goes, as in "config:0-7,32-35". */
struct format {
    unsigned word; /* 0 for config, N for configN. */
    uint64_t mask;
};

/* One item of a list such as "event=0x3c,inv,chip=?". */
struct term {
    const char *name;
    const char *value; /* NULL for a flag. */
};

struct terms {
    struct term *items;
    size_t count;
    struct strings texts; /* What the items point into, unless they borrow from other terms. */
};

int format_parse(const char *text, struct format *ret);
int format_pack(uint64_t mask, uint64_t value, uint64_t *ret_bits);

/* Appends to `terms`, which the caller clears even after a failure. */
int terms_parse(const char *text, struct terms *terms, char **why);
struct term *terms_find(const struct terms *terms, const char *name);
void terms_clear(struct terms *terms);

/* ORs the terms into the config words, and sets the type. -EINVAL means that a value is wrong. */
int terms_encode(struct resolver *resolver, const struct pmu *pmu, const struct terms *terms,
                 union perf_attr *attr, char **why);

/* Reads FOLDER/NAME under the PMU's directory, only once. The text belongs to the resolver. */
int pmu_read(struct resolver *resolver, const struct pmu *pmu, const char *folder, const char *name,
             const char **ret);
