// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the members of each derived event among the planned events. */
#pragma once

#include "plan/plan.h"

void derive_all(struct plan *plan, const struct config *config, struct diags *diags);

/* Finds the one of that name, or adds it with no alternatives. */
struct plan_derived *derived_named(struct plan *plan, const char *name, unsigned line);

/* Gives it the section's alternatives. */
void derive_section(const struct plan *plan, const struct config_section *section,
                    struct diags *diags, struct plan_derived *derived);

void derived_clear(struct plan_derived *derived);
