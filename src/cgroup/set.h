// SPDX-License-Identifier: GPL-2.0-or-later
/* All the cgroups that are followed, kept in step with a plan and with the kernel. */
#pragma once

#include "cgroup/sum.h"
#include "os/watch.h"

/* So many that have ended are remembered, or `max` if that is more. */
enum {
    CGROUPS_REMEMBERED = 1024
};

struct cgroups {
    struct cgroup **items;
    size_t count;
};

struct cgroup_set {
    struct counter_set *machine; /* Has the plan, the sources, and whether they are paused. */
    struct share *share;
    int refusal; /* Why the share could not be loaded, or 0. */

    struct cgroup_event **events; /* Every one that any plan has asked for. */
    size_t n_events;
    struct cgroup_sum **sums;
    size_t n_sums;

    struct cgroups followed; /* By id. */
    struct cgroups ended;    /* In the order that they did. */
    uint64_t n_changes;      /* To which of these are shown. */
    uint64_t next_expiry;

    struct watch watch;
    uint64_t next_scan;
    int scan_error;
    bool has_stale;
    bool is_switching;

    int shortage;       /* What stops any more from being followed, short of `max`; or 0. */
    unsigned n_omitted; /* They match, and are not followed. */
    uint64_t n_dropped; /* Forgotten before `keep` had passed. */
};

void cgroup_set_init(struct cgroup_set *set, struct counter_set *machine);
void cgroup_set_clear(struct cgroup_set *set);

/* The first is for when the machine's counters begin a plan, the second for when they settle. */
void cgroup_set_begin(struct cgroup_set *set);
void cgroup_set_bind(struct cgroup_set *set, struct diags *diags);

/* Whether any event is counted for cgroups. */
bool cgroup_set_is_used(const struct cgroup_set *set);

/* Comes before the machine's counters are stopped or started. The second comes after them. */
void cgroup_set_pause(struct cgroup_set *set);
bool cgroup_set_switch(struct cgroup_set *set, uint64_t deadline);

/* watch.fd is readable. */
void cgroup_set_notice(struct cgroup_set *set);

/* When cgroup_set_follow() next has something to do. It then does that until the deadline. */
uint64_t cgroup_set_deadline(const struct cgroup_set *set);
void cgroup_set_follow(struct cgroup_set *set, uint64_t deadline);

/* Stops showing the cgroups whose `keep` has passed. Nothing else needs a timer for that. */
void cgroup_set_expire(struct cgroup_set *set);

/* Mark events as wanted, and then read them for all the cgroups. It reads the machine's too. */
void cgroup_set_want_all(struct cgroup_set *set);
void cgroup_set_read(struct cgroup_set *set);

/* Its two halves: bring the events up to date, and then read each for a cgroup that needs it. */
void cgroup_set_flush(struct cgroup_set *set);
void cgroup_set_collect(const struct cgroup_set *set, struct cgroup *cgroup,
                        const struct cgroup_event *event, bool is_last);
