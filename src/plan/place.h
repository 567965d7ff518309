// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the CPUs that an event is counted on. */
#pragma once

#include "plan/plan.h"

/*
 * Sets *ret to the usable CPUs that the line asks for and the PMU serves. Fails if it had to leave
 * any out, and *ret then holds the rest. `turn` counts the lines below with the same placement.
 */
int place_event(const struct plan *plan, const struct event *event, const struct config_line *line,
                unsigned turn, struct cpuset *ret, char **why);

/* Where a sysfs event goes when its line has no placement. */
struct cpuset place_by_pmu(const struct plan *plan, const struct pmu *pmu, bool per_package);

/* Whether several of its CPUs show the count of one package, die or meter. */
bool place_has_repeats(const struct plan *plan, const struct plan_event *event);

/* The first meter that measures the same as this one, which may be itself. */
const struct meter *place_first_alike(const struct plan_event *event, const struct meter *meter);
