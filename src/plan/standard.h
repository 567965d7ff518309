// SPDX-License-Identifier: GPL-2.0-or-later
/* The derived events that every host has, such as derived.instructions. */
#pragma once

#include "plan/plan.h"

/* Adds those that the file does not define. They use the events that it counts, and no others. */
void standard_add(struct plan *plan, struct diags *diags);
