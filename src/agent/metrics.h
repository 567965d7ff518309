// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of metrics. `pmns` and `help` are made from it, by `make namespace`. */
#pragma once

#include "agent/agent.h"

enum pcp_units {
    UNITS_NONE,
    UNITS_COUNT,
    UNITS_NANOSECONDS,
    UNITS_SECONDS,
    UNITS_BYTES,
    UNITS_JOULES, /* PCP has no unit for these two, so a label tells them. */
    UNITS_FARADS,
};

/* A metric as a client asks for it. */
struct metric {
    const struct metric_def *def;
    const struct id *id;               /* The event's, if the name has a *. */
    const struct catalog_entry *entry; /* NULL for an event that is no longer listed. */
    struct series *series;             /* At the metric's scope; NULL if it has none now. */
};

/* One value of a fetch. */
struct query {
    const struct metric_def *def;
    int client;
    const struct series *series; /* What the * stands for or, in perfevent.event, the instance. */
    int instance;                /* As the engine numbers it. */
    const struct job *job;
    struct resctrl_domain *domain;
};

/* How a path's fact follows from those of its lives. */
enum merge {
    MERGE_NONE, /* The metric is no fact. */
    MERGE_SUM,
    MERGE_OR,
    MERGE_MAX,
    MERGE_FIRST,
    MERGE_LATEST,
};

struct metric_def {
    const char *name; /* Under perfevent. A * stands for each name in the family. */
    enum family family;
    unsigned number;  /* The PMID's cluster and item or, with a *, its leaf. */
    enum indom indom; /* For CPUs, the id says which of the two. */
    int type;
    int semantics;
    enum pcp_units units;

    /* False if there is no value. A string is the caller's to free. */
    bool (*get)(const struct query *query, pmAtomValue *ret);
    const char *summary; /* If NULL, the event describes itself. */
    const char *help;
    enum merge merge;
    size_t fact; /* Its offset in struct facts. */
    enum fact_need needs;
};

/* The table's rows, and a twin under cgroup.life for each that a single life has too. */
extern struct metric_def *metric_defs;
extern size_t n_metric_defs;
void metric_defs_init(void);

void merge_facts(struct facts *earlier, const struct facts *life);

/* Of a metric with a *. */
enum scope metric_def_scope(const struct metric_def *def);

/* Whether a name under perfevent is in a subtree that the agent lists, and pmns does not. */
bool metric_name_is_dynamic(const char *name);

/* names.c */

int metric_from_pmid(pmID pmid, struct metric *ret);
pmID metric_pmid(const struct metric *metric);
enum indom metric_indom(const struct metric *metric);
