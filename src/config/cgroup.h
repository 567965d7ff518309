// SPDX-License-Identifier: GPL-2.0-or-later
/* The lines of [cgroup] that are not events. */
#pragma once

#include "config/config.h"

/* Returns 1 for a path or a setting, and 0 for what must be an event. */
int config_cgroup_parse(struct config_cgroups *cgroups, char *text, char **why);
