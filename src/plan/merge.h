// SPDX-License-Identifier: GPL-2.0-or-later
/* Lines that give the same name become one metric, or an error. */
#pragma once

#include "plan/plan.h"

/* Takes over the leader and the rest of its group. False if a name was taken by another event. */
bool plan_merge(struct plan *plan, struct plan_event *leader, struct diags *diags);

void plan_event_free(struct plan_event *event);
