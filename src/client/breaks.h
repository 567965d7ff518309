// SPDX-License-Identifier: GPL-2.0-or-later
/* Pauses and restarts of the agent. A count that grew across one lacks a part. */
#pragma once

#include "client/reader.h"

struct breaks {
    const struct pcp_metric *since, *paused, *pauses;
};

/* perfevent.active is never fetched: that would hide a pause from the next new client. */
static inline struct breaks breaks_want(struct reader *reader)
{
    return (struct breaks){reader_want(reader, "perfevent.cgroup.since"),
                           reader_want(reader, "perfevent.perfalloc.paused"),
                           reader_want(reader, "perfevent.perfalloc.pauses")};
}

/* Both are about the time between the last two samples. */
static inline bool breaks_have_pause(const struct breaks *breaks)
{
    return (breaks->paused && sample_number(&breaks->paused->older, NO_INSTANCE) > 0) ||
           metric_growth(breaks->pauses, NO_INSTANCE) > 0;
}

static inline bool breaks_have_restart(const struct breaks *breaks)
{
    return metric_growth(breaks->since, NO_INSTANCE) > 0;
}
