// SPDX-License-Identifier: GPL-2.0-or-later
/* The events' and formulas' names that are listed now, and what stands behind each. */
#pragma once

#include "agent/indoms.h"

struct catalog_entry {
    enum family family;
    const char *name;      /* Without its family's prefix. An alias has an entry of its own. */
    struct series *series; /* NULL for an event that is not configured. */
    const struct plan_unconfigured *unconfigured; /* NULL for any other. */
    const struct id *id;

    /* NULL at a scope where it has no values. A cgroup's event has an entry of its own. */
    struct series *at[N_SCOPES];
};

struct catalog {
    struct catalog_entry *entries;
    size_t n_entries;
    const struct catalog_entry **by_id; /* By the id's index. */
    size_t n_ids;
    const struct catalog_entry **in_order; /* All of them, as they are listed. */
    struct indoms indoms;
};

/*
 * Replaces the contents. New names get their ids only once the engine has settled, since the order
 * in which they ask can matter.
 */
void catalog_build(struct catalog *catalog, struct ids *ids, const struct plan *plan,
                   const struct engine *engine);

/* NULL for a name that is no longer listed. */
const struct catalog_entry *catalog_find(const struct catalog *catalog, const struct id *id);
