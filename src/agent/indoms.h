// SPDX-License-Identifier: GPL-2.0-or-later
/* The instance domains, and what stands behind each instance. */
#pragma once

#include "agent/pcp.h"
#include "follow/follow.h"
#include "host/resctrl.h"
#include "ids/instances.h"

/* Archives hold these, so add only at the end. */
enum indom {
    INDOM_EVERY_CPU,
    INDOM_SOME_CPUS,
    INDOM_EVENTS,
    INDOM_CGROUPS,
    INDOM_RESCTRL_PACKAGES, /* In the order of enum resctrl_resource. */
    INDOM_RESCTRL_CACHES,
    INDOM_PACKAGES,
    INDOM_DERIVED,
    INDOM_LIVES,
    N_INDOMS,
    INDOM_NONE = N_INDOMS,
};

static inline bool indom_is_of_jobs(enum indom indom)
{
    return indom == INDOM_CGROUPS || indom == INDOM_LIVES;
}

/* Stock's serial numbers count up from 0, one for each event. */
enum {
    FIRST_INDOM_SERIAL = 1000000
};

struct instance {
    int number; /* Made from the name, so that no edit or restart moves it. */
    char *name;
    void *item;      /* A series, a job or a resctrl domain; or NULL. */
    time_t saved_at; /* For a cgroup, when the number was last saved. */
};

struct instances {
    struct instance *items;
    size_t count;
};

struct indoms {
    pmdaIndom table[N_INDOMS];       /* libpcp_pmda knows its address. */
    struct instances held[N_INDOMS]; /* In the order of their numbers. */
    struct jobs paths, lives;        /* The items of the jobs' two domains. */
    uint64_t n_job_changes;          /* As of their last listing. */
    time_t jobs_listed_at;
};

/* Takes over the name. */
void instances_add(struct instances *list, char *name, void *item);

/* Takes over `fresh`, numbers those that have no number, and lists them in their own order. */
void indoms_replace(struct indoms *indoms, enum indom which, struct instances fresh,
                    struct instance_file *file);

/* Cgroups and resctrl's groups change between plans, so each request that needs them asks first. */
void indoms_list_jobs(struct indoms *indoms, struct follower *follower, struct instance_file *file);
void indoms_list_resctrl(struct indoms *indoms, struct resctrl *resctrl);

/* INDOM_NONE if it is not ours. */
enum indom indoms_identify(const struct indoms *indoms, pmInDom number);

/* Copies of the instances that the profile lets through, as listed. They share their names. */
struct instances indoms_select(const struct indoms *indoms, enum indom indom,
                               const pmProfile *profile);

/* NULL if there is no such instance. */
const struct instance *indoms_find(const struct indoms *indoms, enum indom indom, int number);
