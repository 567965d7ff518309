// SPDX-License-Identifier: GPL-2.0-or-later
/* The names that are listed now, and what stands behind each. */
#pragma once

#include "agent/indoms.h"
#include "ids/ids.h"

/* Exactly one of the last five is set. */
struct catalog_entry {
    struct id *id;
    struct counted_event *event;
    struct sum *sum;
    struct cgroup_event *cgroup_event;
    struct cgroup_sum *cgroup_sum;
    const struct plan_spare *spare;
};

struct catalog {
    struct catalog_entry *entries;
    size_t n_entries;
    struct indoms indoms;
};

/*
 * Replaces the contents. New names get their ids only once the counters have settled, since the
 * order in which they ask can matter.
 */
void catalog_build(struct catalog *catalog, struct ids *ids, const struct cgroup_set *cgroups,
                   struct diags *diags);
void catalog_clear(struct catalog *catalog);
