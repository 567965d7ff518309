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
    METRIC_PAUSED,
    METRIC_PAUSES,
    METRIC_HOLDERS,
    METRIC_RELOAD,

    /* These exist once for each event's id, */
    METRIC_VALUE,
    METRIC_DUTYCYCLE,
    METRIC_ENABLED,
    METRIC_RUNNING,

    /* and these for each derived event's. */
    METRIC_SUM,
    N_METRIC_KINDS,
};

struct metric {
    enum metric_kind kind;
    const struct id *id;               /* NULL for a fixed metric. */
    const struct catalog_entry *entry; /* NULL too for a name that is no longer listed. */
};

int metric_from_pmid(const struct agent *agent, pmID pmid, struct metric *ret);
int metric_from_name(const struct agent *agent, const char *name, struct metric *ret);

pmID metric_pmid(const struct agent *agent, const struct metric *metric);
char *metric_name(const struct metric *metric);
enum indom metric_indom(const struct metric *metric);
int metric_type(const struct metric *metric);
pmDesc metric_desc(const struct agent *agent, const struct metric *metric);

/* Whether an entry shows a metric of this kind in listings. */
bool metric_is_listed(const struct catalog_entry *entry, enum metric_kind kind);
