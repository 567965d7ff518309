// SPDX-License-Identifier: GPL-2.0-or-later
/* The RAPL: events, which are read from meters and use no counter. */
#pragma once

#include "plan/plan.h"

/* Whether it is written RAPL:NAME. libpfm4's rapl::NAME is another thing. */
bool energy_is_spelled(const char *spelling);

int energy_resolve(const struct host *host, const struct config_line *line, struct event *event,
                   char **why);

/* Finds a meter for each of the event's CPUs, and drops those that have none. */
void energy_locate(const struct host *host, struct plan_event *event, struct diags *diags);
