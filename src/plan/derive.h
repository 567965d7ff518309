// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the members of each derived event among the planned events. */
#pragma once

#include "plan/plan.h"

void derive_all(struct plan *plan, const struct config *config, struct resolver *resolver);
void derived_clear(struct plan_derived *derived);
