// SPDX-License-Identifier: GPL-2.0-or-later
/* Each metric's value, as of the latest read. */
#pragma once

#include "agent/metrics.h"

/* Queues the counters that the metric's values come from. */
void value_want(struct agent *agent, const struct metric *metric);

/* False if there is none. A string is the caller's to free. resctrl's files are read here. */
bool value_of(const struct agent *agent, const struct metric *metric, int instance,
              pmAtomValue *ret);
