// SPDX-License-Identifier: GPL-2.0-or-later
/* The names that are listed now, what stands behind each, and the instances that they use. */
#pragma once

#include "agent/ids.h"
#include "agent/pcp.h"
#include "counter/set.h"

enum indom {
    INDOM_EVERY_CPU,
    INDOM_SOME_CPUS,
    INDOM_EVENTS,
    N_INDOMS,
    INDOM_NONE = N_INDOMS,
};

/* Stock's serial numbers count up from 0, one for each event. */
enum {
    FIRST_INDOM_SERIAL = 1000000
};

/* Exactly one of the last three is set. */
struct catalog_entry {
    struct id *id;
    struct counted_event *event;
    struct sum *sum;
    const struct plan_spare *spare;
};

/* An instance of perfevent.event.*. With neither set, it stands for a file that has no events. */
struct row {
    int instance;
    const struct counted_event *event;
    const struct sum *sum;
};

struct catalog {
    struct catalog_entry *entries;
    size_t n_entries;
    struct row *rows; /* In instance order. */
    size_t n_rows;
    pmdaIndom indoms[N_INDOMS];
};

/* A name keeps its semantics, so this withdraws a gauge that was once a counter, or the reverse. */
void catalog_vet(const struct ids *ids, struct plan *plan, struct diags *diags);

/*
 * Replaces the contents. New names get their ids only once the set has settled, since the order in
 * which they ask can matter.
 */
void catalog_build(struct catalog *catalog, struct ids *ids, const struct counter_set *set,
                   struct diags *diags);
void catalog_clear(struct catalog *catalog);

const struct row *catalog_find_row(const struct catalog *catalog, int instance);
