// SPDX-License-Identifier: GPL-2.0-or-later
/* What the saved ids have to say about a plan. */
#pragma once

#include "ids/ids.h"
#include "plan/plan.h"

/* A name keeps its semantics, so this withdraws a gauge that was once a counter, or the reverse. */
void ids_vet(const struct ids *ids, struct plan *plan, struct diags *diags);
