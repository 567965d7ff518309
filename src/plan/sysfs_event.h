// SPDX-License-Identifier: GPL-2.0-or-later
/* Events of a sysfs PMU, in their three spellings. Each function is as event_resolve(). */
#pragma once

#include "plan/event.h"

/* For PMU.EVENT. *ret_pmu is set, or made NULL, even when the PMU lacks the event. */
const struct pmu_event *sysfs_event_find(const struct pmus *pmus, const char *spelling,
                                         const struct pmu **ret_pmu);
int sysfs_event_resolve(struct resolver *resolver, const struct pmu *pmu,
                        const struct pmu_event *listed, const struct config_line *line,
                        struct event *event, char **why);

/* EVENT alone, as perf takes "slots". -ENOENT leaves `why` alone. */
int bare_event_resolve(struct resolver *resolver, const struct config_line *line,
                       struct event *event, char **why);

/* PMU/TERMS/MODIFIERS */
int slashed_event_resolve(struct resolver *resolver, const struct config_line *line,
                          struct event *event, char **why);

/*
 * What the three share. It encodes event->listed, if set, on event->pmu; then `overrides` replace
 * or add to the kernel's terms, and the line's fill in those left open.
 */
int sysfs_event_encode(struct resolver *resolver, const struct config_line *line,
                       const struct terms *overrides, struct event *event, char **why);
