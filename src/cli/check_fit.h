// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether a plan's events fit the hardware counters, or must take turns. */
#pragma once

#include "cli/record.h"
#include "plan/plan.h"

/*
 * An array with the verdict for each pool of counters that is used. `opened` is as for
 * open_cpus_of(). With it the kernel is asked, and without it the verdicts are estimates.
 */
json_t *fit_judge(const struct plan *plan, const struct map *opened);
