// SPDX-License-Identifier: GPL-2.0-or-later
/* perfevent.active is never fetched: that would hide a pause from the next new client. */
#include "client/breaks.h"

struct breaks breaks_want(struct reader *reader)
{
    struct breaks breaks;

    breaks.since = reader_want(reader, "perfevent.cgroup.since");
    breaks.paused = reader_want(reader, "perfevent.perfalloc.paused");
    breaks.pauses = reader_want(reader, "perfevent.perfalloc.pauses");
    return breaks;
}

bool breaks_have_pause(const struct breaks *breaks)
{
    return (breaks->paused && sample_number(&breaks->paused->older, NO_INSTANCE) > 0) ||
           metric_growth(breaks->pauses, NO_INSTANCE) > 0;
}

bool breaks_have_restart(const struct breaks *breaks)
{
    return metric_growth(breaks->since, NO_INSTANCE) > 0;
}
