// SPDX-License-Identifier: GPL-2.0-or-later
/* Pauses and restarts of the agent. A count that grew across one lacks a part. */
#pragma once

#include "client/reader.h"

struct breaks {
    const struct pcp_metric *since, *paused, *pauses;
};

struct breaks breaks_want(struct reader *reader);

/* Both are about the time between the last two samples. */
bool breaks_have_pause(const struct breaks *breaks);
bool breaks_have_restart(const struct breaks *breaks);
