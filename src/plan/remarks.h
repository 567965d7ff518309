// SPDX-License-Identifier: GPL-2.0-or-later
/* Advice about lines that are valid, but may not do what their author meant. */
#pragma once

#include "plan/plan.h"

/* For a PMU section that matches nothing on this host. */
void remark_on_header(const struct config_section *section, struct diags *diags);

void remark_on_events(const struct plan *plan, struct diags *diags);
