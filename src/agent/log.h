// SPDX-License-Identifier: GPL-2.0-or-later
/* What the agent writes to perfevent.log about a file and its counters. */
#pragma once

#include "cgroup/set.h"

/* Those in `logged`, if any, are left out. */
void log_diags(const struct diags *diags, const struct diags *logged, const char *path);

/* A summary if it has changed or the file was read, and with -D appl0 each event's encoding. */
void log_counters(const struct counter_set *set, const char *path, bool was_loaded);

/* How they are counted, and what is wrong. That some are left out is said once for each load. */
void log_cgroups(const struct cgroup_set *set, bool was_loaded);
