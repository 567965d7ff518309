// SPDX-License-Identifier: GPL-2.0-or-later
/* What an attempt's totals do not show: how its work was spread over its parts, and over time. */
#pragma once

#include "jobs/attempt.h"

/* spread.c: adds `spread`, and the largest of each list. The job has all its other keys. */
void traits_add_spreads(json_t *job);

/* course.c: adds `stall`, `memory_trend` and `busiest`, and if asked the `timeline` itself. */
void traits_add_course(json_t *job, const struct attempt *attempt, bool with_timeline);
