// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's named events that a file leaves out, which are listed without values. */
#pragma once

#include "plan/plan.h"

void spares_add(struct plan *plan);
