// SPDX-License-Identifier: GPL-2.0-or-later
/* The kinds of metric, and the way between a PMID, a name and a descriptor. */
#pragma once

#include "agent/agent.h"

enum metric_kind {
    METRIC_VERSION,
    METRIC_ACTIVE,
    METRIC_DERIVED_ACTIVE,
    METRIC_CONFIG_ERRORS,
    METRIC_STATE,
    METRIC_REASON,
    METRIC_COUNTING,
    METRIC_EVENT_ENABLED,
    METRIC_EVENT_RUNNING,
    METRIC_PAUSED,
    METRIC_PAUSES,
    METRIC_HOLDERS,
    METRIC_RELOAD,
    METRIC_FOLLOWED,
    METRIC_OMITTED,
    METRIC_DROPPED,
    METRIC_RESCTRL_REASON,
    METRIC_RESCTRL_RMIDS,

    /* This exists once for each of resctrl's files, */
    METRIC_RESCTRL_FILE,

    /* and the rest once for each id of their family. */
    METRIC_VALUE,
    METRIC_DUTYCYCLE,
    METRIC_ENABLED,
    METRIC_RUNNING,
    METRIC_SUM,
    METRIC_CGROUP_VALUE,
    METRIC_CGROUP_DUTYCYCLE,
    METRIC_CGROUP_SUM,
    N_METRIC_KINDS,
};

struct metric {
    enum metric_kind kind;
    const struct id *id;               /* NULL for a fixed metric. */
    const struct catalog_entry *entry; /* NULL too for a name that is no longer listed. */
    const struct resctrl_file *file;
};

int metric_from_pmid(const struct agent *agent, pmID pmid, struct metric *ret);
int metric_from_name(const struct agent *agent, const char *name, struct metric *ret);

pmID metric_pmid(const struct agent *agent, const struct metric *metric);
char *metric_name(const struct metric *metric);
enum indom metric_indom(const struct metric *metric);
int metric_type(const struct metric *metric);
pmDesc metric_desc(const struct agent *agent, const struct metric *metric);

/* Whether it is served from the resctrl file system. */
bool metric_needs_resctrl(const struct metric *metric);

/* Whether an entry shows a metric of this kind in listings. */
bool metric_is_listed(const struct catalog_entry *entry, enum metric_kind kind);
