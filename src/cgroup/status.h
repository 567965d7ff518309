// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether an event counts for the cgroups and, in words, why not. */
#pragma once

#include "cgroup/set.h"
#include "counter/status.h"

enum state cgroup_event_state(const struct cgroup_set *set, const struct cgroup_event *event);

/* Empty if all is well. */
char *cgroup_event_reason(const struct cgroup_set *set, const struct cgroup_event *event);

/* Each of these is NULL if there is nothing to say. */
char *cgroup_set_describe_method(const struct cgroup_set *set);
char *cgroup_set_describe_omission(const struct cgroup_set *set);
char *cgroup_set_describe_scan(const struct cgroup_set *set);
