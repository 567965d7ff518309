// SPDX-License-Identifier: GPL-2.0-or-later
/* From a line to its events: one for each PMU that it matches, for each member of its group. */
#pragma once

#include "plan/plan.h"

/* `turn` counts the lines below it with the same placement. */
void plan_add_line(struct plan *plan, struct resolver *resolver, const struct config_line *line,
                   enum section_kind section, unsigned turn);
