// SPDX-License-Identifier: GPL-2.0-or-later
/* What to count for each cgroup. */
#pragma once

#include "plan/plan.h"

/* Takes the paths and settings. The events come one group at a time, after all others. */
void plan_cgroups_start(struct plan *plan, const struct config *config);
void plan_cgroups_clear(struct plan_cgroups *cgroups);

/* Takes over the leader and the rest of its group. */
void plan_cgroups_add(struct plan *plan, struct plan_event *leader, struct diags *diags);

const struct plan_cgroup_event *plan_cgroup_event_named(const struct plan *plan, const char *name);

/* The first one that has this source, or NULL. */
const struct plan_cgroup_event *plan_cgroup_event_of(const struct plan *plan,
                                                     const struct plan_event *source);
