// SPDX-License-Identifier: GPL-2.0-or-later
/* Events written PMU.EVENT, and the terms that the user supplies for them. */
#pragma once

#include "plan/event.h"

/* *ret_pmu is set, or made NULL, even when the PMU lacks the event. */
const struct pmu_event *sysfs_event_find(const struct pmus *pmus, const char *spelling,
                                         const struct pmu **ret_pmu);

int sysfs_event_resolve(const struct pmu *pmu, const struct pmu_event *listed,
                        const struct config_line *line, struct diags *diags, struct event *event,
                        char **why);
