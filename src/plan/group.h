// SPDX-License-Identifier: GPL-2.0-or-later
/* Events that count together, or not at all. */
#pragma once

#include "plan/plan.h"

/* Gives the members one verdict and one set of CPUs. Returns the one at fault, if any is. */
const struct plan_event *group_settle(struct plan_event *leader);

/* Whether it is one of Intel's that are read from the slots counter, and take none of their own. */
bool event_needs_slots(const struct event *event);
